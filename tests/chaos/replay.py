"""What a reader held, moment by moment."""

import copy

from tests.support.feed import apply, message_in


def states_of(visits):
    """A reader's state after each thing it received, with the ids of the messages that this changed."""
    state = None
    for visit in visits:
        if visit.snapshot:
            state = copy.deepcopy(visit.snapshot)
            yield state, [message["id"] for message in state["messages"]]
        for event in visit.events:
            # Gaps have a check of their own.
            state["sequence"] = event["sequence"] - 1
            try:
                apply(state, event)
            except (AssertionError, ValueError):
                state["could not apply"] = event
            data = event["data"]
            changed = data.get("messageId") or data.get("message", {}).get("id")
            yield state, [changed] if message_in(state, changed) else []
