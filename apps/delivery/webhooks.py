"""Deliveries as signed POSTs to a generic connection's app."""

import asyncio
import json
from dataclasses import asdict

import httpx2

from apps.connectors.signing import signed_headers
from apps.conversations.models import Input, Run, RunError
from apps.delivery import outbox
from apps.delivery.inputs import input_markdown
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
    run, message = delivery.run, delivery.message
    payload: dict[str, object] = {
        "type": delivery.kind,
        "delivery_id": str(delivery.id),
        "conversation_key": delivery.conversation.key,
    }
    if run:
        return payload | {"in_reply_to": run.question.key, "run_id": str(run.id)} | _about_run(delivery, run)
    assert message, "A delivery has a run or a message."
    return payload | {
        "message_id": message.key,
        "actor_id": message.belongs_to,
        "author_name": message.actor_name,
        "text": message.text,
        "attachments": [file.attachment_id for file in message.files],
    }


def _about_run(delivery: Delivery, run: Run) -> dict[str, object]:
    if (asked := delivery.input) and asked.is_for_reader:
        return {"type": Delivery.Kind.INPUT, "text": input_markdown(asked), "input": asked.as_input()}
    if asked:
        status = Input.Status.PENDING if delivery.kind == Delivery.Kind.APPROVAL else asked.status
        approval = {"id": str(asked.id), "tool": asked.request["tool"], "status": status}
        return {"type": Delivery.Kind.APPROVAL, "text": "", "approval": approval}
    if delivery.message and delivery.kind == Delivery.Kind.HANDOVER:
        # An app may show any `text` to its user.
        return {"text": "", "actor_id": delivery.message.belongs_to, "reason": delivery.message.text}
    if message := delivery.message:
        said: dict[str, object] = {"text": message.text}
        if message.sources:
            said["sources"] = [asdict(source) for source in message.sources]
        if message.card:
            said["card"] = {"type": message.card.card_type, "data": message.card.data}
        return said
    error = RunError(run.error or RunError.INTERNAL)
    reason = {"reason": run.error_reason} if run.error_reason else {}
    partial = {"partial_text": delivery.partial_text} if delivery.partial_text else {}
    return {"text": error.label, "error": {"code": error.value, **reason}, **partial}
