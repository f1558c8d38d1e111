"""People who talk to a bot on Slack, Telegram or Teams, through the strict fakes."""

import random
import re

import httpx2

from tests.chaos.clients import GaveUp, wait_for
from tests.chaos.record import TURN, BotChat, ChatCall
from tests.support.chat import CREATE, POST

FAILURE_NOTICE = "Sorry, I could not answer that."


class Person:
    """Has a bot to themselves, and one direct chat with it for the whole campaign."""

    def __init__(self, bot, ports):
        self.bot, self.chat, self._ports = bot, BotChat(bot.kind), ports
        self._notices = 0

    def say(self, turn):
        bot = self.bot
        self._notices = self._count_notices()
        if bot.kind == "telegram":
            bot.queue(bot.update(turn))
        else:
            event = bot.callback(bot.event(turn)) if bot.kind == "slack" else bot.activity(turn)
            wait_for(lambda: self._deliver(event), f"{turn} to be accepted from {bot.kind}", pause=0.3)
        self.chat.accepted[turn] = set()

    def sees_a_preview(self, turn):
        return any(text.endswith("▌") for text in self._about(turn))

    def wait_for_answer(self, turn):
        def has_ended():
            answered = any(text.rstrip().endswith("End.") for text in self._about(turn))
            return answered or self._count_notices() > self._notices

        wait_for(has_ended, f"an answer to {turn} on {self.bot.kind}", pause=0.2)
        if self.bot.kind == "teams":
            # As time would. A stream that was left open would keep every later one from starting.
            self.bot.expire_streams()

    def complete_the_record(self):
        bot, chat = self.bot, self.chat
        chat.shown, chat.violations = bot.visible(), bot.violations
        chat.all_sent = repr([call.arguments for call in bot.calls])
        for call in bot.calls:
            if call.method in (CREATE[bot.kind], POST[bot.kind]):
                for turn in set(re.findall(TURN, repr(call.arguments))):
                    chat.calls.append(ChatCall(turn, call.at, is_preview=call.method == CREATE[bot.kind]))

    def _deliver(self, event):
        self.bot.web_url = f"http://127.0.0.1:{random.choice(self._ports)}"
        try:
            response = self.bot.deliver(event)
        except httpx2.TransportError:
            return False
        if not response.is_success and response.status_code != 503:
            raise GaveUp(f"An event of {self.bot.kind} was answered {response.status_code} {response.text}")
        return response.is_success

    def _about(self, turn):
        return [text for text in self.bot.visible() if text.startswith(f"{turn}/")]

    def _count_notices(self):
        return sum(text.startswith(FAILURE_NOTICE) for text in self.bot.visible())
