"""The shop's functions as MCP tools. Only Formation may call them, and `actor` is the user who asked."""

from django.conf import settings
from django.urls import reverse

from formation_client.tools import Actor, Card, Result, Source, ToolError, Tools
from shop.articles import search
from shop.models import Order

tools = Tools(token=settings.FORMATION_TOOLS_TOKEN, install_id=settings.FORMATION["install_id"])


@tools.tool(title="Search the help articles", read_only=True)
def search_help(query: str) -> Result:
    """Search the help articles, on returns, delivery, warranty and choosing parts."""
    found = {
        settings.SITE_URL + reverse("article", args=[slug]): each for slug, each in search(query).items()
    }
    text = "\n\n".join(f"[{article.title}]({url}): {article.text}" for url, article in found.items())
    sources = [Source(url, article.title) for url, article in found.items()]
    return Result(text or "No article matches.", sources=sources)


@tools.tool(title="Look up an order", read_only=True)
def look_up_order(actor: Actor, order_id: int) -> Result:
    """Tell what is in one of the customer's orders, and its status. The customer sees it as a card."""
    order = own_order(actor, order_id)
    text = f"Order {order.number} is {order.goods} for {order.euros} euros, {order.status}."
    data = {"number": order.number, "goods": order.goods, "euros": order.euros, "status": order.status}
    return Result(text, card=Card("order", text, data))


@tools.tool(title="Refund an order", idempotent=True)
def refund_order(actor: Actor, order_id: int) -> str:
    """Refund one of the customer's orders in full. The app asks the customer to confirm."""
    order = own_order(actor, order_id)
    return f"Order {order.number} has been refunded {'in full' if order.refund() else 'already'}."


def own_order(actor: Actor, number: int) -> Order:
    try:
        return Order.objects.get(customer=actor.id, customer__is_active=True, number=number)
    except Order.DoesNotExist:
        raise ToolError(f"Order {number} does not exist.") from None
