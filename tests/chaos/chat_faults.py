"""Workers die while a chat platform holds one of their calls."""

from contextlib import suppress

from tests.chaos.clients import PATIENCE, GaveUp, wait_for
from tests.chaos.cluster import wait_ready
from tests.chaos.model import Mishap, Pause
from tests.chaos.traps import strike
from tests.support.chat_server import Hold
from tests.support.provider import Cut

# Telegram has neither for a preview: the next attempt overwrites a draft, and the answer replaces it.
REMOVALS = {"slack": "chat.delete", "teams": "delete", "telegram": "sendMessageDraft"}
EDITS = {"slack": "chat.update", "teams": "edit", "telegram": "sendMessage"}
# Under the provider's idle timeout, and that of a call to a platform.
WAIT_SECONDS = 8


def kill_in_removal(campaign, fault, random):
    """The provider cuts an answer whose preview is on screen."""
    _kill_during(REMOVALS, [Cut()], campaign, fault, random)


def kill_in_edit(campaign, fault, random):
    """A preview is being turned into its answer."""
    _kill_during(EDITS, [], campaign, fault, random)


def _kill_during(methods, then, campaign, fault, random):
    """Both workers, as either may be making a call. The platform has acted on it, or has not."""
    campaign.let_turns_finish()
    turns = {person: campaign.new_turn() for person in campaign.victims}
    pause = Pause(PATIENCE)
    holds = {person: Hold(applied=random.random() < 0.5) for person in turns}
    mishaps = [Mishap([pause, *then], {turn}) for turn in turns.values()]
    campaign.model.mishaps[:0] = mishaps
    try:
        for person, turn in turns.items():
            person.say(turn)
        _wait_for_all(lambda person: person.sees_a_preview(turns[person]), turns)
        for person, hold in holds.items():
            if person.bot.kind == "teams" and methods is EDITS:
                # Only the message of an expired stream is edited.
                person.bot.expire_streams()
            person.bot.on(methods[person.bot.kind], hold)
        pause.open()
        _wait_for_all(lambda hold: hold.reached.is_set(), holds.values())
        fault.caught = {turns[person]: person.bot.kind for person in turns if holds[person].reached.is_set()}
        strike(fault)
        for worker in campaign.cluster.workers:
            worker.kill()
        for worker in [worker.launch() for worker in campaign.cluster.workers]:
            wait_ready(worker)
    finally:
        pause.open()
        for mishap in mishaps:
            campaign.model.withdraw(mishap)
        for hold in holds.values():
            hold.opened.set()
    for person, turn in turns.items():
        person.wait_for_answer(turn)
    campaign.let_turns_finish()


def _wait_for_all(condition, things):
    """One that is late misses the kill."""
    with suppress(GaveUp):
        wait_for(lambda: all(map(condition, things)), "", seconds=WAIT_SECONDS, pause=0.05)
