"""What the runtime and the provider adapters say to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal

Api = Literal["chat_completions", "responses", "openrouter", "anthropic"]
AnswerMode = Literal["no_tools", "tool_choice_none", "flatten"]
FailureReason = Literal[
    "",
    "context_overflow",
    "content_filtered",
    "token_limit",
    "throttled",
    "unavailable",
    "gateway_timeout",
    "key_refused",
    "file_refused",
]


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    api: Api
    base_url: str
    api_key: str = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """As secret as the key. They replace the wire format's headers of the same name."""
    model: str
    parameters: dict[str, Any] = field(default_factory=dict)
    """Extra fields for the request body, such as `temperature`."""
    answer_mode: AnswerMode = "no_tools"
    accepts: list[str] = field(default_factory=list)
    allow_missing_finish_reason: bool = False
    starts_in_reasoning: bool = False
    """Its text must close its reasoning first, which a request for JSON alone would prevent."""
    marks_messages: bool = True
    """For Claude's cache. False only in rebuilding a request that was stored before messages had marks."""
    learned: dict[str, Any] = field(default_factory=dict)
    """What earlier requests have shown about it, as `Learned` events told."""
    idle_timeout: float = 120
    """Seconds that a stream may go without progress. Keep-alives are not progress, but thinking is."""
    total_timeout: float = 600


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ToolRequest:
    id: str
    name: str
    arguments: str
    """As the model wrote them, so possibly not JSON."""


@dataclass(frozen=True, kw_only=True)
class Media:
    """An image or a PDF."""

    attachment_id: str
    name: str
    media_type: str

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


@dataclass(frozen=True, kw_only=True)
class UserMessage:
    text: str
    media: tuple[Media, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AssistantMessage:
    text: str
    tool_requests: tuple[ToolRequest, ...] = ()
    replay: dict[str, Any] = field(default_factory=dict)
    """Private JSON that the provider wants back with this message: reasoning, signatures, phases."""


@dataclass(frozen=True, kw_only=True)
class ToolMessage:
    request_id: str
    name: str
    text: str


PromptMessage = UserMessage | AssistantMessage | ToolMessage


@dataclass(frozen=True, kw_only=True)
class Prompt:
    instructions: str
    messages: tuple[PromptMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    answering: bool = False
    """No tool may be called now. The endpoint's `answer_mode` says how the provider is told."""
    must_call_tool: bool = False
    """The model may not answer in words. It has no effect with no tools, or while `answering`."""
    reply_schema: dict[str, Any] | None = None
    """What the reply must meet. The instructions say so too, as not every request can carry it."""


@dataclass(frozen=True)
class AnswerText:
    """The next piece of the message's content. Never reasoning, commentary or tool arguments."""

    text: str
    is_labelled: bool = False
    """Before the text began, the provider said that its message is the final answer."""


@dataclass(frozen=True)
class CallBegan:
    """The response calls a tool. It is told once, ahead of any later text."""


@dataclass(frozen=True)
class Reasoned:
    """The response has reasoning in a field or block of its own. It is told once, ahead of any later text."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """The provider's own count. A later one replaces an earlier one."""

    input_tokens: int | None
    output_tokens: int | None
    raw: dict[str, Any]


@dataclass(frozen=True)
class Completion:
    """The last event of a request that finished well."""

    message: AssistantMessage


@dataclass(frozen=True)
class Learned:
    """Facts about the endpoint, which the caller stores and gives back as `Endpoint.learned`."""

    facts: dict[str, Any]


ModelEvent = AnswerText | CallBegan | Reasoned | Usage | Learned | Completion


class ProviderError(Exception):
    """A request that did not finish well. `str()` is our own words and safe to log; `detail` is not."""

    def __init__(
        self,
        summary: str,
        *,
        code: Literal["provider_error", "truncated"] = "provider_error",
        retryable: bool,
        retry_after: float | None = None,
        detail: str = "",
        reason: FailureReason = "",
        partial_text: str = "",
        fits_fraction: float | None = None,
        is_final: bool = False,
    ) -> None:
        super().__init__(summary)
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after
        self.detail = detail
        self.reason = reason
        self.partial_text = partial_text
        """At a `token_limit`, the content so far. It has not been validated, so it is as private as `detail`."""
        self.fits_fraction = fits_fraction
        """At a `context_overflow`, the window over the prompt's tokens, if the provider gave both."""
        self.is_final = is_final
        """At a `content_filtered`, that the work itself was stopped, so a prompt with less may not be tried."""
