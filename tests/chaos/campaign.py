"""Users talk while two threads inject faults. Then everything is left to settle, and the record is completed."""

import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from random import Random

from django.contrib.auth.models import User

from apps.agents.models import ApiToken
from tests.chaos import aftermath, faults
from tests.chaos.clients import App, GaveUp, Session, wait_for
from tests.chaos.model import Model
from tests.chaos.record import PRIVATE, Chat, Fault, Record
from tests.support.cast import make_agent, make_connector, make_source, update
from tests.support.tool_server import ToolServer
from tests.support.webhook import Webhook

# Name: the provider's API, whether the agent has tools, whether it streams, and its share of conversations.
APPS = {
    "plain": ("chat_completions", False, True, 4),
    "routed": ("openrouter", False, True, 3),
    "tools": ("responses", True, True, 2),
    "buffered": ("chat_completions", True, False, 1),
}
STALL_SECONDS = 10
TURNS_PER_DECK = 60


def run_campaign(cluster, options, report):
    record = Record()
    with ExitStack() as running:
        model = running.enter_context(Model(record, options.seed))
        tools = running.enter_context(ToolServer())
        tools.behave("lookup", lambda query: PRIVATE)
        # Slow, so that faults land inside it.
        tools.behave("refund", lambda query: time.sleep(0.3) or PRIVATE)
        token = ApiToken.objects.issue(User.objects.create_superuser("operator"))
        apps = []
        for name, (api, has_tools, streams, _) in APPS.items():
            agent = make_agent(model, slug=name, instructions=PRIVATE)
            update(agent.model, api=api, idle_timeout_seconds=STALL_SECONDS)
            if has_tools:
                make_source(agent, tools)
            connector = make_connector(agent, streaming_enabled=streams, commands_enabled=True)
            webhook = running.enter_context(Webhook(connector))
            update(connector, webhook_url=webhook.url)
            apps.append(App(connector, webhook, ports=cluster.ports, token=token))
        Campaign(cluster, model, apps, record, options, report).run()
        aftermath.gather(record, cluster, apps, tools)
        record.surprises += model.rejections
    return record


class Campaign:
    def __init__(self, cluster, model, apps, record, options, report):
        self.cluster, self.model, self.apps, self.record = cluster, model, apps, record
        self.sessions = set()
        self.session_of = {}
        """By turn."""
        self._options, self._report = options, report
        self._sent_at = {}
        self._turn_numbers, self._chat_numbers = count(1), count(1)
        self._talking = False

    def run(self):
        # A process that has yet to answer has yet to load much of its code, and would seem to leak it.
        for thread in [self._start(self._converse, app, 2, Random(0)) for app in self.apps * 2]:
            thread.join()
        self.record.usage_before = aftermath.usage_at_rest(self.cluster)
        self._talking = True
        users = [
            self._start(self._use, Random(f"{self._options.seed} {n}")) for n in range(self._options.users)
        ]
        rounds_over = threading.Event()
        mishaps = self._start(self._inject_mishaps, rounds_over)
        self._inject_rounds()
        rounds_over.set()
        mishaps.join()
        self._talking = False
        for thread in users:
            thread.join()

    def let_turns_finish(self, accepted_before=None):
        """Wait for the turns that are under way, while new ones keep coming."""
        cutoff = accepted_before or time.monotonic()
        under_way = [turn for turn, sent_at in list(self._sent_at.items()) if sent_at < cutoff]
        statement = (
            "SELECT FROM conversations_run run JOIN conversations_message question ON question.id = question_id "
            "WHERE finished_at IS NULL AND key = ANY (%s)"
        )
        wait_for(lambda: not self.cluster.query(statement, under_way), "turns to finish", pause=0.5)

    def _inject_rounds(self):
        random, options = Random(f"{self._options.seed} rounds"), self._options
        while True:
            # Restarts come first, so that the processes measured at the end have been through all the rest.
            for fault in [*self._shuffled(faults.RESTARTS, random), *self._shuffled(faults.OUTAGES, random)]:
                self._inject(fault, random)
            struck = sum(fault.struck_at is not None for fault in self.record.faults)
            turns = sum(len(chat.accepted) for chat in self.record.chats)
            if self.record.surprises or (turns >= options.turns and struck >= options.faults):
                return
            time.sleep(0.5)

    def _inject_mishaps(self, rounds_over):
        random = Random(f"{self._options.seed} mishaps")
        for deck in count(1):
            for fault in self._shuffled(faults.MISHAPS, random):
                self._inject(fault, random)
                rounds_over.wait(random.uniform(0, 3))
            # By turns and not by the clock, or on a slow machine hardly an answer would be left alone.
            while not rounds_over.wait(0.1) and len(self._sent_at) < deck * TURNS_PER_DECK:
                pass
            if rounds_over.is_set():
                return

    def _shuffled(self, kinds, random):
        chosen = [fault for fault in kinds if fault.__name__ not in self._options.skip]
        return random.sample(chosen, len(chosen))

    def _inject(self, inject, random):
        # A generator of its own, so that how much one fault draws does not change the next.
        own = Random(random.random())
        time.sleep(own.uniform(0, 1))
        if self.record.surprises:
            return
        fault = Fault(inject.__name__, time.monotonic())
        self.record.faults.append(fault)
        self._report(f"turn {len(self._sent_at)}: {fault.name}")
        with self._noting_surprises():
            inject(self, fault, own)
        fault.ended_at = time.monotonic()

    def _use(self, random):
        while self._talking:
            [app] = random.choices(self.apps, [share for *_, share in APPS.values()])
            self._converse(app, random.randint(2, 8), Random(random.random()))

    def _converse(self, app, turns, random):
        session = Session(app, Chat(f"chat-{next(self._chat_numbers)}", app.slug))
        self.record.chats.append(session.chat)
        self.sessions.add(session)
        readers = [self._start(watcher.follow) for watcher in session.watchers]
        what = f"the readers of {session.chat.key} to see its runs end"
        with self._noting_surprises():
            for _ in range(turns):
                turn = f"turn-{next(self._turn_numbers)}"
                self.session_of[turn], self._sent_at[turn] = session, time.monotonic()
                # Apps resend, and users do not always wait for the answer.
                for _ in range(1 + (random.random() < 0.1)):
                    session.send(turn)
                if random.random() < 0.8:
                    wait_for(lambda: session.has_reached(session.watchers[0]), what)
                if session.chat.fate or (self.record.usage_before and not self._talking):
                    break
            wait_for(lambda: all(map(session.has_reached, session.watchers)), what)
        self.sessions.remove(session)
        for watcher, reader in zip(session.watchers, readers, strict=True):
            watcher.stop()
            reader.join()

    def _start(self, work, *arguments):
        def run():
            with self._noting_surprises():
                work(*arguments)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    @contextmanager
    def _noting_surprises(self):
        try:
            yield
        except Exception as error:
            self.record.surprises.append(str(error) if isinstance(error, GaveUp) else repr(error))
            self._report(self.record.surprises[-1])
