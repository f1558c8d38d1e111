"""A provider whose every answer is unique, so that any text a reader holds names the one request it came from."""

import json
import queue
import random
import re
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from tests.chaos.cast import BOT_ROLE, ROLES, SPARE_MODEL
from tests.chaos.record import CODE, PRIVATE, ModelRequest, digest, turns_in
from tests.support.provider import Call, Commentary, Exchange, FakeProvider, Gate, HttpError, Reasoning

WORDS_BEFORE_A_MISHAP = 4
HANG_UP_POLL_SECONDS = 0.05
PNG_IN_BASE64 = r"iVBORw0K[A-Za-z0-9+/=]+"


class Pause(Gate):
    """Silence for so many seconds, or until it is opened."""

    def __init__(self, seconds):
        super().__init__()
        self.seconds = seconds


@dataclass(eq=False)
class Mishap:
    """Steps to put into the next streamed answer."""

    steps: list
    among: object = None
    """The turns that it may strike, or None for any."""
    victim: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)


class Model(FakeProvider):
    def __init__(self, record, seed):
        super().__init__()
        self.server.RequestHandlerClass = _TimedExchange
        self.record, self.seed = record, seed
        self.mishaps = []
        self.spare_only = set()
        """The turns for which every model but the spare is down."""
        self.serving = threading.local()
        self._serials = count(1)

    def as_in_the_ledger(self, body):
        """It names each image. One that did not arrive whole has no name, and so matches no attempt."""

        def name(found):
            return f"[the bytes of attachment {self.record.attachment_ids.get(found[0])}]"

        return json.loads(re.sub(PNG_IN_BASE64, name, json.dumps(body)))

    def withdraw(self, mishap):
        with self.lock, suppress(ValueError):
            self.mishaps.remove(mishap)

    def steps_for(self, body):
        request, role = self.serving.request, ROLES.get(body["model"])
        if request.turn in self.spare_only and request.model != SPARE_MODEL:
            request.disturbed = True
            return [HttpError(503, PRIVATE)]
        # The reader is shown the arguments of a call that they are to confirm.
        query = request.turn if role and role.waits_for == "confirmation" else f"{request.turn} {PRIVATE}"
        # The same in every attempt, so that only a fault can repeat a call.
        plan = random.Random(f"{self.seed} {request.turn}")
        work = [
            [Call("lookup", {"query": PRIVATE}), Call("refund", {"query": query})],
            *[[Call("report_progress", {"text": "Found it.", "evidence": ["r1"]})]] * plan.randint(0, 1),
            *[[Call("begin_answer", {})]] * bool(body.get("stream")),
        ]
        receipts = len(set(re.findall(r"receipt r\d+", json.dumps(body))))
        done = max(receipts - 1, 0)
        if body.get("tools") and done < len(work):
            return [Reasoning(PRIVATE), Commentary(PRIVATE), Pause(plan.uniform(0, 0.2)), *work[done]]
        return self._answer(request, plan, streamed=body.get("stream"))

    def _answer(self, request, plan, *, streamed):
        serial = next(self._serials)
        words = [f"{serial}:{index}{plan.choice(' é😀')} " for index in range(plan.randint(8, 30))] + ["End."]
        words[0] = f"{request.turn}/{words[0]}"
        if request.model != BOT_ROLE.name and plan.random() < 0.3:
            words[6:6] = ["\n\n", CODE[:12], CODE[12:], "\n\n"]
        request.answer = "".join(words)
        mishap = self._take_mishap(request) if streamed else None
        if mishap and isinstance(mishap.steps[0], HttpError):
            mishap.victim.put(request)
            yield from mishap.steps
        yield Reasoning(PRIVATE)
        for index, word in enumerate(words):
            if mishap and index == WORDS_BEFORE_A_MISHAP:
                mishap.victim.put(request)
                yield from mishap.steps
            yield word
            yield Pause(plan.uniform(0.01, 0.09))
        if plan.random() < 0.3:
            yield from ("<thi", f"nk>{PRIVATE}</think>")

    def _take_mishap(self, request):
        with self.lock:
            for mishap in list(self.mishaps):
                if mishap.among is None or request.turn in mishap.among:
                    self.mishaps.remove(mishap)
                    request.disturbed = True
                    return mishap
        return None


class _TimedExchange(Exchange):
    def answer(self, body):
        *earlier, turn = turns_in(body)
        request = ModelRequest(
            turn, digest(self.provider.as_in_the_ledger(body)), time.monotonic(), model=body["model"]
        )
        # A chat with a bot is long, and is never edited.
        request.recalls = frozenset(() if request.model == BOT_ROLE.name else earlier)
        # The fake keeps every request, which a long campaign has no use for.
        del self.provider.requests[:], self.provider.headers[:]
        self.provider.serving.request = request
        self.provider.record.requests.append(request)
        try:
            super().answer(body)
        except ConnectionError:
            request.hung_up = True
            raise
        finally:
            request.ended_at = time.monotonic()

    def wait_at(self, pause):
        """Notices a hang-up at once, so that its time can be measured."""
        hang_up = select.poll()
        hang_up.register(self.connection, select.POLLIN)
        deadline = time.monotonic() + pause.seconds
        while not pause.opened.is_set() and (left := deadline - time.monotonic()) > 0:
            if hang_up.poll(1000 * min(left, HANG_UP_POLL_SECONDS)):
                raise ConnectionAbortedError
