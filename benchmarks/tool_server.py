"""The MCP server that every contender's tool calls: the demo's shop, in a process of its own.

python -m benchmarks.tool_server PORT
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from apps.devstack.demo.shop import ORDERS, mcp_server
from apps.devstack.services import HOST, free_port, is_listening
from benchmarks.load import ToolCall
from benchmarks.machine import Machine

_ORDER = 1042
LOOK_UP: ToolCall = ("look_up_order", {"order_id": _ORDER})
LOOKED_UP = ORDERS[_ORDER]


@contextmanager
def tool_server(machine: Machine) -> Iterator[str]:
    """Yields its URL."""
    port = free_port()
    with machine.process("tools", [sys.executable, "-m", __name__, str(port)], {}) as child:
        child.wait_until(lambda: is_listening(port))
        yield f"http://{HOST}:{port}/mcp"


if __name__ == "__main__":
    application = mcp_server().streamable_http_app(stateless_http=True, json_response=True)
    uvicorn.run(application, host=HOST, port=int(sys.argv[1]), log_level="warning", ws="none")
