from apps.inference.formats.chat.format import ChatCompletions, OpenRouter
from apps.inference.formats.responses.format import Responses
from apps.inference.types import Api
from apps.inference.wire_format import WireFormat

WIRE_FORMATS: dict[Api, WireFormat] = {
    "chat_completions": ChatCompletions(),
    "openrouter": OpenRouter(),
    "responses": Responses(),
}
