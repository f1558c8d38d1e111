"""Serving a signed operation: read the body, check the signature and the fields, and answer or refuse."""

import asyncio
import json
import logging
from contextlib import suppress

from apps.connectors.capabilities import require
from apps.connectors.faults import noting_refusals
from apps.connectors.signed.authentication import Installation, claimed_installation
from apps.connectors.signed.operations import Fields, Operation
from formation.database import Outage
from formation.errors import Refusal, internal_error, invalid_fields, invalid_request, unavailable
from formation.json_body import parse_object
from formation.limits import BODY_BYTES, LIST_ITEMS
from formation.metrics import REFUSALS
from formation.plain_http import ClientLeft, ClientStalled, Headers, HttpCall

logger = logging.getLogger(__name__)

# A large body is in memory only from being verified to being stored, a few times over. The others wait on disk.
_large_bodies_in_memory = asyncio.Semaphore(4)
# Parsing holds the interpreter, so two at once would double every other reader's delay.
_parsing_large_body = asyncio.Lock()


async def serve(operation: Operation, http: HttpCall) -> None:
    with suppress(ClientLeft, ClientStalled):
        try:
            if http.scope["method"] != "POST":
                raise Refusal(405, "method_not_allowed", "Send a POST.", allow="POST")
            await (_serve_large if operation.takes_large_body else _serve_ordinary)(operation, http)
            return
        except Refusal as raised:
            refusal = raised
        except (ClientLeft, ClientStalled):
            return
        except Exception as error:
            if http.started:
                raise
            if isinstance(error, Outage):
                refusal = unavailable()
            else:
                logger.exception("A signed request failed.")
                refusal = internal_error()
        REFUSALS.labels(refusal.code).inc()
        await http.refuse(refusal)


async def admit_large_body(operation: Operation, headers: Headers) -> None:
    """What can be judged before the body, which the signature covers, has arrived."""
    try:
        claim = await claimed_installation(headers)
    except Outage:
        raise unavailable() from None
    async with noting_refusals(claim.installation.id):
        _require_capability(operation, claim.installation)


async def _serve_ordinary(operation: Operation, http: HttpCall) -> None:
    body = await http.read_body()
    claim = await claimed_installation(http.scope["headers"])
    async with noting_refusals(claim.installation.id):
        installation, fields = claim.verify(body), _parse(operation, body)
        del body, claim  # A subscription would hold them for as long as it is open.
        await _answer(operation, http, installation, fields)


async def _serve_large(operation: Operation, http: HttpCall) -> None:
    claim = await claimed_installation(http.scope["headers"])
    if operation.capability not in claim.installation.capabilities:
        try:
            await _serve_ordinary(operation, http)
        except Refusal as refusal:
            if refusal.code == "too_large":
                _require_capability(operation, claim.installation)
            raise
        return
    with await http.spool_body() as file:

        def verified() -> tuple[Installation, Fields]:
            body = file.read()
            return claim.verify(body), _parse(operation, body)

        async with _large_bodies_in_memory:
            # The secret may have been replaced while the body arrived.
            claim = await claimed_installation(http.scope["headers"])
            async with noting_refusals(claim.installation.id):
                async with _parsing_large_body:
                    installation, fields = await asyncio.to_thread(verified)
                await _answer(operation, http, installation, fields)


async def _answer(operation: Operation, http: HttpCall, installation: Installation, fields: Fields) -> None:
    _require_capability(operation, installation)
    document = await operation.handler(http, installation, fields)
    if document is not None:
        await http.respond(operation.status, json.dumps(document, default=str))


def _require_capability(operation: Operation, installation: Installation) -> None:
    if operation.capability:
        require(operation.capability, installation.capabilities)


def _parse(operation: Operation, body: bytes) -> Fields:
    # Even decoding millions of values would hold the interpreter for a second.
    if len(body) > BODY_BYTES and body.count(b",") > LIST_ITEMS:
        raise invalid_request("data: Must be the file's bytes in base64, and no field may be a long list.")
    fields = operation.request(data=parse_object(body))
    try:
        if not fields.is_valid():
            raise invalid_fields(fields.errors)
        return dict(fields.validated_data)
    finally:
        # A serializer and its fields refer to each other, so it would hold an upload until the next collection.
        vars(fields).clear()
