"""Joins the example to the stack of scripts/dev and serves it. A deployed app gets these variables from its host."""

import argparse
import hmac
import json
import os
import socket
from pathlib import Path

import django
import httpx2
import uvicorn
from assistant import Operator, install
from django.core.management import call_command

DATA_DIR = Path(os.environ.get("FORMATION_DATA_DIR", Path(__file__).resolve().parents[2] / ".formation"))


def environment(dev: dict[str, str], app_url: str) -> dict[str, str]:
    # Derived, so that logins outlast a restart with no file of secrets.
    secret_key, secret, tools_token = (
        hmac.new(dev["api_token"].encode(), purpose, "sha256").hexdigest()
        for purpose in (b"django", b"connection", b"tools")
    )
    operator = Operator(dev["url"], dev["api_token"])
    model = os.environ.get("EXAMPLE_MODEL") or operator.call("GET", "agents/demo-plain")["model"]
    install_id = install(
        operator, model=model, secret=secret, tools_url=f"{app_url}/mcp", tools_token=tools_token
    )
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
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SystemExit(f"Cannot listen on port {port}. Name another. {error}") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        os.environ.update(environment(json.loads((DATA_DIR / "dev.json").read_text()), url))
    except (FileNotFoundError, httpx2.TransportError):
        raise SystemExit(
            f"No stack runs on {DATA_DIR}. Start scripts/dev, or set FORMATION_DATA_DIR to its --data-dir."
        ) from None
    django.setup()
    call_command("migrate", verbosity=0)
    print(f"The example is at {url}. Ctrl-C stops it.", flush=True)
    # Open pages hold streams, which would keep a graceful shutdown waiting.
    uvicorn.run(
        "chat_asgi:application", fd=listener.fileno(), log_level="warning", timeout_graceful_shutdown=1
    )


if __name__ == "__main__":
    main()
