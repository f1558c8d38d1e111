"""Plain functions as an MCP server that only Formation may call. It needs the extra `tools`."""

import hmac
import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, NoReturn, TypeVar, overload

from anyio import to_thread
from mcp.server.mcpserver import Context, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, ContentBlock, ResourceLink, TextContent, ToolAnnotations
from pydantic_core import to_json, to_jsonable_python
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .link import Id, as_id

__all__ = ["Actor", "Card", "Result", "Source", "ToolError", "Tools"]

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Actor:
    """The user for whom a tool is called. Formation says who that is, and the model has no say."""

    id: str
    _: KW_ONLY
    install_id: str = ""
    conversation_key: str = ""
    context: Mapping[str, Any] = field(default_factory=dict)
    idempotency_key: str = ""
    """The same on every repeat of this call."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *args: object) -> NoReturn:
        raise TypeError(
            "Annotate the parameter as plain `Actor`. Inside another type, the model would write it."
        )


@dataclass(frozen=True)
class Source:
    url: str
    title: str


@dataclass(frozen=True)
class Card:
    """A page draws `data` with its renderer for `type`. Everywhere else, `text` is shown."""

    type: str
    text: str
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    """`content` is for the model alone: text, or anything else as JSON. The reader sees the rest."""

    content: object
    _: KW_ONLY
    sources: Sequence[Source] = ()
    card: Card | None = None


class Tools:
    """An ASGI app that answers at any path, and needs no lifespan.

    `token` is the bearer token in the tool source's `headers`. `install_id` names the connection, or several,
    whose actor ids are the app's own.
    """

    def __init__(self, *, token: str, install_id: Id | Collection[Id], name: str = "Tools") -> None:
        given = [install_id] if isinstance(install_id, Id) else install_id
        self._install_ids = {as_id(each).strip().lower() for each in given}
        if not token or not token.strip():
            raise ValueError("Tools needs a value for token.")
        if not self._install_ids or "" in self._install_ids:
            raise ValueError("Tools needs a value for install_id.")
        self._token = token.strip().encode()
        self._server = MCPServer(name, log_level=None, subscriptions=False)

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self, /, *, title: str | None = None, read_only: bool = False, idempotent: bool = False
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        title: str | None = None,
        read_only: bool = False,
        idempotent: bool = False,
    ) -> F | Callable[[F], F]:
        """Offers a function to the model, by its name, docstring and annotations. The function stays as it is."""

        def add(function: F) -> F:
            hints = ToolAnnotations(read_only_hint=read_only, idempotent_hint=idempotent)
            self._server.add_tool(
                self._adapted(function), title=title, annotations=hints, structured_output=False
            )
            return function

        return add(function) if function else add

    def beside(self, app: Callable[..., Any], path: str = "/mcp") -> ASGIApp:
        """An ASGI app that has the tools at `path`, and `app` everywhere else."""

        async def both(scope: Scope, receive: Receive, send: Send) -> None:
            asked = scope.get("path", "").removeprefix(scope.get("root_path", ""))
            is_ours = scope["type"] == "http" and asked.strip("/") == path.strip("/")
            await (self if is_ours else app)(scope, receive, send)

        return both

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode("latin-1"), self._token):
            refusal = PlainTextResponse("Send the tools' token.", 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)
            return
        # A manager for each request, as Django has no lifespan to run one in, and Starlette gives a route none.
        self._server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            # That check admits only localhost. The token guards the tools under any host name.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        manager = self._server.session_manager
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    def _adapted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def call(**arguments: Any) -> CallToolResult:
            if not inspect.iscoroutinefunction(function):
                return await to_thread.run_sync(_call_blocking, function, arguments)
            try:
                return _result(await function(**arguments))
            finally:
                if _has_django():
                    from asgiref.sync import sync_to_async

                    await sync_to_async(_close_old_connections)()

        parameters = []
        for parameter in inspect.signature(function, eval_str=True).parameters.values():
            # A bare `user` would be the model's to write.
            if parameter.annotation is parameter.empty:
                raise TypeError(
                    f"Annotate `{parameter.name}` of {function.__name__}: as `Actor` if it is the user, "
                    "or else with the type that the model should write."
                )
            if parameter.annotation is Actor:
                parameter = parameter.replace(annotation=Annotated[Actor, Resolve(self._actor)])
            parameters.append(parameter)
        call.__name__, call.__doc__ = function.__name__, inspect.getdoc(function)
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return call

    async def _actor(self, context: Context) -> Actor:
        meta: Mapping[str, Any] = context.request_context.meta or {}
        actor_id = meta.get("formation/actor_id")
        # On the agent's other connections, such as Slack, the same id is someone else.
        is_own_chat = meta.get("formation/connector_id") in self._install_ids
        # The playground can use the app's own connection, but an operator is none of the app's users.
        if not is_own_chat or not actor_id or actor_id.startswith("formation-operator:"):
            raise ToolError("This tool is available only in the app's own chat.")
        return Actor(
            actor_id,
            install_id=meta["formation/connector_id"],
            conversation_key=meta.get("formation/conversation_key", ""),
            context=meta.get("formation/context") or {},
            idempotency_key=meta.get("formation/idempotency_key", ""),
        )


def _call_blocking(function: Callable[..., Any], arguments: dict[str, Any]) -> CallToolResult:
    _close_old_connections()
    try:
        return _result(function(**arguments))
    finally:
        _close_old_connections()


def _has_django() -> bool:
    return "django.db" in sys.modules and sys.modules["django.conf"].settings.configured


def _close_old_connections() -> None:
    """As Django does around a view. Otherwise a thread would keep a broken connection for good."""
    if _has_django():
        sys.modules["django.db"].close_old_connections()


def _result(value: object) -> CallToolResult:
    if isinstance(value, CallToolResult):
        return value
    result = value if isinstance(value, Result) else Result(value)
    blocks: list[ContentBlock] = []
    if (content := result.content) is not None:
        text = content if isinstance(content, str) else to_json(content, fallback=str).decode()
        blocks.append(TextContent(text=text))
    blocks += [ResourceLink(uri=each.url, name=each.title, title=each.title) for each in result.sources]
    meta = {"formation/card": to_jsonable_python(result.card, fallback=str)} if result.card else None
    return CallToolResult(content=blocks, _meta=meta)
