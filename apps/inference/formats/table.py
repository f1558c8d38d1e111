from apps.inference.formats.anthropic.format import Anthropic
from apps.inference.formats.chat.format import ChatCompletions, OpenRouter
from apps.inference.formats.responses.format import Responses
from apps.inference.types import Api
from apps.inference.wire_format import WireFormat

WIRE_FORMATS: dict[Api, WireFormat] = {
    "anthropic": Anthropic(),
    "chat_completions": ChatCompletions(),
    "openrouter": OpenRouter(),
    "responses": Responses(),
}
