"""The demo agent's tools: an MCP server over the orders of a made-up bicycle shop."""

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

ORDERS = {
    1041: "one brass bell for 12 euros, delivered on Monday",
    1042: "two panniers for 96 euros, shipped yesterday and due on Friday",
    1043: "a set of winter tyres for 74 euros, still being packed",
}


def look_up_order(order_id: int) -> CallToolResult:
    """Tell what is in an order and where it is."""
    if order_id not in ORDERS:
        return CallToolResult(content=[TextContent(text=_no_such(order_id))])
    text = f"Order {order_id} is {ORDERS[order_id]}."
    card = {"type": "order_summary", "text": text, "data": {"number": order_id, "summary": ORDERS[order_id]}}
    return CallToolResult(content=[TextContent(text=text)], _meta={"formation/card": card})


def refund_order(order_id: int) -> str:
    """Refund an order in full."""
    if order_id not in ORDERS:
        return _no_such(order_id)
    return f"Order {order_id} has been refunded in full, in play money."


def cancel_order(order_id: int) -> str:
    """Cancel an order."""
    if order_id not in ORDERS:
        return _no_such(order_id)
    return f"Order {order_id} has been cancelled, in this demo only."


def _no_such(order_id: int) -> str:
    return f"Order {order_id} does not exist; the shop has {', '.join(map(str, ORDERS))}."


def mcp_server() -> MCPServer:
    server = MCPServer("Demo shop", log_level=None)
    server.add_tool(look_up_order, annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    server.add_tool(refund_order, structured_output=False)
    server.add_tool(cancel_order, structured_output=False)
    return server
