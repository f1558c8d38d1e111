"""The demo shop's help articles: a tool whose results are sources, and the pages that they link to."""

import re

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, ResourceLink, TextContent, ToolAnnotations
from starlette.requests import Request
from starlette.responses import PlainTextResponse

SEARCH = "search_help"
ARTICLES = {
    "returns": ("Returns and refunds", "Our policy is that you may return unused goods within 30 days."),
    "delivery": ("Delivery times", "Shipping takes two to four working days, and a return as long."),
    "warranty": ("Warranty and repairs", "Frames have a warranty of five years, and other parts of two."),
}


def add_articles(server: MCPServer, url: str) -> None:
    """`url` is the server's own."""

    @server.tool(SEARCH, annotations=ToolAnnotations(read_only_hint=True))
    def search(query: str) -> CallToolResult:
        """Search the help articles, on returns, delivery and warranty."""
        found = {
            f"{url}/help/{slug}": article
            for slug, article in ARTICLES.items()
            if _stems(query) & _stems(" ".join(article))
        }
        told = "\n\n".join(f"[{title}]({link}): {text}" for link, (title, text) in found.items())
        links = [ResourceLink(uri=link, name=title, title=title) for link, (title, _) in found.items()]
        return CallToolResult(content=[TextContent(text=told or "No article matches."), *links])

    @server.custom_route("/help/{slug}", methods=["GET"])
    async def page(request: Request) -> PlainTextResponse:
        article = ARTICLES.get(request.path_params["slug"])
        return PlainTextResponse("\n\n".join(article)) if article else PlainTextResponse("Not found", 404)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{5,}", text.lower())}
