"""What the model is shown, rebuilt from Postgres for each attempt, so that any worker can make the next one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import OuterRef, Subquery

from apps.conversations.models import Audience, Message, Run
from apps.inference import types
from apps.inference.types import AssistantMessage, Prompt, ToolMessage, ToolRequest, ToolSpec, UserMessage
from apps.runtime.models import Attempt, ToolCall, Turn

# Many chat templates refuse two user messages in a row.
UNANSWERED = "(No reply was given.)"
_EXCHANGES_PER_QUERY = 100


def build_prompt(
    run: Run, turn: Turn, succeeded: Sequence[Attempt], calls: Sequence[ToolCall], *, answering: bool
) -> Prompt:
    question = _question(run, run.question.actor_name, run.question.text)
    return Prompt(
        instructions=turn.instructions,
        messages=(*_history(run), question, *_work_so_far(succeeded, calls)),
        tools=tuple(
            ToolSpec(name=tool["name"], description=tool["description"], parameters=tool["parameters"])
            for tool in turn.tools
        ),
        answering=answering,
    )


def _question(run: Run, actor_name: str, text: str) -> UserMessage:
    shared = run.conversation.audience == Audience.SHARED
    return UserMessage(text=f"{actor_name}: {text}" if shared else text)


def _history(run: Run) -> list[types.PromptMessage]:
    """Whole exchanges, as many of the latest as fit the model's budget."""
    budget = run.agent.model.history_budget
    newest_first: list[types.PromptMessage] = []
    for question, reply in _exchanges_newest_first(run):
        budget -= len(question.text) + len(reply.text)
        if budget < 0:
            break
        newest_first += [reply, question]
    return newest_first[::-1]


def _exchanges_newest_first(run: Run) -> Iterator[tuple[UserMessage, AssistantMessage]]:
    reply = Message.objects.filter(run=OuterRef("pk"), kind=Message.Kind.REPLY).values("text")[:1]
    before = run.number
    while before > 1:
        page = list(
            Run.objects.filter(conversation_id=run.conversation_id, number__lt=before)
            .order_by("-number")
            .values_list("number", "question__actor_name", "question__text", Subquery(reply))[
                :_EXCHANGES_PER_QUERY
            ]
        )
        for _, actor_name, asked, answered in page:
            yield _question(run, actor_name, asked), AssistantMessage(text=answered or UNANSWERED)
        before = page[-1][0] if page else 0


def _work_so_far(succeeded: Sequence[Attempt], calls: Sequence[ToolCall]) -> Iterator[types.PromptMessage]:
    calls_by_attempt = defaultdict(list)
    for call in calls:
        calls_by_attempt[call.attempt_id].append(call)
    for attempt in succeeded:
        response = attempt.response or {}
        if attempt.rejection:
            yield AssistantMessage(text=response["text"] if response["text"].strip() else UNANSWERED)
            yield UserMessage(
                text=f"Your reply was not accepted, and the user has not seen it. {attempt.rejection}"
            )
            continue
        requests = tuple(ToolRequest(**request) for request in response["tool_requests"])
        yield AssistantMessage(text=response["text"], tool_requests=requests, replay=response["replay"])
        for request, call in zip(requests, calls_by_attempt[attempt.id], strict=True):
            yield ToolMessage(
                request_id=request.id,
                name=request.name,
                text=f"[receipt {call.label}: {call.status}]\n{call.result}",
            )
