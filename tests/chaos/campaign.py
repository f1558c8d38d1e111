"""Users talk while two threads inject faults. Then everything is left to settle, and the record is completed."""

import gc
import threading
import time
import traceback
from contextlib import ExitStack, contextmanager
from itertools import count, cycle
from random import Random

from django.contrib.auth.models import User

from apps.agents.models import ApiToken
from apps.devstack.errors import DevstackError
from tests.chaos import aftermath, faults
from tests.chaos.bots import Person
from tests.chaos.cast import APP_ROLES, BOT_ROLE, Cast
from tests.chaos.clients import PATIENCE, App, GaveUp, wait_for
from tests.chaos.inputs import PEOPLE
from tests.chaos.model import Model
from tests.chaos.record import PRIVATE, Chat, Fault, Record, Said
from tests.chaos.session import Session
from tests.support.cast import update
from tests.support.chat import KINDS
from tests.support.oauth_server import OAuthToolServer
from tests.support.tool_server import ToolServer
from tests.support.webhook import Webhook

TURNS_PER_DECK = 60
USERS_PER_CHAT_USER = 8
# One surprise fails a campaign, which goes on to see what else it finds. This many end it.
MOST_SURPRISES = 100


def run_campaign(cluster, options, report):
    record = Record()
    with ExitStack() as running:
        model = running.enter_context(Model(record, options.seed))
        tools, own_tools = running.enter_context(ToolServer()), running.enter_context(OAuthToolServer())
        for server in (tools, own_tools):
            server.behave("lookup", lambda query: PRIVATE)
            # Slow, so that faults land inside it.
            server.behave("refund", lambda query: time.sleep(0.3) or PRIVATE)
        token = ApiToken.objects.issue(User.objects.create_superuser("operator"))
        cast, apps, people = Cast(model, tools, own_tools), [], []
        for role in APP_ROLES:
            connector = cast.app(role)
            webhook = running.enter_context(Webhook(connector))
            update(connector, webhook_url=webhook.url)
            apps.append(App(role, connector, webhook, ports=cluster.ports, token=token))
        agent = cast.agent(BOT_ROLE)
        # One more of each kind, for the faults' own use.
        for kind in KINDS * (1 + max(options.users // USERS_PER_CHAT_USER, 1)):
            bot = getattr(cluster.platforms, kind).install()
            bot.connector = cast.bot(agent, bot)
            people.append(Person(bot, cluster.ports))
        record.bot_chats = [person.chat for person in people]
        Campaign(cluster, model, own_tools, apps, people, record, options, report).run()
        report("Gathering what is left.")
        aftermath.gather(record, cluster, apps, people, tools, own_tools)
        record.surprises += model.rejections
    return record


class Campaign:
    def __init__(self, cluster, model, own_tools, apps, people, record, options, report):
        self.cluster, self.model, self.apps, self.record, self.options = cluster, model, apps, record, options
        self.own_tools = own_tools
        self.victims, *self._chat_users = zip(*[iter(people)] * len(KINDS), strict=True)
        self.sessions = set()
        self.session_of = {}
        """By turn."""
        self._report = report
        self._sent_at = {}
        self._turn_numbers, self._chat_numbers = count(1), count(1)
        self._hushed = threading.Event()
        self._deadline = time.monotonic() + 60 * options.minutes

    def run(self):
        with aftermath.without_listeners(self.cluster):
            self._warm_up()
            self.record.usage_before = aftermath.usage_at_rest(self.cluster)
        with self._users_and_mishaps():
            self._inject_rounds()

    def new_turn(self, session=None):
        turn = f"turn-{next(self._turn_numbers)}"
        self._sent_at[turn] = time.monotonic()
        if session:
            self.session_of[turn] = session
        return turn

    def send_unread(self, app, turn, *, actor):
        """In a conversation of its own, which nobody follows."""
        chat = Chat(f"chat-{next(self._chat_numbers)}", app.slug, actor=actor)
        receipt, _ = app.post("events", chat.key, actor_id=actor, message_id=turn, text=turn)
        chat.accepted[turn] = {receipt["run_id"]}
        chat.said.append(Said(turn))
        self.record.chats.append(chat)

    def let_turns_finish(self, accepted_before=None):
        """Wait for the turns that are under way, while new ones keep coming.

        Patience starts again whenever one ends: on a busy machine, fairness drains one actor's flood slowly.
        """
        cutoff = accepted_before or time.monotonic()
        statement = (
            "SELECT text FROM conversations_run run JOIN conversations_message question "
            "ON question.id = question_id WHERE finished_at IS NULL"
        )

        def under_way():
            turns = {turn for (turn,) in self.cluster.query(statement)} - self.record.stuck
            return {turn for turn in turns if self._sent_at[turn] < cutoff}

        try:
            while left := len(under_way()):
                wait_for(lambda left=left: len(under_way()) < left, "turns to finish", pause=0.5)
        except GaveUp as error:
            # No later fault waits for them again.
            self.record.stuck |= (stuck := under_way())
            raise GaveUp(f"{error} These did not: {sorted(stuck)}") from None

    def _warm_up(self):
        """A process that has yet to answer has yet to load much of its code, and would seem to leak it."""
        talks = [self._start(self._converse, app, 2, Random(0)) for app in self.apps]
        talks += [self._start(self._ask, one) for one in self.victims if one.bot.kind != "telegram"]
        for thread in talks:
            thread.join()

    @contextmanager
    def _users_and_mishaps(self):
        randoms = (Random(f"{self.options.seed} rounds {number}") for number in count())
        users = [self._start(self._chat, people) for people in self._chat_users]
        users += [
            self._start(self._use, next(randoms)) for _ in range(max(self.options.users - len(users), 1))
        ]
        over = threading.Event()
        mishaps = self._start(self._inject_mishaps, over, next(randoms))
        yield
        over.set()
        mishaps.join()
        self._hushed.set()
        for thread in users:
            thread.join()

    def _inject_rounds(self):
        random = Random(f"{self.options.seed} rounds")
        for number in count(1):
            # Restarts come first, so that the processes measured at the end have been through some of the rest.
            for fault in [*self._shuffled(faults.RESTARTS, random), *self._shuffled(faults.OUTAGES, random)]:
                self._inject(fault, random)
                self.cluster.mend()
                if self._must_stop() or (number > 1 and fault in faults.OUTAGES and self._has_done_enough()):
                    return
            if self._must_stop() or self._has_done_enough():
                return
            time.sleep(0.5)

    def _has_done_enough(self):
        struck = sum(fault.struck_at is not None for fault in self.record.faults)
        return self.record.turn_count >= self.options.turns and struck >= self.options.faults

    def _must_stop(self):
        if is_late := time.monotonic() > self._deadline and not self._has_done_enough():
            self.record.surprises.append(f"Not done in {self.options.minutes} minutes.")
        return is_late or len(self.record.surprises) >= MOST_SURPRISES

    def _inject_mishaps(self, over, random):
        first_turn = len(self._sent_at)
        for deck in count(1):
            for fault in self._shuffled(faults.MISHAPS, random):
                if deck > 1 and over.is_set():
                    return
                self._inject(fault, random)
            # By turns and not by the clock, or on a slow machine hardly an answer would be left alone.
            while not over.wait(0.1) and len(self._sent_at) < first_turn + deck * TURNS_PER_DECK:
                pass
            if over.is_set():
                return

    def _shuffled(self, kinds, random):
        chosen = [fault for fault in kinds if fault.__name__ not in self.options.skip]
        return random.sample(chosen, len(chosen))

    def _inject(self, inject, random):
        # A generator of its own, so that how much one fault draws does not change the next.
        own = Random(random.random())
        time.sleep(own.uniform(0, 0.4))
        # The record only grows. A collection that walked it would stall the relays and the fakes.
        gc.collect(1)
        gc.freeze()
        fault = Fault(inject.__name__, time.monotonic())
        self.record.faults.append(fault)
        self._report(f"turn {len(self._sent_at)}: {fault.name}")
        with self._noting_surprises():
            # A fault can miss: its run was just ended by another, or has no workflow yet.
            while fault.struck_at is None and time.monotonic() < fault.started_at + PATIENCE:
                inject(self, fault, own)
        fault.ended_at = time.monotonic()

    def _use(self, random):
        while not self._hushed.is_set():
            [app] = random.choices(self.apps, [app.role.share for app in self.apps])
            turns = random.randint(2, 8) * (3 if app.role.summarizes else 1)
            self._converse(app, turns, Random(random.random()))

    def _converse(self, app, turns, random):
        key, role = f"chat-{next(self._chat_numbers)}", app.role
        actor = random.choice(PEOPLE) if role.waits_for == "sign_in" else "owner"
        chat = Chat(key, app.slug, actor, waits_for=role.waits_for, streams_code=role.streams_code)
        session = Session(self, app, chat)
        self.record.chats.append(session.chat)
        self.sessions.add(session)
        readers = [self._start(watcher.follow) for watcher in session.watchers]
        with self._noting_surprises():
            for _ in range(turns):
                session.speak(self.new_turn(session), random)
                # Users do not always wait for the answer.
                if random.random() < 0.8:
                    session.wait_for_answers(session.watchers[:1])
                else:
                    time.sleep(random.uniform(0, 1))
                if session.chat.fate or self._hushed.is_set():
                    break
            session.wait_for_the_end()
        self.sessions.remove(session)
        for watcher, reader in zip(session.watchers, readers, strict=True):
            watcher.stop()
            reader.join()

    def _chat(self, people):
        for person in cycle(people):
            if self._hushed.is_set():
                return
            with self._noting_surprises():
                self._ask(person)

    def _ask(self, person):
        person.say(turn := self.new_turn())
        person.wait_for_answer(turn)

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
            is_explained = isinstance(error, GaveUp | DevstackError)
            self.record.surprises.append(str(error) if is_explained else traceback.format_exc())
            self._report(f"Surprise: {self.record.surprises[-1]}")
            # Or a user whose every request is refused would never rest.
            time.sleep(1)
