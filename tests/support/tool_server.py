"""A real MCP server on loopback, whose tools do what a test says.

tools.behave("lookup", lambda query: "42 in stock")     # may block on a Gate, or raise
tools.calls                                             # Called(name, arguments, meta, headers)
"""

import threading
from dataclasses import dataclass

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server

from apps.devstack.services import free_port
from tests.support.waiting import PATIENCE, eventually


@dataclass
class Called:
    name: str
    arguments: dict
    meta: dict
    headers: dict


def held_at(gate, result="done"):
    """A tool that starts, and finishes only once the gate is open."""

    def tool(**arguments):
        gate.reached.set()
        assert gate.opened.wait(3 * PATIENCE)
        return result

    return tool


class ToolServer:
    """Offers `lookup`, which is read-only, and `refund`, which is not."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.calls = []
        self._tools = {}
        self.behave("lookup", lambda **arguments: "42 in stock", read_only_hint=True)
        self.behave("refund", lambda **arguments: "refunded")

    def behave(self, name, function, **hints):
        listed = types.Tool(
            name=name,
            description=f"The {name} tool.",
            input_schema={"type": "object", "properties": {"query": {"type": "string"}}},
            annotations=types.ToolAnnotations(**hints) if hints else None,
        )
        self._tools[name] = (self._tools[name][0] if name in self._tools and not hints else listed, function)

    def called(self, name):
        return [call for call in self.calls if call.name == name]

    async def _list(self, context, parameters):
        return types.ListToolsResult(tools=[listed for listed, _ in self._tools.values()])

    async def _call(self, context, parameters):
        arguments = parameters.arguments or {}
        self.calls.append(
            Called(parameters.name, arguments, dict(parameters.meta or {}), dict(context.request.headers))
        )
        function = self._tools[parameters.name][1]
        try:
            text, failed = (
                await anyio.to_thread.run_sync(lambda: function(**arguments), abandon_on_cancel=True),
                False,
            )
        except MCPError:
            raise
        except Exception as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    def __enter__(self):
        app = Server("shop", on_list_tools=self._list, on_call_tool=self._call).streamable_http_app()
        config = uvicorn.Config(app, port=self.port, log_config=None, timeout_graceful_shutdown=0.01)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)
        return self

    def __exit__(self, *exception):
        self._server.should_exit = True
        self._thread.join(PATIENCE)
