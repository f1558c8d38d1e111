"""What the Add model page fills in for each provider in docs/models.md."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from django.conf import settings

from apps.agents.models import LanguageModel

Api = LanguageModel.Api
_KEEPS_TOOLS = LanguageModel.AnswerMode.TOOL_CHOICE_NONE


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Each field but `advice` is a field of the form."""

    # A part that the operator must replace has a space, so that no key is ever sent to the example.
    base_url: str
    advice: str
    api: str = Api.CHAT_COMPLETIONS
    answer_mode: str = LanguageModel.AnswerMode.NO_TOOLS
    allow_missing_finish_reason: bool = False


PRESETS = {
    "OpenAI": Preset(
        base_url="https://api.openai.com/v1",
        api=Api.RESPONSES,
        answer_mode=_KEEPS_TOOLS,
        advice="Keep the Responses API: on Chat Completions, recent models refuse tools with reasoning.",
    ),
    "OpenRouter": Preset(
        base_url="https://openrouter.ai/api/v1",
        api=Api.OPENROUTER,
        answer_mode=_KEEPS_TOOLS,
        advice='A model is named as maker/model. The parameters {"provider": {"require_parameters": true}} '
        "avoid upstreams that ignore a parameter.",
    ),
    "Azure OpenAI": Preset(
        base_url="https://YOUR RESOURCE.openai.azure.com/openai/v1",
        api=Api.RESPONSES,
        answer_mode=_KEEPS_TOOLS,
        advice="Put your resource's name in the base URL, and your deployment's name as the model. "
        "Azure's asynchronous filter can object after text has streamed, which fails the run.",
    ),
    "Anthropic": Preset(
        base_url="https://api.anthropic.com/v1",
        api=Api.ANTHROPIC,
        answer_mode=_KEEPS_TOOLS,
        advice='Prompt caching is on. For thinking, set the parameters to {"thinking": {"type": "adaptive"}}.',
    ),
    "Gemini": Preset(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        advice="Use a key from Google AI Studio.",
    ),
    "xAI": Preset(
        base_url="https://api.x.ai/v1",
        api=Api.RESPONSES,
        advice="Keep the Responses API, which carries the model's reasoning from one tool call to the next.",
    ),
    "DeepSeek": Preset(
        base_url="https://api.deepseek.com/v1",
        advice="Its reasoning stays private, with no further setting.",
    ),
    "Groq": Preset(
        base_url="https://api.groq.com/openai/v1",
        advice='For a model that writes think tags, set the parameters to {"reasoning_format": "parsed"}. '
        "Keep the history budget below your plan's tokens per minute, as Groq refuses a larger request.",
    ),
    "Mistral": Preset(
        base_url="https://api.mistral.ai/v1",
        advice="Keep the answer mode that leaves the tools out.",
    ),
    "Snowflake Cortex": Preset(
        base_url="https://YOUR ACCOUNT.snowflakecomputing.com/api/v2/cortex/v1",
        allow_missing_finish_reason=True,
        advice="Put your account's identifier in the base URL. "
        "Most of its responses have no finish reason, so a cut answer can pass as whole.",
    ),
    "Ollama": Preset(
        base_url="http://localhost:11434/v1",
        advice="It needs no key. Prompts are kept inside its window, which is 4,096 tokens on most machines. "
        "Start it with a larger OLLAMA_CONTEXT_LENGTH for a longer memory.",
    ),
    "vLLM": Preset(
        base_url="http://localhost:8000/v1",
        advice="Start it with a --reasoning-parser, and for tools with --enable-auto-tool-choice and a "
        "--tool-call-parser. Check the port: Formation's default is the same.",
    ),
    "llama.cpp": Preset(
        base_url="http://localhost:8080/v1",
        advice="Keep the default --reasoning-format, which separates reasoning from content.",
    ),
    "transformers serve": Preset(
        base_url="http://localhost:8000/v1",
        advice="Keep Chat Completions: its Responses API reports a truncated answer as completed. "
        "Check the port: Formation's default is the same.",
    ),
}


def presets_for_page() -> dict[str, dict[str, Any]]:
    """The one with no name is "Another provider", which undoes the others."""
    presets = {"": Preset(base_url="", advice=""), **PRESETS}
    return {name: asdict(_outside_the_container(preset)) for name, preset in presets.items()}


def _outside_the_container(preset: Preset) -> Preset:
    """In a container, localhost is the container itself."""
    host = settings.FORMATION_CONTAINER_HOST
    if not host or "//localhost:" not in preset.base_url:
        return preset
    advice = f"{preset.advice} Formation is in a container: on Linux, the server must listen on more than 127.0.0.1."
    return replace(preset, base_url=preset.base_url.replace("localhost", host), advice=advice)
