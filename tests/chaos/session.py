"""One user's conversation through an app, while it goes on: messages, edits, files and decisions."""

import base64
import hashlib
import threading
from functools import partial
from random import Random

from tests.chaos.clients import Watcher, wait_for
from tests.chaos.record import FILE_MARKER, Upload
from tests.support.feed import FINISHED
from tests.support.files import png

SHARE_ALLOWED = 0.7


class Session:
    def __init__(self, app, chat, attachment_ids):
        self.app, self.chat, self._attachment_ids = app, chat, attachment_ids
        self.watchers = [Watcher(app, chat.key), Watcher(app, chat.key)]
        chat.readers = [watcher.visits for watcher in self.watchers]
        self.sending = threading.RLock()
        """Held to end the conversation too, as a message after an erasure would start another."""
        self._decided = set()

    def speak(self, turn, random):
        with self.sending:
            if self.chat.fate:
                return
            fields, kept, draw = {}, self.chat.kept, random.random()
            unfinished = [each for each in kept if self.run_of(each) not in self.watchers[0].finished_runs]
            if unfinished and draw < 0.3:
                fields["if_busy"] = "interrupt"
                self.chat.interrupted.update(unfinished)
            elif kept and draw < (0.5 if unfinished else 0.06):
                fields["replaces"] = random.choice(kept[-2:])
                self.chat.removed |= dict.fromkeys(kept[kept.index(fields["replaces"]) :], turn)
            if random.random() < 0.1:
                fields["attachments"] = [self._upload(turn, random)]
            # Apps resend.
            for _ in range(1 + (random.random() < 0.1)):
                receipt, _ = self.app.post("events", self.chat.key, message_id=turn, text=turn, **fields)
                self.chat.accepted.setdefault(turn, set()).add(receipt["run_id"])
            if "if_busy" in fields:
                runs = self.app.snapshot(self.chat.key)[0]["runs"]
                others = [run for run in runs if run["id"] != receipt["run_id"]]
                self.chat.left_running[turn] = [run["id"] for run in others if run["status"] not in FINISHED]

    def run_of(self, turn):
        with self.sending:
            return next(iter(self.chat.accepted[turn]))

    def wait_for_answers(self, watchers):
        """Patience starts again whenever the first reader receives something."""

        def all_are_seen():
            self._decide()
            return all(map(self._has_reached, watchers))

        def has_moved_from(cursor):
            return all_are_seen() or watchers[0].cursor != cursor

        while not all_are_seen():
            what = f"the readers of {self.chat.key} to see its runs end"
            wait_for(partial(has_moved_from, watchers[0].cursor), what)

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
        self._attachment_ids[fields["data"]] = stored["attachment_id"]
        self.chat.uploads[turn] = Upload(stored["attachment_id"], hashlib.sha256(content).hexdigest())
        return stored["attachment_id"]

    def _decide(self):
        """For a run that waits, as its reader or as an operator."""
        if not self.chat.waits_for:
            return
        with self.sending:
            for turn in [] if self.chat.fate else self.chat.kept:
                run_id = self.run_of(turn)
                if run_id in self.watchers[0].waiting_runs and turn not in self._decided:
                    allowed = Random(turn).random() < SHARE_ALLOWED
                    if status := self._answer(run_id, allowed):
                        self._decided.add(turn)
                    # Otherwise a new message or a cancel came first.
                    if status == 200:
                        self.chat.decisions[turn] = allowed

    def _answer(self, run_id, allowed):
        """The response's status, or None if the reader has yet to be shown the question."""
        if self.chat.waits_for == "approval":
            [approval] = self.app.operate("GET", f"runs/{run_id}").json["approvals"]
            path = f"runs/{run_id}/approvals/{approval['id']}"
            return self.app.operate("POST", path, approved=allowed, tolerated=409).status
        if input_id := self.watchers[0].input_of.get(run_id):
            fields = {"operation": "respond_input", "input_id": input_id, "approved": allowed}
            return self.app.ask("inputs/respond", self.chat.key, tolerated=409, **fields).status
        return None
