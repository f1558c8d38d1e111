"""Replies, progress and failures as signed POSTs to a generic connection's app."""

import asyncio
import json

import httpx2

from apps.connectors.signing import signed_headers
from apps.conversations.models import RunError
from apps.delivery import outbox
from apps.delivery.confirmations import confirmation_markdown
from apps.delivery.models import Delivery
from apps.delivery.outcomes import Postponed, Undeliverable
from formation.database import in_thread
from formation.outbound import PRIVATE_ADDRESS, PrivateAddress, outbound_client

TIMEOUT_SECONDS = 10
MAX_RETRY_AFTER_SECONDS = 3600


async def send_webhook(claim: outbox.Claim) -> None:
    delivery = await in_thread(outbox.load, claim)
    connector = delivery.conversation.connector
    if not connector.webhook_url:
        raise Undeliverable("The connection no longer has a webhook URL.")
    body = json.dumps(_payload(delivery)).encode()
    headers = signed_headers(connector.id, connector.secret, "out", body) | claim.trace.headers(claim.run_id)
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            outbound_client(timeout=None) as client,
            # As a stream, so that the response's body is never read.
            client.stream("POST", connector.webhook_url, content=body, headers=headers) as response,
        ):
            pass
    except PrivateAddress:
        raise Postponed(PRIVATE_ADDRESS) from None
    except TimeoutError:
        raise Postponed(f"The webhook did not answer within {TIMEOUT_SECONDS} seconds.") from None
    except httpx2.HTTPError as error:
        raise Postponed(f"The webhook could not be reached ({type(error).__name__}).") from None
    if not response.is_success:
        wait = response.headers.get("Retry-After", "")
        asked = min(float(wait), MAX_RETRY_AFTER_SECONDS) if wait.isdecimal() else 0
        after = max(asked, claim.backoff_seconds)
        raise Postponed(f"The webhook answered HTTP {response.status_code}.", after=after)


def _payload(delivery: Delivery) -> dict[str, object]:
    run = delivery.run
    assert run, "Only chat platforms get deliveries with no run."
    payload: dict[str, object] = {
        "type": delivery.kind,
        "delivery_id": str(delivery.id),
        "conversation_key": delivery.conversation.key,
        "in_reply_to": run.question.key,
        "run_id": str(run.id),
    }
    if asked := delivery.input:
        text = confirmation_markdown(asked)
        return {**payload, "type": Delivery.Kind.INPUT, "text": text, "input": asked.as_input()}
    if delivery.message:
        return {**payload, "text": delivery.message.text}
    error = RunError(run.error or RunError.INTERNAL)
    reason = {"reason": run.error_reason} if run.error_reason else {}
    partial = {"partial_text": delivery.partial_text} if delivery.partial_text else {}
    return {**payload, "text": error.label, "error": {"code": error.value, **reason}, **partial}
