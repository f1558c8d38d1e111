"""The start of each step, and of the turn: take the run, and decide what the turn may do."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from uuid import UUID

from django.db.models import QuerySet

from apps.connectors.platforms import previews_in_groups
from apps.conversations import albums
from apps.conversations.fence import Fence, Fenced, owning, take_ownership
from apps.conversations.line import first_in_line
from apps.conversations.locking import locked
from apps.conversations.models import Audience, Conversation, Run, RunStatus
from apps.runtime.models import Attempt, Turn
from apps.runtime.tools.builtin import BEGIN_ANSWER, BUILTIN_NAMES, REPORT_PROGRESS
from apps.runtime.tools.decisions import can_confirm
from apps.runtime.turn import finish
from apps.runtime.turn.attempts import ModelRequest, try_first_attempt
from apps.runtime.turn.gathering import needs_gathering
from apps.runtime.turn.instructions import instructions_for
from apps.runtime.turn.interruptions import MustWait
from apps.runtime.turn.loading import load_parties
from apps.tools.listings import Listing
from apps.tools.models import ToolSource
from apps.tools.offering import offer_tools
from apps.tools.refreshing import current_listing, fresh_listing
from formation.database import in_thread
from formation.database.compiled import Compiled


@dataclass(frozen=True)
class Execution:
    """One of Temporal's tries at a step."""

    step: int
    number: int
    outage_since: int
    """The executions from this one on, if any came before, were ended by an outage."""


@dataclass(frozen=True, kw_only=True)
class ClaimedRun:
    fence: Fence
    sources_to_list: Sequence[ToolSource] = ()
    must_gather: bool = False
    """While either is set, the turn has yet to be opened."""
    may_have_calls: bool = False
    first_request: ModelRequest | None = None
    """A turn that needs no network to open is opened by the claim's transaction, which records this too."""


def usable_sources(run: Run) -> list[ToolSource]:
    conversation = run.conversation
    return _usable.all(run.agent_id, conversation.audience, conversation.connector_id, conversation.actor_id)


@Compiled
def _usable(agent_id: UUID, audience: str, connector_id: UUID, actor_id: str) -> QuerySet[ToolSource]:
    sources = ToolSource.objects.filter(agent_id=agent_id).order_by("created_at")
    return sources.usable_in(audience=audience, connector_id=connector_id, actor_id=actor_id)


@Compiled
def _conversation_of(run_id: UUID) -> QuerySet[Run, UUID]:
    return Run.objects.filter(pk=run_id).values_list("conversation_id", flat=True)


@Compiled
def _run(run_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id)


def claim_run(run_id: UUID, execution: Execution) -> ClaimedRun:
    try:
        with locked(_conversation_of.get(run_id)) as conversation:
            run = _run.get(run_id)
            run.conversation = conversation
            load_parties(run)
            starting = run.status == RunStatus.QUEUED
            if starting and first_in_line(conversation.pk) != run_id:
                raise Fenced
            if starting and (seconds := albums.seconds_to_wait(run.question)):
                raise MustWait(seconds)
            after_outage = (run.step, run.step_execution) >= (execution.step, execution.outage_since)
            fence = take_ownership(run, step=execution.step, execution=execution.number)
            if not starting:
                if after_outage:
                    finish.abandon_attempts(run, "Postgres was unavailable.", reason=Attempt.OUTAGE)
                else:
                    finish.abandon_attempts(run, "Its worker was lost.")
                if Turn.objects.filter(pk=run_id).exists():
                    return ClaimedRun(fence=fence, may_have_calls=True)
            sources = usable_sources(run)
            must_gather = needs_gathering(run.question)
            listings = [(source, listing) for source in sources if (listing := fresh_listing(source))]
            if must_gather or len(listings) < len(sources):
                return ClaimedRun(fence=fence, sources_to_list=sources, must_gather=must_gather)
            _create_turn(run, listings)
            return ClaimedRun(fence=fence, first_request=try_first_attempt(run))
    except (Conversation.DoesNotExist, Run.DoesNotExist):
        raise Fenced from None


async def open_turn(fence: Fence, sources: Sequence[ToolSource]) -> None:
    """Listing tools may take the network, so it is done between transactions."""
    listings = await asyncio.gather(*map(current_listing, sources))

    def create() -> None:
        with owning(fence) as run:
            load_parties(run)
            _create_turn(run, list(zip(sources, listings, strict=True)))

    await in_thread(create)


def _create_turn(run: Run, listings: list[tuple[ToolSource, Listing]]) -> None:
    conversation, agent = run.conversation, run.agent
    connector = conversation.connector
    in_scope = connector.covers(conversation.scope)
    has_watcher = conversation.audience == Audience.PRIVATE or previews_in_groups(connector.kind)
    streaming = connector.streaming_enabled and in_scope and has_watcher and agent.may_stream
    builtins = [REPORT_PROGRESS] if connector.progress_enabled and in_scope else []
    builtins += [BEGIN_ANSWER] if streaming else []
    tools, source_errors = offer_tools(
        listings, reserved=BUILTIN_NAMES, builtins=len(builtins), can_confirm=can_confirm(run)
    )
    Turn.objects.create(
        run=run,
        streaming=streaming,
        stream_code=connector.stream_code,
        instructions=instructions_for(run, source_is_down=any(listing.error for _, listing in listings)),
        reply_schema=agent.reply_schema,
        tools=[asdict(tool) for tool in [*tools, *builtins]] if tools else [],
        source_errors=source_errors,
    )
