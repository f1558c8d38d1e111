"""A real MCP server on loopback, whose tools do what a test says.

tools.behave("lookup", lambda query: "42 in stock")     # may block on a Gate, or raise
tools.calls                                             # Called(name, arguments, meta, headers)
tools.define("odd", inputSchema={})                     # listed as given, valid or not
tools.rewrite = lambda message, result: result          # any result, valid or not
tools.listing_gate = Gate()                             # listings hang until it opens
ToolServer(sessions=True)                               # speaks MCP as it was before 2026, with sessions
tools.sessions.clear()                                  # forgets them, as in a restart
"""

import threading
from dataclasses import dataclass

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from starlette.datastructures import Headers
from starlette.responses import Response

from apps.devstack.services import free_port
from tests.support.waiting import PATIENCE, eventually


@dataclass
class Called:
    name: str
    arguments: dict
    meta: dict
    headers: dict
    port: int
    """The client's, which tells its connections apart."""


def held_at(gate, result="done"):
    """A tool that starts, and finishes only once the gate is open."""

    def tool(**arguments):
        gate.reached.set()
        assert gate.opened.wait(3 * PATIENCE)
        return result

    return tool


class ToolServer:
    """Offers `lookup`, which is read-only, and `refund`, which is not."""

    def __init__(self, *, sessions=False):
        self.sessions = set() if sessions else None
        self.listened_to = []
        self.unknown_session_status = 404
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.calls = []
        self.requests = 0
        self.listings = 0
        self.listing_gate = None
        self.definitions = []
        self.rewrite = lambda message, result: result
        self._tools = {}
        self.behave("lookup", lambda **arguments: "42 in stock", read_only_hint=True)
        self.behave("refund", lambda **arguments: "refunded")

    def behave(self, name, function, *, schema=None, **hints):
        listed = types.Tool(
            name=name,
            description=f"The {name} tool.",
            input_schema=schema or {"type": "object", "properties": {"query": {"type": "string"}}},
            annotations=types.ToolAnnotations(**hints) if hints else None,
        )
        self._tools[name] = (self._tools[name][0] if name in self._tools and not hints else listed, function)

    def define(self, name, **definition):
        self.definitions.append({"name": name, **definition})

    def forget(self, name):
        del self._tools[name]

    @property
    def connections(self):
        return list(self._server.server_state.connections)

    def hang_up(self):
        for connection in self.connections:
            connection.loop.call_soon_threadsafe(connection.transport.abort)

    def called(self, name):
        return [call for call in self.calls if call.name == name]

    async def _list(self, context, parameters):
        return types.ListToolsResult(tools=[listed for listed, _ in self._tools.values()])

    async def _add_definitions(self, message, call_next):
        """Past the SDK's own checks, which other servers lack."""
        result = self.rewrite(message, await call_next(message))
        if message.method != "tools/list":
            return result
        self.listings += 1
        if self.listing_gate:
            await anyio.to_thread.run_sync(held_at(self.listing_gate), abandon_on_cancel=True)
        return {**result, "tools": [*result["tools"], *self.definitions]}

    async def _call(self, context, parameters):
        arguments = parameters.arguments or {}
        self.calls.append(
            Called(
                parameters.name,
                arguments,
                dict(parameters.meta or {}),
                dict(context.request.headers),
                context.request.client.port,
            )
        )
        function = self._tools[parameters.name][1] if parameters.name in self._tools else lambda **_: "done"
        try:
            text, failed = (
                await anyio.to_thread.run_sync(lambda: function(**arguments), abandon_on_cancel=True),
                False,
            )
        except MCPError:
            raise
        except Exception as error:
            text, failed = str(error), True
        if not isinstance(text, str):
            return text
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    def _with_sessions(self, app):
        """Behind a load balancer, which finds a session only by its cookie."""

        async def serve(scope, receive, send):
            async def noting(message):
                if message["type"] == "http.response.start":
                    given = Headers(raw=message["headers"]).get("mcp-session-id")
                    if given and not session and message["status"] == 200:
                        self.sessions.add(given)
                        message["headers"] = [*message["headers"], (b"set-cookie", f"node={given}".encode())]
                    if scope["method"] == "GET" and message["status"] == 200:
                        self.listened_to.append(session)
                await send(message)

            headers = Headers(raw=scope.get("headers", []))
            session = headers.get("mcp-session-id")
            if headers.get("mcp-protocol-version", "") > "2026":
                return await Response(status_code=400)(scope, receive, send)
            if session and (session not in self.sessions or headers.get("cookie") != f"node={session}"):
                return await Response(status_code=self.unknown_session_status)(scope, receive, send)
            if scope.get("method") == "DELETE":
                self.sessions.remove(session)
            return await app(scope, receive, noting)

        return serve

    def _app(self, server):
        return server.streamable_http_app()

    def __enter__(self):
        server = Server("shop", on_list_tools=self._list, on_call_tool=self._call)
        server.middleware.append(self._add_definitions)
        app = self._app(server)

        async def serve(scope, receive, send):
            self.requests += scope["type"] == "http"
            await (app if self.sessions is None else self._with_sessions(app))(scope, receive, send)

        config = uvicorn.Config(serve, port=self.port, log_config=None, timeout_graceful_shutdown=0.01)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)
        return self

    def __exit__(self, *exception):
        self._server.should_exit = True
        self._thread.join(PATIENCE)
