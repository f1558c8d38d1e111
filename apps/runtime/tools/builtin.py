"""The tools that Formation offers beside an agent's own."""

import re
from collections.abc import Iterable
from typing import Any

from apps.conversations.actions import add_run_message
from apps.conversations.locking import is_disclosable
from apps.conversations.models import Message, Run
from apps.delivery.actions import post_progress
from apps.runtime.models import HANDOFF, ToolCall
from apps.runtime.replies.guard import passes_whole
from apps.tools.models import ToolSource
from apps.tools.offering import OfferedTool

PROGRESS_CHARACTERS = 500
REASON_CHARACTERS = 1000
HAND_OVER = "hand_over"
SIGN_IN_TO = "sign_in_to_"

BEGIN_ANSWER = OfferedTool(
    name=HANDOFF,
    tool=HANDOFF,
    description=(
        "Call this by itself when your work is done and checked, before you write the answer, also when you "
        "needed no other tool. The user then watches your next message as you write it, and you have no tools."
    ),
    parameters={"type": "object", "properties": {}},
)
REPORT_PROGRESS = OfferedTool(
    name="report_progress",
    tool="report_progress",
    description="During long work, tell the user in a sentence what your tool results have shown so far.",
    parameters={
        "type": "object",
        "properties": {
            "text": {
                "type": "string",
                "description": f"Plain prose, {PROGRESS_CHARACTERS} characters at most.",
            },
            "evidence": {
                "type": "array",
                "items": {"type": "string"},
                "description": "The labels of the successful receipts that show it, such as r1.",
            },
        },
        "required": ["text", "evidence"],
    },
)
BUILTIN_NAMES = (BEGIN_ANSWER.name, REPORT_PROGRESS.name)


def is_reserved(name: str) -> bool:
    return name in (*BUILTIN_NAMES, HAND_OVER) or name.startswith(SIGN_IN_TO)


def hand_over_tool(when: str) -> OfferedTool:
    reason = {
        "type": "string",
        "description": "What the user needs, in a sentence. Only your colleague reads it.",
    }
    return OfferedTool(
        name=HAND_OVER,
        tool=HAND_OVER,
        description=f"Pass this conversation to a human colleague. Call it only in this case: {when.strip()}",
        parameters={"type": "object", "properties": {"reason": reason}, "required": ["reason"]},
    )


def sign_in_tools(sources: Iterable[ToolSource]) -> list[OfferedTool]:
    tools: dict[str, OfferedTool] = {}
    for source in sources:
        if source.allowed_tools == []:
            continue
        name, _, distinct = source.model_names(f"{SIGN_IN_TO}{source.name}")
        name = f"{name[:53]}{distinct[-11:]}" if name in tools else name
        tools[name] = OfferedTool(
            name=name,
            tool=name,
            source_id=str(source.id),
            signs_in=True,
            description=f"Call this when the user wants anything done or looked up in {source.name}. "
            "It asks them to sign in there, and you then get its tools.",
            parameters={"type": "object", "properties": {}},
        )
    return list(tools.values())


class CallRefused(Exception):
    """Tells the model why its call was not run."""


def begin_answer(*, alone: bool) -> str:
    if not alone:
        raise CallRefused(
            "begin_answer must be the only call in its message. Call it again when you are done."
        )
    # Said here, not in a new system or user message, so that the prompt only ever grows at its end.
    return "Write your answer to the user now. Call no tools, and do not mention receipts."


def hand_over(run: Run, arguments: dict[str, Any]) -> str:
    """The end of the run finds this message, and pauses. A poor reason must not keep a user from a person."""
    if not run.messages.filter(kind=Message.Kind.HANDOVER).exists():
        reason = str(arguments.get("reason") or "")[:REASON_CHARACTERS]
        add_run_message(
            run,
            kind=Message.Kind.HANDOVER,
            key=str(run.id),
            text=reason,
            format=Message.Format.PLAIN,
            role=Message.Role.APP,
        )
    return "Done. Tell the user, in one sentence, that a colleague will reply here."


def report_progress(run: Run, call: ToolCall, arguments: dict[str, Any]) -> str:
    text = arguments.get("text")
    if not isinstance(text, str) or not text.strip():
        raise CallRefused("Not shown: text must be a sentence for the user.")
    if len(text) > PROGRESS_CHARACTERS:
        raise CallRefused(f"Not shown: text is over {PROGRESS_CHARACTERS} characters.")
    if not passes_whole(text, run.turn.tool_names):
        raise CallRefused(
            "Not shown: text must be plain prose, with no braces, angle brackets, backticks or calls."
        )
    receipts = run.tool_calls.filter(status=ToolCall.Status.SUCCEEDED).exclude(
        executor=ToolCall.Executor.FORMATION
    )
    cited = _labels(arguments.get("evidence"))
    if not cited or not cited <= {receipt.label for receipt in receipts.only("number", "run")}:
        raise CallRefused("Not shown: evidence must list only labels of this turn's successful tool results.")
    # Every source that has a receipt is in the conversation's provenance, so this judges them all.
    if not is_disclosable(run.conversation_id):
        raise CallRefused("Not shown: this audience may not see what those tools returned.")
    post_progress(run, key=str(call.id), text=text)
    return "Shown to the user."


def _labels(evidence: Any) -> set[str]:
    """Models also write the list as one string."""
    if isinstance(evidence, str):
        return set(re.findall(r"\w+", evidence))
    return {str(label).strip() for label in evidence} if isinstance(evidence, list) else set()
