"""What the scanner reports: the parts of a text that are not, or may not be, its answer."""

from enum import Enum, auto
from typing import NamedTuple


class Detected(Enum):
    PREAMBLE = auto()
    """Reasoning, or the start of a wrapper, before the answer has begun."""
    SPAN = auto()
    UNCLOSED = auto()
    """An opening tag, and all that follows it."""
    UNOPENED = auto()
    """A closing tag, which makes reasoning of all that came before."""
    PRIVATE_CHANNEL = auto()
    CALL = auto()
    HALF_WRITTEN = auto()
    """What may have been about to become a marker or a call, when the text was cut short."""
    DOUBTFUL_CODE = auto()
    """Inline code, unless a stray backtick has paired with one inside reasoning."""


class Detection(NamedTuple):
    kind: Detected
    start: int
    end: int
    tag: str = ""
    may_be_mention: bool = False
