"""What a run does next. It follows from the ledger, and is recorded there before it is done."""

from apps.conversations.fence import Fence
from apps.conversations.locking import wake_readers_later
from apps.runtime.temporal.workflows import Next
from apps.runtime.tools.ledger import Reservation, reserve_calls
from apps.runtime.turn.attempts import ModelRequest, begin_attempt
from apps.runtime.turn.loading import LoadedRun, owned_run
from apps.runtime.turn.opening import Preparation, Prepared, open_turn

Move = Preparation | list[Reservation] | ModelRequest | Next


def go_on(fence: Fence, prepared: Prepared | None = None) -> Move:
    with owned_run(fence) as run:
        return next_move(run, prepared)


def next_move(run: LoadedRun, prepared: Prepared | None = None) -> Move:
    move: Move
    if hasattr(run, "turn"):
        move = (
            reserve_calls(run)
            or (run.turn.tools_are_outdated and open_turn(run, prepared))
            or begin_attempt(run)
        )
    else:
        move = open_turn(run, prepared) or begin_attempt(run, is_first=True)
    # Any other move shows a reader nothing that cannot wait for the next words, or the next poll.
    if isinstance(move, Next):
        wake_readers_later(run.conversation)
    return move
