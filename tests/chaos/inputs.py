"""Whoever a run waits for: its reader, their page, or an operator. Often two of them answer at once, and differ."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from random import Random

import httpx2

from apps.tools.credentials import code_in
from tests.chaos.clients import GaveUp
from tests.chaos.record import Answer, number_of
from tests.support.oauth_server import new_browser

PAGE_TOOL = {
    "name": "ask",
    "description": "Ask the page.",
    "parameters": {"type": "object", "properties": {}},
}
PEOPLE = [f"user{number}" for number in range(6)]
"""So few that each often has two conversations, which share a credential."""
SHARE_ALLOWED = 0.7
SHARE_RACED = 0.4


class Answerer:
    def __init__(self, own_tools, app, chat):
        self._own_tools, self._app, self._chat = own_tools, app, chat
        self._random = Random(chat.key)

    def answer(self, watcher):
        """All that the reader has been shown to wait."""
        turns = {run: turn for turn in self._chat.kept for run in self._chat.accepted[turn]}
        if self._chat.waits_for == "approval":
            for run_id in (turns.keys() & watcher.waiting_runs) - self._chat.answers.keys():
                [approval] = self._app.operate("GET", f"runs/{run_id}").json["approvals"]
                self._decide(turns[run_id], run_id, partial(self._approve, run_id, approval["id"]))
        for asked in watcher.inputs.values():
            turn = turns.get(asked["runId"])
            if not turn or asked["status"] != "pending" or asked["id"] in self._chat.answers:
                continue
            if asked["kind"] == "confirmation":
                self._decide(turn, asked["id"], partial(self._respond, asked, "approved"))
            elif asked["kind"] == "client_tool":
                values = [f"answer-{number_of(turn)}-{tab}" for tab in "ab"]
                self._race(turn, asked["id"], partial(self._respond, asked, "value"), values)
            elif self._sign_in(asked):
                self._chat.answers[asked["id"]] = []

    def lose_the_credential(self, random):
        if random.random() < 0.5:
            self._credential("delete")
            return
        # As if they had expired. One from a sign-in can be refreshed.
        for token in list(self._own_tools.access.values()):
            if token.subject == self._chat.actor:
                self._own_tools.access.pop(token.token, None)

    def _decide(self, turn, input_id, send):
        allowed = self._random.random() < SHARE_ALLOWED
        # None stands if a new message or a cancel came first.
        for answer in self._race(turn, input_id, send, [allowed, not allowed]):
            if answer.stands:
                self._chat.decisions[turn] = answer.value

    def _race(self, turn, input_id, send, values):
        values = values[: 1 + (self._random.random() < SHARE_RACED)]
        with ThreadPoolExecutor() as tabs:
            statuses = list(tabs.map(send, values))
        answers = [Answer(turn, value, status == 200) for value, status in zip(values, statuses, strict=True)]
        self._chat.answers[input_id] = answers
        return answers

    def _approve(self, run_id, approval_id, allowed):
        path = f"runs/{run_id}/approvals/{approval_id}"
        return self._app.operate("POST", path, approved=allowed, tolerated=[409]).status

    def _respond(self, asked, name, value, tolerated=(409,), **sender):
        fields = {"operation": "respond_input", "input_id": asked["id"], name: value, **sender}
        return self._app.ask("inputs/respond", self._chat.key, tolerated=tolerated, **fields).status

    def _sign_in(self, asked):
        """False if it is still to be done."""
        actor, draw = self._chat.actor, self._random.random()
        if draw < 0.1:
            return self._respond(asked, "approved", False)
        if draw < 0.35:
            return self._credential("put", token=self._own_tools.issue(actor))
        if draw < 0.55:
            # The link was forwarded. The colleague consents, and brings the code as themselves.
            colleague = self._random.choice([each for each in PEOPLE if each != actor])
            if code := self._consent(asked["url"], colleague):
                self._respond(asked, "value", code, tolerated=[403], actor_id=colleague)
            return False
        code = self._consent(asked["url"], actor)
        return code and self._respond(asked, "value", code, tolerated=[400, 409]) != 400

    def _consent(self, link, person):
        """The code, unless a fault broke the flow or the input is over."""
        with suppress(httpx2.TransportError), new_browser() as browser:
            page = browser.get(link)
            if page.is_redirect:
                page = browser.get(self._own_tools.agree(page.headers["location"], person))
            if page.status_code not in (200, 404, 503):
                raise GaveUp(f"A sign-in page was answered {page.status_code}.")
            return page.is_success and code_in(page.text.partition("<main>")[2])
        return None

    def _credential(self, action, **fields):
        fields |= {"operation": f"{action}_credential", "actor_id": self._chat.actor, "source": "shop"}
        return self._app.post(f"credentials/{action}", None, **fields)
