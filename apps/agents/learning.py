"""What a model's responses have shown about it. Postgres forgets it when the model's API, address or id changes."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import F, JSONField, QuerySet, Value
from django.db.models.expressions import CombinedExpression

from apps.agents.models import LanguageModel

BARE_REASONING = "bare_reasoning"
LABELS_LATE = "labels_late"
# Each is stored as the number of responses without it after which it lapses, since a user can provoke it.
SIGNS = {
    BARE_REASONING: "It closes reasoning that it never opened, so its text is held until the reasoning closes.",
    LABELS_LATE: "It marks commentary only after sending it, so its text is held until it is marked.",
}
RESPONSES_UNTIL_LAPSE = 20


def remember(model: LanguageModel, facts: dict[str, Any]) -> None:
    """`model` is as it stood when it was asked. Other facts stay, whichever worker wrote them meanwhile."""
    facts = {name: RESPONSES_UNTIL_LAPSE if name in SIGNS else value for name, value in facts.items()}
    if any(model.learned.get(name) != value for name, value in facts.items()):
        _as_asked(model).update(learned=CombinedExpression(F("learned"), "||", Value(facts, JSONField())))


def signs_missing(model: LanguageModel, shown: Collection[str]) -> list[str]:
    """Those that are known of the model, and are not among the facts that a response has shown."""
    return [sign for sign in SIGNS if sign in model.learned and sign not in shown]


@transaction.atomic
def count_response_without(model: LanguageModel, signs: Collection[str]) -> None:
    row = _as_asked(model)
    for learned in row.select_for_update(no_key=True).values_list("learned", flat=True):
        for sign in signs:
            if (left := learned.pop(sign, 0) - 1) > 0:
                learned[sign] = left
        row.update(learned=learned)


def forget(model: LanguageModel) -> None:
    LanguageModel.objects.filter(pk=model.pk).update(learned={})


def _as_asked(model: LanguageModel) -> QuerySet[LanguageModel]:
    return LanguageModel.objects.filter(
        pk=model.pk, api=model.api, base_url=model.base_url, model=model.model
    )
