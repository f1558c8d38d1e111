"""Where chat platforms post. The answer goes out as soon as the event is stored."""

from typing import Any
from uuid import UUID

import pydantic
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from apps.connectors.chat.errors import PlatformError
from apps.connectors.faults import noting_refusals
from apps.connectors.models import Connector, ConnectorKind, Fault
from apps.connectors.platforms import PLATFORMS
from apps.connectors.verification import is_verified, note_verified
from apps.gateway.chat_intake import take_in
from formation.database import Outage, in_thread
from formation.encryption import MissingKey
from formation.errors import Refusal, invalid_request, unavailable


@csrf_exempt
@require_POST
async def platform_event(request: HttpRequest, kind: str, connector_id: UUID) -> JsonResponse:
    try:
        connector = await _connector(kind, connector_id)
        async with noting_refusals(connector.pk):
            return await _answer(connector, request)
    except Refusal as error:
        refusal = error
    except Outage:
        refusal = unavailable()
    return JsonResponse(refusal.body, status=refusal.status, headers=refusal.headers)


async def _answer(connector: Any, request: HttpRequest) -> JsonResponse:
    try:
        payload = await PLATFORMS[connector.kind].receive(connector, request.headers, request.body)
        if connector.has_refused or not is_verified(connector):
            await in_thread(note_verified, connector)
        return JsonResponse(await take_in(connector, payload))
    except pydantic.ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise invalid_request(f"{field} is missing or not valid.") from None
    except (PlatformError, MissingKey) as error:
        raise Refusal(503, "unavailable", str(error), retry_after=1) from None


async def _connector(kind: str, connector_id: UUID) -> Connector:
    found = Connector.objects.live().select_related("agent").filter(pk=connector_id, kind=kind)
    refused = Fault.objects.filter(connector=OuterRef("pk"), code=Fault.Code.INVALID_SIGNATURE)
    if connector := await in_thread(found.annotate(has_refused=Exists(refused)).first):
        return connector
    raise Refusal(401, "invalid_signature", f"This URL names no {ConnectorKind(kind).label} connection.")
