"""The signature on requests to a generic connection (`in`) and on webhooks from it (`out`)."""

import hmac
import time
from typing import Literal
from uuid import UUID

Direction = Literal["in", "out"]

CLOCK_TOLERANCE_SECONDS = 300


def signature(secret: str, direction: Direction, timestamp: str, body: bytes) -> str:
    signed = hmac.new(secret.encode(), f"v1:{direction}:{timestamp}:".encode(), "sha256")
    signed.update(body)
    return f"v1={signed.hexdigest()}"


def signed_headers(install_id: UUID | str, secret: str, direction: Direction, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    return {
        "Content-Type": "application/json",
        "X-Mesh-Install": str(install_id),
        "X-Mesh-Timestamp": timestamp,
        "X-Mesh-Signature": signature(secret, direction, timestamp, body),
    }
