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

from apps.runtime.prompt.folding import INSTRUCTIONS as FOR_A_SUMMARY
from tests.chaos.cast import BOT_ROLE, ROLES, SPARE_MODEL
from tests.chaos.record import CODE, FOR_STAFF, PRIVATE, TOKEN, ModelRequest, digest, number_of, turns_in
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
        if _asks_for_a_summary(body):
            return self._summary(body)
        request, role = self.serving.request, ROLES.get(body["model"])
        if request.turn in self.spare_only and request.model != SPARE_MODEL:
            request.disturbed = True
            return [HttpError(503, PRIVATE)]
        # The same in every attempt, so that only a fault can repeat a call.
        plan = random.Random(f"{self.seed} {request.turn}")
        if calls := _next_calls(body, request.turn, role, plan):
            words = Commentary(PRIVATE)
            if role.streams_remarks:
                words = request.remark = f"{request.turn}/{next(self._serials)} Let me look."
            return [Reasoning(PRIVATE), words, Pause(plan.uniform(0, 0.2)), *calls]
        return self._answer(request, plan, streamed=body.get("stream"))

    def _summary(self, body):
        """It names all that it covers, so a summary that outlived an edit shows in a later prompt."""
        turns = list(dict.fromkeys(turns_in(body)))
        self.record.summaries += turns[-1:]
        if random.random() < 0.1:
            return [HttpError(500, PRIVATE)]
        return [Reasoning(PRIVATE), f"{PRIVATE}\n", Pause(random.uniform(0, 1)), "\n".join(turns[-20:])]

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


def _asks_for_a_summary(body):
    return FOR_A_SUMMARY in json.dumps(body.get("system"))


def _next_calls(body, turn, role, plan):
    """The first part of the turn's work that is on offer and has not been done."""
    # The reader is shown the arguments of a call that they are to confirm.
    query = {"query": turn if role and role.waits_for == "confirmation" else f"{turn} {PRIVATE}"}
    work = [
        [Call("sign_in_to_shop", {})],
        [Call("ask", {})],
        [
            Call("lookup", query if role and role.waits_for == "sign_in" else {"query": PRIVATE}),
            Call("refund", query),
        ],
        *[[Call("hand_over", {"reason": FOR_STAFF})]] * (plan.random() < 0.3),
        *[[Call("report_progress", {"text": "Found it.", "evidence": ["r1"]})]] * plan.randint(0, 1),
        [Call("begin_answer", {})],
    ]
    offered = set(re.findall(r'"name": "(\w+)"', json.dumps(body.get("tools"))))
    said = json.dumps(body.get("messages") or body["input"])
    done = {*re.findall(r'"name": "(\w+)"', said), *re.findall(r"you called (\w+) \(receipt", said)}
    if "begin_answer" in done:
        return None
    return next((calls for calls in work if calls[0].name in offered - done), None)


class _TimedExchange(Exchange):
    def answer(self, body):
        # The fake keeps every request, which a long campaign has no use for.
        del self.provider.requests[:], self.provider.headers[:], self.provider.disconnects[:]
        if _asks_for_a_summary(body):
            super().answer(body)
            return
        *earlier, turn = turns_in(body)
        request = ModelRequest(
            turn, digest(self.provider.as_in_the_ledger(body)), time.monotonic(), model=body["model"]
        )
        # A chat with a bot is long, and is never edited.
        request.recalls = frozenset(() if request.model == BOT_ROLE.name else earlier)
        text = json.dumps(body)
        request.heard = frozenset(re.findall(rf"answer-{number_of(turn)}-\w", text))
        request.tools_of = frozenset(re.findall(r'"(\w+)s_diary', text))
        request.has_a_token = bool(re.search(TOKEN, text))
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
