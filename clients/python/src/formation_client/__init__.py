"""Send messages to a Formation server and follow its conversations."""

from .blocking import BlockingFormation
from .client import ConversationPage, Formation
from .conversation import ClientTool, Conversation, PostedMessage, value_of
from .errors import FormationError
from .feed import Snapshot
from .lifecycle import Cancelled, ExpectedError, Outcome, Scope, Stream, Success, UnexpectedFailure
from .signing import Webhook, sign, verify_webhook
from .state import (
    Answer,
    ClientToolInput,
    ConfirmationInput,
    DataPart,
    Event,
    FilePart,
    Input,
    Message,
    OutOfStep,
    Run,
    SignInInput,
    SourcePart,
    State,
    card_of,
    files_of,
    is_finished,
    reduce,
    sources_of,
    text_of,
)

__all__ = [
    "Answer",
    "BlockingFormation",
    "Cancelled",
    "ClientTool",
    "ClientToolInput",
    "ConfirmationInput",
    "Conversation",
    "ConversationPage",
    "DataPart",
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
    "SignInInput",
    "Snapshot",
    "SourcePart",
    "State",
    "Stream",
    "Success",
    "UnexpectedFailure",
    "Webhook",
    "card_of",
    "files_of",
    "is_finished",
    "reduce",
    "sign",
    "sources_of",
    "text_of",
    "value_of",
    "verify_webhook",
]
