from typing import cast

from apps.agents.learning import BARE_REASONING
from apps.agents.models import LanguageModel
from apps.inference.types import AnswerMode, Api, Endpoint
from apps.runtime.replies.spellings import StartsInside, may_start_inside


def starts_inside(model: LanguageModel, *, reasoned: bool = False) -> StartsInside:
    """Of one response. With `reasoned`, that has its reasoning in a field of its own."""
    if model.starts_in_reasoning:
        return True
    if BARE_REASONING in model.learned or (may_start_inside(model.model) and not reasoned):
        return "maybe"
    return False


def endpoint_of(model: LanguageModel) -> Endpoint:
    """Raises `MissingKey` if this process cannot decrypt the API key or the headers."""
    return Endpoint(
        api=cast(Api, model.api),
        base_url=model.base_url,
        api_key=model.api_key,
        headers=model.headers or {},
        model=model.model,
        parameters=model.parameters,
        answer_mode=cast(AnswerMode, model.answer_mode),
        accepts=model.accepts,
        starts_in_reasoning=model.starts_in_reasoning,
        learned=model.learned,
        allow_missing_finish_reason=model.allow_missing_finish_reason,
        idle_timeout=model.idle_timeout_seconds,
        total_timeout=model.total_timeout_seconds,
    )
