"""The mode of a request: what the model may do in it, and what readers see of it. Recipes store these values."""

from enum import StrEnum, auto


class Mode(StrEnum):
    WORK = auto()
    """Tools may be called. Only a message that the provider labels as the answer streams."""
    FORCED_WORK = auto()
    """The same, and the model must call a tool."""
    OPEN_WORK = auto()
    """Tools may be called, and all text streams, though it may prove to be a remark."""
    ANSWER = auto()
    """No tool may be called, and all text streams."""
    RETOLD_ANSWER = auto()
    """The same, for a model that must not even see tools: its calls are told as text."""

    # Where the turn or the model does not stream, so `begin_answer` is not offered.
    WHOLE_WORK = auto()
    WHOLE_ANSWER = auto()
    WHOLE_RETOLD_ANSWER = auto()

    # After a refused reply. Nothing streams, and the tools are listed as before.
    SECOND_WORK = auto()
    SECOND_ANSWER = auto()

    @property
    def may_call(self) -> bool:
        return self in (Mode.WORK, Mode.FORCED_WORK, Mode.OPEN_WORK, Mode.WHOLE_WORK, Mode.SECOND_WORK)

    @property
    def is_retold(self) -> bool:
        return self in (Mode.RETOLD_ANSWER, Mode.WHOLE_RETOLD_ANSWER)

    @property
    def lists_handoff(self) -> bool:
        """If the turn has it."""
        return self not in (Mode.WHOLE_WORK, Mode.WHOLE_ANSWER)

    @property
    def is_public(self) -> bool:
        return self in (Mode.OPEN_WORK, Mode.ANSWER, Mode.RETOLD_ANSWER)

    @property
    def awaits_label(self) -> bool:
        return self in (Mode.WORK, Mode.FORCED_WORK)
