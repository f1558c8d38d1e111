"""What an AG-UI request asks for."""

import difflib
import itertools
from dataclasses import dataclass, field
from typing import Any

from .ag_ui_files import File, files_in
from .ag_ui_tools import Response, decision_in, results_in
from .errors import invalid
from .link import as_id
from .serving import read_object

OPTIONS = ("replaces", "stop")


@dataclass(frozen=True)
class RunInput:
    thread_id: str
    run_id: str
    questions: list[tuple[str, str]]
    """The id and text of each user message that no answer follows."""
    stop: bool
    replaces: str | None = None
    """The message that the last question takes the place of."""
    decisions: dict[str, Response] = field(default_factory=dict)
    """The answer to each interrupt, by its id."""
    on_screen: list[str] = field(default_factory=list)
    """The ids of the client's messages."""
    files: dict[str, list[File]] = field(default_factory=dict)
    """Each question's files, by its id."""
    results: dict[str, Response] = field(default_factory=dict)
    """What the page's tools have returned since its last snapshot, by the call's id."""

    @classmethod
    def parse(cls, body: bytes, *, content_type: str | None) -> "RunInput":
        """`content_type` is the request's header. All but JSON is refused, as another site could have sent it."""
        match request := read_object(body, content_type):
            case {"threadId": str() | int() as thread_id, "runId": str(run_id), "messages": list(messages)}:
                props = _options(request.get("forwardedProps"))
                last = list(itertools.takewhile(_is_from_user, reversed(messages)))
                replaces, resume = props.get("replaces"), request.get("resume") or []
                if replaces is not None and not (isinstance(replaces, str | int) and last):
                    raise invalid(
                        "replaces must be a message's id, and messages must end with a user message."
                    )
                if not isinstance(resume, list):
                    raise invalid("resume must be a list.")
                asked = [_question(message) for message in reversed(last)]
                return cls(
                    as_id(thread_id),
                    run_id,
                    questions=[(message_id, text) for message_id, text, _ in asked],
                    files={message_id: files for message_id, _, files in asked},
                    stop=props.get("stop") is True,
                    replaces=None if replaces is None else as_id(replaces),
                    decisions=dict(map(decision_in, resume)),
                    results=dict(results_in(messages)),
                    on_screen=[str(message.get("id")) for message in messages if isinstance(message, dict)],
                )
        raise invalid("The body needs threadId, runId and messages.")


def _options(forwarded: object) -> dict[str, Any]:
    """Frameworks forward properties of their own, so only a near miss of one of ours is refused."""
    props = forwarded if isinstance(forwarded, dict) else {}
    for name in props.keys() - set(OPTIONS):
        for meant in difflib.get_close_matches(name[:100].lower(), OPTIONS, cutoff=0.86):
            raise invalid(f"forwardedProps.{name}: There is no such option. Use: {meant}.")
    if not isinstance(props.get("stop"), bool | None):
        raise invalid("forwardedProps.stop must be true or false.")
    return props


def _is_from_user(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") == "user"


def _question(message: dict[str, Any]) -> tuple[str, str, list[File]]:
    match message:
        case {"id": str() | int() as message_id, "content": str(text)}:
            return as_id(message_id), text, []
        case {"id": str() | int() as message_id, "content": list(parts)}:
            text = "\n".join(part["text"] for part in parts if _is_text(part))
            return as_id(message_id), text, files_in([part for part in parts if not _is_text(part)])
    raise invalid("A user message needs an id and content.")


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)
