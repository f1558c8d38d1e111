"""One user's conversation through an app, while it goes on: messages, edits and files."""

import base64
import hashlib
import threading
from functools import partial

from tests.chaos.clients import Watcher, wait_for
from tests.chaos.desk import Desk
from tests.chaos.inputs import PAGE_TOOL, Answerer
from tests.chaos.record import FILE_MARKER, Said, Upload
from tests.support.feed import FINISHED
from tests.support.files import png

SHARE_POSTING = 0.08
SHARE_PAUSING = 0.04
SHARE_SIGNED_OUT = 0.4


class Session:
    def __init__(self, campaign, app, chat):
        self.app, self.chat, self._campaign = app, chat, campaign
        app.actors[chat.key] = chat.actor
        self.watchers = [Watcher(app, chat.key), Watcher(app, chat.key)]
        chat.readers = [watcher.visits for watcher in self.watchers]
        self.is_leaving = False
        self.sending = threading.RLock()
        """Held to end the conversation too, as a message after an erasure would start another."""
        self._desk, self._answerer = (
            Desk(campaign.cluster, app, chat),
            Answerer(campaign.own_tools, app, chat),
        )

    def speak(self, turn, random):
        with self.sending:
            if self.chat.fate:
                return
            if random.random() < SHARE_POSTING:
                self._desk.post(random)
            if self.chat.waits_for == "sign_in" and random.random() < SHARE_SIGNED_OUT:
                self._answerer.lose_the_credential(random)
            self._send(turn, random)
            if random.random() < SHARE_PAUSING:
                self._pause(random)

    def _pause(self, random):
        """At any point of the turn that was just sent."""
        self.chat.interrupted.update(self._unfinished())
        self._desk.pause(random)
        self._send(turn := self._campaign.new_turn(self), random)
        if turn not in self.chat.held:
            self.chat.run_in_a_pause.append(turn)

    def _unfinished(self):
        return [turn for turn in self.chat.kept if self.run_of(turn) not in self.watchers[0].finished_runs]

    def _send(self, turn, random):
        chat, unfinished = self.chat, self._unfinished()
        fields = {"message_id": turn, "text": turn, **self._options(turn, unfinished, random)}
        # A pause refuses an edit.
        if "replaces" in fields and self.app.ask("events", chat.key, tolerated=[409], **fields).status == 409:
            del fields["replaces"]
        # Apps resend.
        receipts = [
            self.app.post("events", chat.key, **fields)[0] for _ in range(1 + (random.random() < 0.1))
        ]
        if not any(runs := {receipt["run_id"] for receipt in receipts}):
            chat.held.add(turn)
            chat.said.append(Said(turn, webhook="message"))
            self._desk.reply_and_resume()
            return
        if replaced := fields.get("replaces"):
            chat.removed |= dict.fromkeys(chat.kept[chat.kept.index(replaced) :], turn)
            start = [each.id for each in chat.said].index(replaced)
            chat.said[start:] = [each for each in chat.said[start:] if each.role in ("staff", "app")]
        chat.accepted[turn] = runs
        chat.said.append(Said(turn))
        if unfinished and self.app.role.hands_over:
            chat.interrupted.add(turn)
        if "if_busy" in fields:
            chat.interrupted.update(unfinished)
            others = [run for run in self.app.snapshot(chat.key)[0]["runs"] if run["id"] not in runs]
            chat.left_running[turn] = [run["id"] for run in others if run["status"] not in FINISHED]

    def _options(self, turn, unfinished, random):
        fields, kept, draw = {}, self.chat.kept, random.random()
        if unfinished and draw < 0.3:
            fields["if_busy"] = "interrupt"
        elif kept and draw < (0.5 if unfinished else 0.06):
            # An earlier one may be in the summary.
            fields["replaces"] = random.choice(kept if self.app.role.summarizes else kept[-2:])
        if random.random() < 0.1:
            fields["attachments"] = [self._upload(turn, random)]
        if self.chat.waits_for == "client_tool":
            fields["client_tools"] = [PAGE_TOOL]
        return fields

    def run_of(self, turn):
        with self.sending:
            return next(iter(self.chat.accepted[turn]))

    def wait_for_answers(self, watchers):
        """Patience starts again whenever the first reader receives something."""

        def all_are_seen():
            with self.sending:
                if self.chat.waits_for and not self.chat.fate:
                    self._answerer.answer(self.watchers[0])
            return all(map(self._has_reached, watchers))

        def has_moved_from(cursor):
            return all_are_seen() or watchers[0].cursor != cursor

        while not all_are_seen():
            what = f"the readers of {self.chat.key} to see its runs end"
            wait_for(partial(has_moved_from, watchers[0].cursor), what)

    def wait_for_the_end(self):
        self.wait_for_answers(self.watchers)
        with self.sending:
            self.is_leaving = True
        head = self.app.snapshot(self.chat.key)[0]["sequence"]
        wait_for(
            lambda: all(watcher.cursor == (0 if self.chat.fate else head) for watcher in self.watchers),
            f"the readers of {self.chat.key} to reach {head}",
        )

    def _has_reached(self, watcher):
        if self.chat.fate:
            return watcher.cursor == 0
        return {run for turn in self.chat.kept for run in self.chat.accepted[turn]} <= watcher.finished_runs

    def _upload(self, turn, random):
        # The marker starts at a multiple of three, so that its base64 is known.
        name, start = random.choice([("notes.txt", b"Notes:"), ("photo.png", png().ljust(300))])
        content = start + f"{FILE_MARKER} {turn} {random.randbytes(random.randint(1, 4000)).hex()}".encode()
        fields = {"operation": "upload_attachment", "name": name, "data": base64.b64encode(content).decode()}
        stored, _ = self.app.post("attachments/upload", self.chat.key, **fields)
        self._campaign.record.attachment_ids[fields["data"]] = stored["attachment_id"]
        self.chat.uploads[turn] = Upload(stored["attachment_id"], hashlib.sha256(content).hexdigest())
        return stored["attachment_id"]
