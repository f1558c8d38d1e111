"""The promises about posted messages, pauses, inputs and each person's own credential."""

import re
from collections import defaultdict

from tests.chaos.record import TOKEN
from tests.support.feed import FINISHED


def no_post_is_lost_or_doubled(record):
    """In Postgres, in the feed and at the webhook, and in order among the user's own messages."""
    deliveries = defaultdict(set)
    for payload in record.webhooks:
        deliveries[payload["type"], payload.get("message_id")].add(payload["delivery_id"])
    for chat in (chat for chat in record.chats if not chat.fate):
        # Each text starts with its id.
        if [(key, text.split()[0]) for key, text in chat.stored] != [
            (each.id, each.id) for each in chat.said
        ]:
            yield f"{chat.key} holds {[key for key, _ in chat.stored]}, for {[each.id for each in chat.said]}."
        shown = [each["id"] for each in chat.last_snapshot["messages"] if each["id"].startswith("message:")]
        if shown != (wanted := [f"message:{each.id}" for each in chat.said if each.role != "app"]):
            yield f"{chat.key} shows {shown}, for {wanted}."
        for each in chat.said:
            if each.webhook and (count := len(deliveries[each.webhook, each.id])) != 1:
                yield f"{each.id} reached its webhook in {count} deliveries."


def no_answer_appears_while_paused(record):
    asked = {request.turn for request in record.requests}
    for chat in record.chats:
        yield from (f"{turn} got a run during a pause." for turn in chat.run_in_a_pause)
        yield from (f"{turn} was kept for staff, and the model was asked." for turn in chat.held & asked)
        for visits in chat.readers:
            yield from (f"{chat.key} was paused, and a reader got {what}." for what in _while_paused(visits))


def _while_paused(visits):
    paused = False
    for visit in visits:
        if visit.snapshot:
            paused = visit.snapshot["paused"]
            if paused and any(run["status"] not in FINISHED for run in visit.snapshot["runs"]):
                yield "a snapshot with an unfinished run"
        for data in (event["data"] for event in visit.events):
            if data["type"] == "conversation.upsert":
                paused = data["conversation"]["paused"]
            elif paused and _goes_on_answering(data):
                yield data


def _goes_on_answering(data):
    """A pause cancels runs, and each may leave its draft behind, or empty it if that was a remark."""
    if message := data.get("message"):
        return "runId" in message and message["status"] != "failed" and bool(message["parts"][0]["text"])
    return "delta" in data or data.get("run", {}).get("status", "cancelled") != "cancelled"


def no_input_is_answered_twice(record):
    standing = defaultdict(set)
    for chat in record.chats:
        for answers in chat.answers.values():
            if len(stand := [answer for answer in answers if answer.stands]) > 1:
                yield f"{stand[0].turn} took both {stand[0].value!r} and {stand[1].value!r}."
            for answer in stand:
                standing[answer.turn].add(answer.value)
        outcomes = defaultdict(set)
        for asked in _inputs_shown(chat):
            if asked["status"] != "pending":
                outcomes[asked["id"]].add((asked["status"], asked.get("value")))
        yield from (f"An input of {chat.key} ended as {ends}." for ends in outcomes.values() if len(ends) > 1)
    for request in record.requests:
        if refused := request.heard - standing[request.turn]:
            yield f"The model was told {sorted(refused)}, which did not stand."


def _inputs_shown(chat):
    for visit in (visit for visits in chat.readers for visit in visits):
        yield from visit.snapshot["inputs"] if visit.snapshot else ()
        yield from (event["data"]["input"] for event in visit.events if "input" in event["data"])


def no_token_serves_another_actor(record):
    actor_of = {turn: chat.actor for chat in record.chats for turn in chat.accepted}
    for turn, person in record.acted_as:
        if person != actor_of[turn]:
            yield f"{turn} of {actor_of[turn]} called a tool as {person}."
    for request in record.requests:
        if others := request.tools_of - {actor_of.get(request.turn)}:
            yield f"{request.turn} was offered the tools of {sorted(others)}."
        if request.has_a_token:
            yield f"A token is in the prompt of {request.turn}."
    yield from (f"A token reached {place}." for place, text in record.outlets() if re.search(TOKEN, text))


CHECKS = [
    no_post_is_lost_or_doubled,
    no_answer_appears_while_paused,
    no_input_is_answered_twice,
    no_token_serves_another_actor,
]
