"""Runs inside Schemathesis. It authenticates, and under FUZZ_AIM steers requests past the 404s to real rows."""

import hmac
import json
import os
import re
import time

import schemathesis

ROWS = json.loads(os.environ["FUZZ_ROWS"])
AIM = "FUZZ_AIM" in os.environ


def sign(request):
    body = request.body or b""
    timestamp = str(int(time.time()))
    signed = f"v1:in:{timestamp}:".encode() + (body.encode() if isinstance(body, str) else body)
    request.headers["X-Mesh-Install"] = ROWS["install"]
    request.headers["X-Mesh-Timestamp"] = timestamp
    request.headers["X-Mesh-Signature"] = "v1=" + hmac.digest(ROWS["secret"].encode(), signed, "sha256").hex()
    return request


def bear_token(request):
    request.headers["Authorization"] = f"Bearer {ROWS['token']}"
    return request


schemathesis.auth.set_from_requests(sign).apply_to(path_regex="^/generic/")
schemathesis.auth.set_from_requests(bear_token).apply_to(path_regex="^/api/")


def _replace(values, name, real):
    """Only a well-formed value, so that a case that was meant to be refused still should be."""
    value = values.get(name)
    pattern = (
        r"[-\w]{1,100}" if name not in ("id", "approval_id") else r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    )
    if isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII):
        values[name] = real


@schemathesis.hook
def before_call(context, case, kwargs):
    if not AIM or case.method == "DELETE":
        return
    path, body = case.path_parameters or {}, case.body if isinstance(case.body, dict) else {}
    _replace(path, "name", ROWS["edited"]["name"])
    _replace(path, "slug", ROWS["edited"]["slug"] if case.path.endswith("{slug}") else ROWS["agent"])
    _replace(path, "approval_id", ROWS["approval"])
    if "id" in path:
        _replace(path, "id", ROWS["ids"][case.path.split("/")[4]])
    if case.path.startswith("/api/agents"):
        _replace(body, "model", ROWS["model"])
    for name, real in ROWS["reader"].items():
        _replace(body, name, real)
    for name in ("url", "base_url", "webhook_url"):
        if isinstance(body.get(name), str) and body[name]:
            body[name] = f"http://127.0.0.1:9/{body[name]}"


@schemathesis.hook
def after_call(context, case, response):
    if case.method == "PATCH" and response.status_code == 200:
        for name in ROWS["edited"]:
            if case.path.endswith(f"{{{name}}}"):
                ROWS["edited"][name] = response.json()[name]
