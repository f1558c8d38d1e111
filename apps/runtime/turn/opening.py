"""Opening a turn: fixing what its model is told and offered."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Max, QuerySet

from apps.chats.gathering import gather
from apps.connectors.capabilities import Capability
from apps.connectors.platforms import previews_in_groups
from apps.conversations.fence import Fence
from apps.conversations.models import Audience
from apps.definitions.models import latest_number
from apps.runtime.models import AppContext, ToolList, Turn
from apps.runtime.tools.builtin import (
    BEGIN_ANSWER,
    BUILTIN_NAMES,
    REPORT_PROGRESS,
    hand_over_tool,
    sign_in_tools,
)
from apps.runtime.tools.client_tools import offer_client_tools
from apps.runtime.tools.sources import usable_sources
from apps.runtime.turn import finish
from apps.runtime.turn.instructions import instructions_for, time_zone_of
from apps.runtime.turn.loading import LoadedRun
from apps.tools.listings import Listing
from apps.tools.models import ToolSource
from apps.tools.offering import NO_ROOM, TOOLS_PER_REQUEST, offer_tools
from apps.tools.refreshing import current_listing, fresh_listing
from formation.database.compiled import Compiled

Listings = Sequence[tuple[ToolSource, Listing]]


@dataclass(frozen=True)
class Prepared:
    listings: Listings
    revision: int | None


@dataclass(frozen=True)
class Preparation:
    """What must be fetched before the turn can open. That takes the network, so it is done between transactions."""

    sources: Sequence[ToolSource]
    revision: int | None
    must_gather: bool

    async def carry_out(self, fence: Fence) -> Prepared:
        if self.must_gather:
            await gather(fence, cancel=finish.cancel)
        listings = await asyncio.gather(*map(current_listing, self.sources))
        return Prepared(list(zip(self.sources, listings, strict=True)), self.revision)


def open_turn(run: LoadedRun, prepared: Prepared | None) -> Preparation | None:
    """Hold the conversation's lock. The instructions and the sources are those of one revision.

    A turn that is open already gets its tools anew.
    """
    if prepared and prepared.revision == run.revision:
        listings = prepared.listings
    else:
        sources = usable_sources(run) if run.has_sources else []
        listings = [(source, listing) for source in sources if (listing := fresh_listing(source))]
        # The sources were read after the agent was. If it changed between, the next move reads both again.
        is_torn = run.has_sources and _revision.first(run.agent_id) != run.revision
        if run.question.pending or len(listings) < len(sources) or is_torn:
            return Preparation(sources, run.revision, must_gather=bool(run.question.pending))
    (_renew_tools if hasattr(run, "turn") else _create_turn)(run, listings)
    return None


@Compiled
def _revision(agent_id: UUID) -> QuerySet[Any, int]:
    return latest_number(agent_id)


def _create_turn(run: LoadedRun, listings: Listings) -> None:
    conversation, agent = run.conversation, run.agent
    connector = conversation.connector
    in_scope = connector.covers(conversation.scope)
    has_watcher = conversation.audience == Audience.PRIVATE or previews_in_groups(connector.kind)
    streaming = connector.streaming_enabled and in_scope and has_watcher and agent.may_stream
    tool_list_id, source_errors = _offer(run, listings, hands_off=streaming and not connector.stream_remarks)
    context = run.context
    Turn.objects.create(
        run=run,
        revision=run.revision,
        streaming=streaming,
        stream_code=connector.stream_code,
        stream_remarks=connector.stream_remarks,
        instructions=instructions_for(
            agent,
            context,
            source_is_down=any(listing.error and not listing.wants_sign_in for _, listing in listings),
            app_posts=Capability.POST in connector.capabilities,
        ),
        reply_schema=agent.reply_schema,
        time_zone=time_zone_of(context),
        tool_list_id=tool_list_id,
        source_errors=source_errors,
    )


def _renew_tools(run: LoadedRun, listings: Listings) -> None:
    turn = run.turn
    last = run.attempts.aggregate(last=Max("inference"))["last"]
    turn.earlier_tools.append([last, str(turn.tool_list_id)])
    turn.tool_list_id, errors = _offer(run, listings, hands_off=turn.streaming and not turn.stream_remarks)
    turn.source_errors |= errors
    turn.tools_are_outdated = False
    turn.save()


def _offer(run: LoadedRun, listings: Listings, *, hands_off: bool) -> tuple[UUID | None, dict[str, str]]:
    """The id of the list of tools, if there are any, and the turn's `source_errors`."""
    agent, connector = run.agent, run.conversation.connector
    builtins = (
        [REPORT_PROGRESS] if connector.progress_enabled and connector.covers(run.conversation.scope) else []
    )
    builtins += [BEGIN_ANSWER] if hands_off else []
    hands_over = Capability.HANDOVER in connector.capabilities and agent.hand_over_when.strip()
    own = [hand_over_tool(agent.hand_over_when)] if hands_over else []
    own += sign_in_tools(source for source, listing in listings if listing.wants_sign_in)
    tools, source_errors = offer_tools(
        listings,
        reserved=[*BUILTIN_NAMES, *(tool.name for tool in own)],
        builtins=len(builtins) + len(own),
        can_confirm=Capability.CONFIRM in connector.capabilities,
    )
    # Progress must cite the result of a source's tool.
    builtins = [tool for tool in builtins if tools or tool is not REPORT_PROGRESS]
    tools += own
    if run.has_client_tools and Capability.CLIENT_TOOLS in connector.capabilities:
        taken = {name for tool in tools for name in (tool.name, tool.tool)}
        defined = AppContext.objects.filter(run=run).values_list("client_tools", flat=True).first()
        in_page = offer_client_tools(defined or [], taken=taken)
        room = TOOLS_PER_REQUEST - len(tools) - len(builtins)
        tools += in_page[:room]
        if left_out := ", ".join(tool.tool for tool in in_page[room:]):
            source_errors["client_tools"] = f"Left out, as {NO_ROOM}: {left_out}."
    stored = ToolList.store([vars(tool) for tool in [*tools, *builtins]]) if tools else None
    return stored, source_errors
