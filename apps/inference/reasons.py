"""Recognises why a provider failed a request. Few have a code for it, so most are known by their words."""

import json
import re
from collections.abc import Iterator
from typing import Any

from apps.inference import limits
from apps.inference.types import FailureReason

# An error's other fields may quote the prompt or the answer, which must not decide anything.
_OWN_FIELDS = frozenset(
    {"error", "innererror", "metadata", "raw", "detail", "details"}
    | {"message", "msg", "code", "type", "error_type", "param", "loc", "error_code", "limit_source"}
)
_LLAMA_CPP_COUNTS = ("n_ctx", "n_prompt_tokens")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE)


_EMPTY_ACCOUNT = _any_of(
    r"insufficient[_ ](quota|balance|credits)|payment_required|billing_error",
    r"credit balance is too low|used all available credits",
    r"reached your (specified )?(workspace )?API usage limits",
    r"^(\w*spend_limit_(reached|exceeded)|billing_(hard_limit_reached|not_active))$",
)
# OpenRouter holds credit back for each request in flight, and frees it as they end.
_CREDIT_IN_FLIGHT = _any_of(r"^openrouter_in_flight_budget$")
_WEB_PAGE = _any_of(r"^\s*<(!doctype html|html|head|body|title|h1)\b")
_NO_SUCH_MODEL = _any_of(
    r"^(model_(not_(found|supported|available)|decommissioned|deprecated|retired)|invalid_model|unknown_model)$",
    r"\bmodel (\S+ )?(does not exist|not (exist|found)|is no longer (available|supported))",
    r"\bmodel (\S+ )?has been (decommissioned|deprecated|retired|removed)",
    r"not a valid model id|model identifier is invalid|reached the end of its life",  # OpenRouter, Bedrock
)
_POLICY_STOP = _any_of(r"^misalignment_policy_violation$")
# A code must be a whole field, since a message may name a tool such as get_rate_limits.
_THROTTLED = _any_of(
    r"^(rate_?limit_?(exceeded|reached|error)|overloaded_error|provider_overloaded|too_many_requests)$",
    r"\brate[ -]limit|tokens per (min|hour|day)|\boverloaded\b|\bthrottl(ed|ing|ingException)\b",
)
# OpenAI and Groq report it as a rate limit, but no wait would make this request pass.
_OVER_A_MINUTES_TOKENS = _any_of(r"request too large.{0,300}tokens per min")
_BAD_KEY = _any_of(r"invalid_api_key|authentication_error|incorrect api key|api key (not valid|expired)")
_DOWN = _any_of(r"^(server|server_error|api_error|provider_unavailable|timeout|timeout_error)$")
_OVERFLOW = _any_of(
    r"context_length_exceeded|string_above_max_length|maximum context length",  # OpenAI, vLLM, Mistral
    r"exceed(s|ed)?[_ ][\w' ]{0,25}context[_ ](size|window|length|limit)|context size has been exceeded",
    r"prompt is longer than the context length",  # Ollama
    r"(prompt|input)( is)? too long|request_too_large",  # Anthropic, Bedrock, Ollama
    r"(longer|larger) than the (max(imum)?|model's) (model|context) (length|size)",  # vLLM, SGLang
    r"context length is only|max_tokens must be at least 1, got -",  # vLLM
    r"input token count.{0,20} exceeds the maximum",  # Gemini
    r"reduce the length of the messages",  # Groq, Cerebras
    r"maximum prompt length|too_many_prompt_tokens|prompt exceeds max length",  # xAI, Perplexity, Z.ai
    r"`inputs` tokens \+ `max_new_tokens` must be",  # Text Generation Inference
    r"range of input length should be|exceeded model token limit",  # Alibaba, Moonshot
    r"context window exceeds limit|greater than the context length",  # MiniMax, LM Studio
    r"exceeds (the )?maximum allowed input length|prompt token count of \d+ exceeds",  # OpenRouter, GitHub
)
_FILTERED = _any_of(
    r"^(content_filter|refusal|moderation_blocked)$|ResponsibleAIPolicyViolation",
    r"^(\w*policy_violation|(bio|cyber)_policy)$",  # OpenAI
    r"content (management|filtering) policy",  # Azure, Anthropic
    r"(prompt|input|content) was flagged|limited access to this content",  # OpenAI, OpenRouter
    r"content violates (usage|safety) guidelines",  # xAI
    r"prohibited_content|blocked by (a )?(guardrail|content filter)",  # Gemini, Bedrock, Mistral
    r"content exists risk|data_inspection_failed",  # DeepSeek, Alibaba
)
_FILE = _any_of(r"image|\bpdf\b|multi-?modal|\bvision\b")
_WINDOW_TOKENS = _any_of(
    r"(?:(?:context|prompt|model) (?:length|size|window)|limit|allowed|n_ctx) (?:is only |is |of |\()?(\d{1,12})",
    r"(\d{1,12}) maximum|\d > (\d{1,12})",
)
_PROMPT_TOKENS = _any_of(
    r"(?:requested(?: about| tokens)?|resulted in|request has|contains|passed|too long:|token count"
    r"|current length is|n_prompt_tokens|request|input|prompt) \(?(?:length )?(\d{1,12})"
)


def own_words(error: Any) -> str:
    """The codes and messages of an error, one on each line, however gateways have wrapped it."""
    try:
        return "\n".join(_own_words(error))[: limits.ERROR_BODY_BYTES]
    except RecursionError:
        return ""


def _own_words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        try:
            yield from _own_words(json.loads(value))
        except ValueError:
            yield value
    elif isinstance(value, list):
        for item in value:
            yield from _own_words(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in _LLAMA_CPP_COUNTS:
                yield f"{name} {item}"
            elif name.lower() in _OWN_FIELDS:
                yield from _own_words(item)


def is_empty_account(words: str) -> bool:
    return bool(_EMPTY_ACCOUNT.search(words))


def is_firewall(status: int | None, words: str) -> bool:
    """An API refuses a key in JSON. A page comes from what stands before it, and judges a request by its text."""
    return status in (403, 406) and bool(_WEB_PAGE.search(words))


def is_missing_model(status: int | None, words: str) -> bool:
    return status in (404, 410) or bool(_NO_SUCH_MODEL.search(words))


def stops_the_work(words: str) -> bool:
    """The provider objects to what the model is doing, so no other prompt may carry that on."""
    return bool(_POLICY_STOP.search(words))


def mentions_a_file(words: str) -> bool:
    return bool(_FILE.search(words))


def reason_for(status: int | None, words: str) -> FailureReason:
    """`status` is the response's own, or the one that an error inside a 200 gives as its code."""
    if is_firewall(status, words) or stops_the_work(words):
        return "content_filtered"
    if _CREDIT_IN_FLIGHT.search(words):
        return "throttled"
    if status == 402 or is_empty_account(words):
        return "key_refused"
    if _OVER_A_MINUTES_TOKENS.search(words):
        return "context_overflow"
    # Other rate limits may be worded much like an overflow, and Groq sends some as a 413.
    if status in (429, 529) or _THROTTLED.search(words):
        return "throttled"
    if status == 413 or _OVERFLOW.search(words):
        return "context_overflow"
    if _FILTERED.search(words):
        return "content_filtered"
    if status in (401, 403) or _BAD_KEY.search(words):
        return "key_refused"
    if is_missing_model(status, words):
        return "unavailable"
    down = _DOWN.search(words) if status is None else status == 408 or status >= 500
    return "unavailable" if down else ""


def fits_fraction(words: str) -> float | None:
    window, prompt = _count(_WINDOW_TOKENS, words), _count(_PROMPT_TOKENS, words)
    return window / prompt if 0 < window < prompt else None


def _count(pattern: re.Pattern[str], words: str) -> int:
    match = pattern.search(words)
    return int(match[match.lastindex or 0]) if match else 0
