"""Send messages to a Formation server and follow its conversations."""

from .blocking import BlockingFormation
from .client import ConversationPage, Formation
from .conversation import Conversation, PostedMessage, value_of
from .errors import FormationError
from .feed import Snapshot
from .lifecycle import Cancelled, ExpectedError, Outcome, Scope, Stream, Success, UnexpectedFailure
from .signing import Webhook, sign, verify_webhook
from .state import (
    Answer,
    Event,
    FilePart,
    Input,
    Message,
    OutOfStep,
    Run,
    State,
    files_of,
    is_finished,
    reduce,
    text_of,
)

__all__ = [
    "Answer",
    "BlockingFormation",
    "Cancelled",
    "Conversation",
    "ConversationPage",
    "Event",
    "ExpectedError",
    "FilePart",
    "Formation",
    "FormationError",
    "Input",
    "Message",
    "OutOfStep",
    "Outcome",
    "PostedMessage",
    "Run",
    "Scope",
    "Snapshot",
    "State",
    "Stream",
    "Success",
    "UnexpectedFailure",
    "Webhook",
    "files_of",
    "is_finished",
    "reduce",
    "sign",
    "text_of",
    "value_of",
    "verify_webhook",
]
