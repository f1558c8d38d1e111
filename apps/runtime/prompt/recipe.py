"""How the ledger stores a request: as what it was made from, so that no text is stored twice.

Erasing a message or a result therefore removes it from every request that showed it.
"""

import json
import zlib
from copy import copy
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from apps.inference.request import build_request
from apps.inference.types import Endpoint, Prompt
from apps.runtime.models import Attempt
from apps.runtime.prompt.builder import PromptBuilder, PromptPlan
from apps.runtime.prompt.file_search import FileSearch
from apps.runtime.prompt.folding import Fold, prompt_for
from apps.runtime.prompt.history import HistoryCuts
from apps.runtime.prompt.modes import Mode
from apps.runtime.prompt.work import Work


@dataclass(frozen=True, kw_only=True)
class Recipe:
    plan: PromptPlan | Fold
    endpoint: dict[str, Any]
    stream: bool
    field_names: list[str]
    """The body's. A rebuilt one then lacks any field that Formation has come to send since."""
    checksum: int
    """Of the body that was sent. It tells whether a rebuilt one is the same."""

    @classmethod
    def for_request(
        cls, body: dict[str, Any], plan: PromptPlan | Fold, endpoint: Endpoint, *, stream: bool
    ) -> Self:
        # Secrets are the fields that have no repr.
        settings = {each.name: getattr(endpoint, each.name) for each in fields(endpoint) if each.repr}
        return cls(
            plan=plan, endpoint=settings, stream=stream, field_names=list(body), checksum=_checksum(body)
        )

    @classmethod
    def of(cls, attempt: Attempt) -> Self | None:
        """None if the request was erased, or is stored whole."""
        if not (stored := (attempt.request or {}).get("recipe")):
            return None
        plan = stored["plan"]
        if attempt.purpose == Attempt.Purpose.SUMMARY:
            return cls(**stored | {"plan": Fold(**plan)})
        search = FileSearch(**plan["search"]) if plan.get("search") else None
        cuts, mode = HistoryCuts(**plan["cuts"]), Mode(plan["mode"])
        plan = PromptPlan(**plan | {"cuts": cuts, "mode": mode, "search": search})
        return cls(**stored | {"plan": plan})

    def stored(self) -> dict[str, Any]:
        return {"recipe": asdict(self)}

    def was_for(self, endpoint: Endpoint) -> bool:
        names = ("api", "base_url", "model", "accepts")
        return all(self.endpoint.get(name) == getattr(endpoint, name) for name in names)


@dataclass(frozen=True)
class SentRequest:
    body: dict[str, Any] | None
    exact: bool = True
    """False once something that it showed has been erased or changed."""


def request_as_sent(attempt: Attempt) -> SentRequest:
    if not (recipe := Recipe.of(attempt)):
        return SentRequest(attempt.request)
    settings: dict[str, Any] = {"marks_messages": False, **recipe.endpoint}
    endpoint = Endpoint(api_key="", **settings)
    body = build_request(endpoint, _rebuilt(attempt, recipe.plan, endpoint), stream=recipe.stream)
    body = {name: body[name] for name in recipe.field_names if name in body}
    return SentRequest(body, exact=_checksum(body) == recipe.checksum)


def _rebuilt(attempt: Attempt, plan: PromptPlan | Fold, endpoint: Endpoint) -> Prompt:
    run = attempt.run
    if isinstance(plan, Fold):
        return prompt_for(run, plan)[0]
    if run.turn.earlier_tools:
        run = copy(run)
        run.turn = run.turn.as_of(attempt.inference)
    succeeded = run.attempts.filter(status=Attempt.Status.SUCCEEDED, inference__lt=attempt.inference)
    work = Work(list(succeeded.defer("request")), list(run.tool_calls.defer("arguments")))
    return PromptBuilder(run, work, accepts=endpoint.accepts, budget=plan.cuts.budget).build(plan)


def _checksum(body: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())
