"""What a model's responses have shown about it. Postgres forgets it when the model's API, address or id changes."""

from typing import Any

from django.db.models import F, JSONField, Value
from django.db.models.expressions import CombinedExpression

from apps.agents.models import LanguageModel


def remember(model: LanguageModel, facts: dict[str, Any]) -> None:
    """`model` is as it stood when it was asked. Other facts stay, whichever worker wrote them meanwhile."""
    if any(model.learned.get(name) != value for name, value in facts.items()):
        asked = LanguageModel.objects.filter(
            pk=model.pk, api=model.api, base_url=model.base_url, model=model.model
        )
        asked.update(learned=CombinedExpression(F("learned"), "||", Value(facts, JSONField())))
