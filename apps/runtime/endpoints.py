from typing import cast

from apps.agents.models import LanguageModel
from apps.inference.types import AnswerMode, Api, Endpoint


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
        learned=model.learned,
        allow_missing_finish_reason=model.allow_missing_finish_reason,
        idle_timeout=model.idle_timeout_seconds,
        total_timeout=model.total_timeout_seconds,
    )
