"""Claude caches a prompt only up to a mark. A request may have four, and one is the instructions'."""

from collections.abc import Callable

from apps.inference.decoder import Json

DEFAULT_MARK = {"type": "ephemeral"}


def messages_to_mark(
    messages: list[Json], *, makes_calls: Callable[[Json], bool], answering: bool
) -> list[Json]:
    """Those up to which a later request will be the same."""
    spoken = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    # The next turn tells this one's tool work in other words, so it finds only what came before the question.
    last_reply = [messages[index] for index in spoken if not makes_calls(messages[index])][-1:]
    if not (spoken and makes_calls(messages[spoken[-1]])):
        return last_reply + messages[-1:]
    if answering:
        # No request follows that could read the tool work, and writing it costs extra.
        return last_reply
    # Claude looks only 20 blocks back from a mark, so the end of the request before gets one too.
    return [*last_reply, *messages[: spoken[-1]][-1:], messages[-1]]
