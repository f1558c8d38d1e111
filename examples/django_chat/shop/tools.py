"""The shop's functions as MCP tools. Only Formation may call them, and each acts for the user who asked."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import close_old_connections
from django.utils.crypto import constant_time_compare
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from shop.models import Order


class OnlyFormation:
    """Any caller can write an actor's id, so it is believed only from one that has the token."""

    async def verify_token(self, token: str) -> AccessToken | None:
        if token and constant_time_compare(token, settings.FORMATION_TOOLS_TOKEN):
            return AccessToken(token=token, client_id="formation", scopes=[])
        return None


server = MCPServer(
    "Shop",
    token_verifier=OnlyFormation(),
    auth=AuthSettings(issuer_url=settings.FORMATION["url"], resource_server_url=None),
    log_level=None,  # Django sets up logging.
)


@contextmanager
def own_order(context: Context, number: int) -> Iterator[Order]:
    """The user comes from `_meta`, which Formation writes. The model writes only the arguments."""
    meta = context.request_context.meta or {}
    # On the agent's other connections, such as Slack or the playground, the same id is someone else.
    if meta.get("formation/connector_id") != settings.FORMATION["install_id"]:
        raise ToolError("Orders are available only in the shop's own chat.")
    try:
        yield Order.objects.get(customer=meta["formation/actor_id"], customer__is_active=True, number=number)
    except Order.DoesNotExist:
        raise ToolError(f"Order {number} does not exist.") from None
    finally:
        close_old_connections()  # As Django does after a view.


@server.tool(
    title="Look up an order", annotations=ToolAnnotations(read_only_hint=True), structured_output=False
)
def look_up_order(order_id: int, context: Context) -> str:
    """Tell what is in one of the customer's orders, and its status."""
    with own_order(context, order_id) as order:
        return f"Order {order.number} is {order.goods} for {order.euros} euros, {order.status}."


@server.tool(
    title="Refund an order", annotations=ToolAnnotations(idempotent_hint=True), structured_output=False
)
def refund_order(order_id: int, context: Context) -> str:
    """Refund one of the customer's orders in full. The app asks the customer to confirm."""
    with own_order(context, order_id) as order:
        return f"Order {order.number} has been refunded {'in full' if order.refund() else 'already'}."
