"""Joins the example to the stack of scripts/dev and serves it. A deployed app gets these variables from its host."""

import argparse
import hmac
import json
import os
import socket
from pathlib import Path
from typing import Any

import django
import httpx2
import uvicorn
import yaml
from django.core.management import call_command

DATA_DIR = Path(os.environ.get("FORMATION_DATA_DIR", Path(__file__).resolve().parents[2] / ".formation"))


def install(dev: dict[str, str], *, secret: str, tools_url: str, tools_token: str) -> str:
    """Applies agent.yaml, and returns its connection's id."""

    def call(method: str, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"Bearer {dev['api_token']}"}
        response = httpx2.request(method, f"{dev['url']}/api/{path}", json=body, headers=headers, timeout=30)
        if response.is_error:
            raise SystemExit(f"Formation refused {method} /api/{path}: {response.text}")
        return response.json()

    agent = yaml.safe_load(Path(__file__).with_name("agent.yaml").read_bytes())
    agent["model"] = os.environ.get("EXAMPLE_MODEL") or call("GET", "agents/demo-plain")["model"]
    agent["tool_sources"][0] |= {"url": tools_url, "headers": {"Authorization": f"Bearer {tools_token}"}}
    agent["connections"][0]["secret"] = secret
    call("PUT", f"agents/{agent['slug']}/definition", agent)
    connections = call("GET", f"agents/{agent['slug']}/connectors")["results"]
    return next(each["id"] for each in connections if each["name"] == agent["connections"][0]["name"])


def environment(dev: dict[str, str], app_url: str) -> dict[str, str]:
    # Derived, so that logins outlast a restart with no file of secrets.
    secret_key, secret, tools_token = (
        hmac.new(dev["api_token"].encode(), purpose, "sha256").hexdigest()
        for purpose in (b"django", b"connection", b"tools")
    )
    install_id = install(dev, secret=secret, tools_url=f"{app_url}/mcp", tools_token=tools_token)
    return {
        "DJANGO_SETTINGS_MODULE": "chat_settings",
        "EXAMPLE_DATABASE": str(DATA_DIR / "example.sqlite3"),
        "EXAMPLE_SECRET_KEY": secret_key,
        "EXAMPLE_URL": app_url,
        "FORMATION_URL": dev["url"],
        "FORMATION_INSTALL_ID": install_id,
        "FORMATION_SECRET": secret,
        "FORMATION_TOOLS_TOKEN": tools_token,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="run")
    parser.add_argument("port", type=int, nargs="?", default=8001)
    port = parser.parse_args().port
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SystemExit(f"Cannot listen on port {port}. Name another. {error}") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        os.environ.update(environment(json.loads((DATA_DIR / "dev.json").read_text()), url))
    except (FileNotFoundError, httpx2.TransportError):
        raise SystemExit(
            f"No stack runs on {DATA_DIR}. Start scripts/dev, or set FORMATION_DATA_DIR to its --data-dir."
        ) from None
    # Only now: applying the agent asks for its tools, and would wait for an answer.
    listener.listen()
    django.setup()
    call_command("migrate", verbosity=0)
    print(f"The example is at {url}. Ctrl-C stops it.", flush=True)
    # Open pages hold streams, which would keep a graceful shutdown waiting.
    uvicorn.run(
        "chat_asgi:application", fd=listener.fileno(), log_level="warning", timeout_graceful_shutdown=1
    )


if __name__ == "__main__":
    main()
