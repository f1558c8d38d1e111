"""The app's agent, kept in code and applied through Formation's operator API. Applying it again is safe."""

from typing import Any

import httpx2

AGENT = {
    "slug": "example",
    "name": "Shop assistant",
    "instructions": "You help the customers of a bicycle shop with their orders. Look an order up before you "
    "speak of it, and if you do not know which order they mean, let them choose with ask_user. Answer other "
    "questions from the help articles, and link to those that you use. Keep answers short. Today is {{today}}.",
}
CONNECTION = {
    "kind": "generic",
    "name": "Example chat",
    "streaming_enabled": True,
    "stream_code": True,
    "commands_enabled": True,
    "capabilities": ["history", "rewrite", "confirm", "attachments", "post", "handover", "client_tools"],
}
TOOL_SOURCE = {"name": "orders", "confirmation_required": ["refund_order"], "public_parts": True}


class Operator:
    def __init__(self, url: str, token: str) -> None:
        self._http = httpx2.Client(
            base_url=f"{url}/api/", headers={"Authorization": f"Bearer {token}"}, timeout=30
        )

    def call(self, method: str, path: str, body: object = None) -> Any:
        response = self._http.request(method, path, json=body)
        if response.is_error:
            raise SystemExit(f"Formation refused {method} /api/{path}: {response.text}")
        return response.json()

    def save(self, path: str, fields: dict[str, Any], *, match: str = "name", key: str = "id") -> Any:
        """Updates the item that has the same `match`, or else creates it."""
        page = self.call("GET", path)
        while True:
            for item in page["results"]:
                if item[match] == fields[match]:
                    return self.call("PATCH", f"{path}/{item[key]}", fields)
            if not page["next"]:
                return self.call("POST", path, fields)
            page = self.call("GET", page["next"])


def install(operator: Operator, *, model: str, secret: str, tools_url: str, tools_token: str) -> str:
    """Returns the connection's id."""
    operator.save("agents", AGENT | {"model": model}, match="slug", key="slug")
    agent = f"agents/{AGENT['slug']}"
    headers = {"Authorization": f"Bearer {tools_token}"}
    operator.save(f"{agent}/tool-sources", TOOL_SOURCE | {"url": tools_url, "headers": headers})
    install_id = operator.save(f"{agent}/connectors", CONNECTION)["connector"]["id"]
    operator.call("POST", f"{agent}/connectors/{install_id}/rotate", {"secret": secret})
    return install_id
