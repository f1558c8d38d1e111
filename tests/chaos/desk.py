"""An app's backend and its staff, who post to a conversation, pause it and reply in it."""

import time
from itertools import count

from tests.chaos.clients import GaveUp
from tests.chaos.record import PRIVATE, Said

_numbers = count(1)


class Desk:
    def __init__(self, cluster, app, chat):
        self._cluster, self._app, self._chat = cluster, app, chat

    def post(self, random):
        roles = random.choices(["user", "agent", "staff", "app"], k=random.randint(1, 4))
        batch = [Said(f"post-{next(_numbers)}", role) for role in roles]
        messages = [
            {"message_id": each.id, "role": each.role, "text": each.id + f" {PRIVATE}" * (each.role == "app")}
            for each in batch
        ]
        # An import that is run again overlaps the part that got through.
        for part in (messages[: random.randint(0, len(messages))], messages):
            if part:
                counts, _ = self._app.post(
                    "messages/post", self._chat.key, operation="post_messages", messages=part
                )
                if counts["posted"] + counts["duplicates"] != len(part):
                    raise GaveUp(f"A post of {len(part)} messages was answered {counts}.")
        self._chat.said += batch

    def pause(self, random):
        time.sleep(random.uniform(0, 1))
        self._set_paused(True)

    def reply_and_resume(self):
        reply = Said(f"post-{next(_numbers)}", "staff", webhook="staff_message")
        [(_, conversation_id, _)] = self._cluster.feeds([self._chat.key])
        path = f"conversations/{conversation_id}/messages"
        self._app.operate("POST", path, message_id=reply.id, text=reply.id)
        self._chat.said.append(reply)
        self._set_paused(False)
        self._chat.pauses += 1

    def _set_paused(self, paused):
        self._app.post("conversations/pause", self._chat.key, operation="pause_conversation", paused=paused)
