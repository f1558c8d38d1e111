"""Prometheus metrics. Each process reports its own; no label names a user or a conversation."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

from django.conf import settings
from django.utils.crypto import constant_time_compare
from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from formation.errors import Refusal

SUBSCRIPTIONS = Gauge("formation_subscriptions", "Open subscriptions")
SUBSCRIPTIONS_CLOSED = Counter("formation_subscriptions_closed", "Subscriptions that ended", ["reason"])
REFUSALS = Counter("formation_refusals", "Signed requests that were refused", ["code"])
MESSAGES_ACCEPTED = Counter("formation_messages_accepted", "Messages that queued a run")
HUB_QUERIES = Counter("formation_hub_queries", "Statements run for readers", ["kind"])
HINTS_CONNECTED = Gauge("formation_hints_connected", "1 while the LISTEN connection is up")

STEPS_RUNNING = Gauge("formation_steps_running", "Turns that this worker is executing")
RUNS_FINISHED = Counter("formation_runs_finished", "Runs that ended", ["status", "error"])
ATTEMPTS = Counter("formation_attempts", "Model requests that ended", ["model", "status"])
TOKENS = Counter("formation_tokens", "Tokens, as providers reported them", ["model", "direction"])
TOOL_CALLS = Counter("formation_tool_calls", "Tool calls that ran", ["status"])
DELIVERIES = Counter("formation_delivery_tries", "Tries at a delivery", ["connector_kind", "outcome"])
APPEND_SECONDS = Histogram(
    "formation_append_seconds",
    "Time to commit one batch of streamed text",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1),
)


def scrape_refusal(authorization: str) -> Refusal | None:
    if not settings.FORMATION_METRICS_TOKEN:
        return Refusal(404, "not_found", "Set FORMATION_METRICS_TOKEN to turn metrics on.")
    if not constant_time_compare(authorization, f"Bearer {settings.FORMATION_METRICS_TOKEN}"):
        return Refusal(401, "unauthenticated", "Send FORMATION_METRICS_TOKEN as a bearer token.")
    return None


class _GuardedHandler(MetricsHandler):
    timeout = 10

    def do_GET(self) -> None:
        refusal = scrape_refusal(self.headers.get("Authorization", ""))
        if refusal is None:
            super().do_GET()
            return
        self.send_response(refusal.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(refusal.body).encode())


@contextmanager
def serving_metrics(host: str, port: int) -> Iterator[None]:
    """For a process that has no web server of its own."""
    with ThreadingHTTPServer((host, port), _GuardedHandler) as server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
