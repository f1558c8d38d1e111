"""Why a request failed, in each provider's way of saying it."""

import json
from dataclasses import replace

import pytest

from apps.inference import failures
from apps.inference.types import UserMessage
from tests.inference.asking import QUESTION, WITH_TOOLS, after_tools, ask
from tests.support.provider import Call, Finish, HttpError, Reasoning


def saying(message, **fields):
    return {"error": {"message": message, **fields}}


def judged(status, body):
    """The same error as a status, and inside a 200."""
    inner = body.get("error", body) if isinstance(body, dict) else body
    nested = {"code": status, "metadata": {"raw": json.dumps(body)}, "message": "Provider returned error"}
    errors = [failures.http_error(status, json.dumps(body), retry_after=""), failures.reported(nested)]
    return errors if status in (401, 402, 403, 404, 413, 429, 503) else [*errors, failures.reported(inner)]


OVERFLOWS = [
    ("maximum context length is 1000 tokens. However, your messages resulted in 4000 tokens.", 0.25),
    ("maximum context length is 1000 tokens. However, you requested 4000 tokens (3000 in the messages", 0.25),
    ("maximum context length is 1000 tokens. However, you requested about 4000 tokens", 0.25),
    ("maximum context length is 1000 tokens. However, your request has 4000 input tokens.", 0.25),
    ("You passed 4000 input tokens and requested 0 output tokens. The context length is only 1000", 0.25),
    ("The decoder prompt (length 4000) is longer than the maximum model length of 1000.", 0.25),
    ("The input (4000 tokens) is longer than the model's context length (1000 tokens).", 0.25),
    ("request (4000 tokens) exceeds the available context size (1000 tokens), try increasing it", 0.25),
    ("Requested tokens (4000) exceed context window of 1000", 0.25),
    ("prompt is too long: 4000 tokens > 1000 maximum", 0.25),
    ("The input token count (4000) exceeds the maximum number of tokens allowed (1000).", 0.25),
    ("Prompt contains 4000 tokens, too large for model with 1000 maximum context length", 0.25),
    ("This model's maximum prompt length is 1000 but the request contains 4000 tokens.", 0.25),
    ("Please reduce the length of the messages. Current length is 4000 while limit is 1000", 0.25),
    ("input length and `max_tokens` exceed context limit: 900 + 200 > 1000", None),
    ("maximum context length is 1000 tokens and your request has 900 input tokens", None),
    ("prompt too long; exceeded max context length by 3000 tokens", None),
    ("Your input exceeds the context window of this model.", None),
    ("Input is too long for requested model.", None),
    ("Range of input length should be [1, 1000]", None),
    ("Your request exceeded model token limit: 1000 (requested: 4000)", None),
    ("invalid params, context window exceeds limit", None),
    ("The number of tokens to keep from the initial prompt is greater than the context length", None),
    ("Input length 4000 exceeds the maximum allowed input length of 1000 tokens.", None),
    ("prompt token count of 4000 exceeds the limit of 1000", None),
]


@pytest.mark.parametrize(("message", "fraction"), OVERFLOWS)
def test_an_overflow_is_known_by_its_words(message, fraction):
    for error in judged(400, saying(message)):
        assert (error.reason, error.fits_fraction, error.retryable) == ("context_overflow", fraction, False)


def test_llama_cpp_gives_its_counts_as_fields():
    body = saying("", type="exceed_context_size_error", n_prompt_tokens=4000, n_ctx=1000)
    assert {error.fits_fraction for error in judged(400, body)} == {0.25}


SPEND_LIMIT = {"error_code": "enforced_spend_limit_reached"}
PER_MINUTE = "Rate limit reached on tokens per minute (TPM). Please reduce the length of the messages."


@pytest.mark.parametrize(("status", "unit"), [(413, "minute"), (429, "min")])
def test_a_request_that_is_larger_than_a_minutes_allowance_is_an_overflow(status, unit):
    message = (
        f"Request too large for m in organization o on tokens per {unit} (TPM): Limit 1000, Requested 4000."
    )
    for error in judged(status, saying(message, code="rate_limit_exceeded")):
        assert (error.reason, error.fits_fraction, error.retryable) == ("context_overflow", 0.25, False)


@pytest.mark.parametrize(
    ("status", "body", "reason", "retryable"),
    [
        (413, "<h1>Request Entity Too Large</h1>", "context_overflow", False),
        (422, {"detail": [{"msg": "Input is too long."}]}, "context_overflow", False),
        (400, [saying("The input token count exceeds the maximum allowed.")], "context_overflow", False),
        (500, saying("Context size has been exceeded."), "context_overflow", False),
        (413, saying(PER_MINUTE, code="rate_limit_exceeded"), "throttled", False),
        (429, saying(PER_MINUTE), "throttled", True),
        (529, saying("Overloaded", type="overloaded_error"), "throttled", True),
        (503, saying("The model is overloaded."), "throttled", True),
        (503, "<h1>Service Unavailable</h1>", "unavailable", True),
        (500, saying("Sorry.", type="server_error"), "unavailable", True),
        (429, saying("Check your plan.", code="insufficient_quota"), "key_refused", False),
        (400, saying("Your credit balance is too low."), "key_refused", False),
        (400, {"code": "invalid-argument", "error": "Incorrect API key provided."}, "key_refused", False),
        (401, {"detail": "Unauthorized"}, "key_refused", False),
        (403, saying("No access to this model."), "key_refused", False),
        (400, saying("You have reached your specified API usage limits."), "key_refused", False),
        (400, saying("You have reached your specified workspace API usage limits."), "key_refused", False),
        (429, saying("", type="rate_limit_error", details=SPEND_LIMIT), "key_refused", False),
        (400, saying("", code="billing_hard_limit_reached"), "key_refused", False),
        (402, saying("", metadata={"limit_source": "openrouter_credits"}), "key_refused", False),
        (402, saying("", metadata={"limit_source": "openrouter_in_flight_budget"}), "throttled", True),
        (400, saying("", code="model_not_supported", type="invalid_request_error"), "unavailable", False),
        (400, saying("", code="model_decommissioned"), "unavailable", False),
        (400, saying("The requested model 'm' does not exist."), "unavailable", False),
        (400, saying("maker/m is not a valid model ID"), "unavailable", False),
        (400, {"message": "This model version has reached the end of its life."}, "unavailable", False),
        (404, saying("model: m", type="not_found_error"), "unavailable", False),
        (503, saying("Model m not found"), "unavailable", True),
        (
            400,
            saying("Web search is not supported with this model.", type="invalid_request_error"),
            "",
            False,
        ),
        (400, saying("", param="retention_policy", type="invalid_request_error"), "", False),
        (403, "<!DOCTYPE html><title>Blocked</title>See our rate limits.", "content_filtered", False),
        (403, saying("The key may not send <html>."), "key_refused", False),
        (403, saying("", code="misalignment_policy_violation"), "content_filtered", False),
        (400, saying("", code="misalignment_policy_violation"), "content_filtered", False),
        (400, saying("", code="bio_policy"), "content_filtered", False),
        (400, saying("", code="cyber_policy"), "content_filtered", False),
        (400, saying("", code="image_content_policy_violation"), "content_filtered", False),
        (400, saying("", code="content_filter"), "content_filtered", False),
        (400, saying("", innererror={"code": "ResponsibleAIPolicyViolation"}), "content_filtered", False),
        (400, saying("Your prompt was flagged.", code="invalid_prompt"), "content_filtered", False),
        (400, saying("Output blocked by content filtering policy"), "content_filtered", False),
        (403, saying("It requires moderation. Your input was flagged."), "content_filtered", False),
        (403, {"error": "Content violates usage guidelines."}, "content_filtered", False),
        (400, saying("", code="tool_use_failed", type="invalid_request_error"), "", True),
        (400, saying("", code="tool_use_failed", failed_generation="The prompt is too long."), "", True),
        (400, saying("Invalid schema for 'get_rate_limits'.", type="invalid_request_error"), "", False),
        (422, {"detail": [{"type": "invalid_request_error", "input": "I am overloaded"}]}, "", False),
    ],
)
def test_an_error_has_one_reason_however_it_arrives(status, body, reason, retryable):
    assert {(error.reason, error.retryable) for error in judged(status, body)} == {(reason, retryable)}


@pytest.mark.parametrize("finish", ["content_filter: recitation", "guardrail_intervened", "safety"])
def test_a_filter_has_many_finish_reasons(finish):
    assert failures.stopped_early(finish).reason == "content_filtered"


async def test_a_token_limit_keeps_the_text_so_far(provider, api, stream):
    provider.script(Reasoning("private"), "At ", "s", Finish("length"))
    error = (await ask(provider, api, stream=stream)).error
    assert (error.code, error.reason, error.partial_text) == ("truncated", "token_limit", "At s")


async def test_a_filtered_answer_keeps_no_text(provider, api, stream):
    provider.script("At s", Finish("content_filter"))
    error = (await ask(provider, api, stream=stream)).error
    assert (error.reason, error.partial_text) == ("content_filtered", "")


async def test_a_prompt_past_the_window_overflows(provider, api):
    provider.context_window = 1000
    error = (await ask(provider, api, replace(QUESTION, messages=(UserMessage(text="潮" * 4000),)))).error
    assert error.reason == "context_overflow"
    assert error.fits_fraction == (None if api == "responses" else pytest.approx(0.25, abs=0.01))


async def test_a_filtered_prompt_is_not_blamed_on_the_answer_mode(provider, api):
    provider.filtered_word = "06:12"
    provider.script(Call("tides"))
    turn = (await ask(provider, api, WITH_TOOLS)).turn
    error = (await ask(provider, api, after_tools(turn, answering=True))).error
    assert error.reason == "content_filtered"
    assert "answer_mode" not in str(error)


async def test_a_bad_call_refused_with_a_400_is_retried(provider, stream):
    provider.script(HttpError(400, "Tool call validation failed.", code="tool_use_failed"))
    assert (await ask(provider, prompt=WITH_TOOLS, stream=stream)).error.retryable
