"""A provider whose every answer is unique, so that any text a reader holds names the one request it came from."""

import json
import queue
import random
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import count

from tests.chaos.record import PRIVATE, ModelRequest, digest, turn_in
from tests.support.provider import Call, Commentary, Exchange, FakeProvider, Gate, HttpError, Reasoning

WORDS_BEFORE_A_MISHAP = 4
HANG_UP_POLL_SECONDS = 0.05


class Pause(Gate):
    """Silence for so many seconds, or until it is opened."""

    def __init__(self, seconds):
        super().__init__()
        self.seconds = seconds


@dataclass
class Mishap:
    """A step to put into the next streamed answer."""

    step: object
    victim: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)


class Model(FakeProvider):
    def __init__(self, record, seed):
        super().__init__()
        self.server.RequestHandlerClass = _TimedExchange
        self.record, self.seed = record, seed
        self.mishaps = deque()
        self.serving = threading.local()
        self._serials = count(1)

    def steps_for(self, body):
        request = self.serving.request
        # The same in every attempt, so that only a fault can repeat a call.
        plan = random.Random(f"{self.seed} {request.turn}")
        work = [
            [Call("lookup", {"query": PRIVATE}), Call("refund", {"query": f"{request.turn} {PRIVATE}"})],
            *[[Call("report_progress", {"text": "Found it.", "evidence": ["r1"]})]] * plan.randint(0, 1),
            *[[Call("begin_answer", {})]] * bool(body.get("stream")),
        ]
        receipts = json.dumps(body).count("[receipt r")
        done = max(receipts - 1, 0)
        if body.get("tools") and done < len(work):
            return [Reasoning(PRIVATE), Commentary(PRIVATE), Pause(plan.uniform(0, 0.2)), *work[done]]
        return self._answer(request, plan, streamed=body.get("stream"))

    def _answer(self, request, plan, *, streamed):
        serial = next(self._serials)
        words = [f"{serial}:{index}{plan.choice(' é😀')} " for index in range(plan.randint(8, 30))] + ["End."]
        request.answer = "".join(words)
        mishap = None
        with self.lock:
            if streamed and self.mishaps:
                mishap, request.disturbed = self.mishaps.popleft(), True
        if mishap and isinstance(mishap.step, HttpError):
            mishap.victim.put(request)
            yield mishap.step
        yield Reasoning(PRIVATE)
        for index, word in enumerate(words):
            if mishap and index == WORDS_BEFORE_A_MISHAP:
                mishap.victim.put(request)
                yield mishap.step
            yield word
            yield Pause(plan.uniform(0.01, 0.09))
        if plan.random() < 0.3:
            yield from ("<thi", f"nk>{PRIVATE}</think>")


class _TimedExchange(Exchange):
    def answer(self, body):
        request = ModelRequest(turn_in(body), digest(body), time.monotonic())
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
