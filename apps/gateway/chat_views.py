"""Where Slack, Telegram and Teams post. Each answers as soon as the message is stored."""

import json
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID

import pydantic
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from apps.connectors.chat.errors import PlatformError
from apps.connectors.models import Connector, Kind
from apps.connectors.slack import events as slack
from apps.connectors.teams import auth as teams
from apps.connectors.telegram import updates as telegram
from apps.gateway.chat_intake import take_in
from formation.database import UNREACHABLE, in_thread
from formation.encryption import MissingKey
from formation.errors import Refusal, invalid_request, unavailable

Receiver = Callable[[HttpRequest, Connector], Awaitable[dict[str, Any] | None]]


def _receiving(kind: Kind) -> Callable[[Receiver], Callable[..., Any]]:
    def decorate(receive: Receiver) -> Callable[..., Any]:
        @csrf_exempt
        @require_POST
        async def view(request: HttpRequest, connector_id: UUID) -> JsonResponse:
            try:
                return JsonResponse(await receive(request, await _connector(kind, connector_id)) or {})
            except Refusal as error:
                refusal = error
            except pydantic.ValidationError as error:
                field = ".".join(map(str, error.errors()[0]["loc"]))
                refusal = invalid_request(f"{field} is missing or not valid.")
            except UNREACHABLE:
                refusal = unavailable()
            except (PlatformError, MissingKey) as error:
                refusal = Refusal(503, "unavailable", str(error), retry_after=1)
            return JsonResponse(refusal.body, status=refusal.status, headers=refusal.headers)

        return view

    return decorate


async def _connector(kind: Kind, connector_id: UUID) -> Connector:
    found = Connector.objects.live().select_related("agent").filter(pk=connector_id, kind=kind)
    if connector := await in_thread(found.first):
        return connector
    raise Refusal(401, "invalid_signature", f"This URL names no {kind.label} connection.")


def _payload(request: HttpRequest) -> dict[str, Any]:
    try:
        payload = json.loads(request.body)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise invalid_request("The body must be a JSON object.")
    return payload


@_receiving(Kind.SLACK)
async def slack_events(request: HttpRequest, connector: Connector) -> dict[str, Any]:
    slack.verify(connector, request.headers, request.body)
    payload = _payload(request)
    if payload.get("type") == "url_verification":
        return {"challenge": payload.get("challenge")}
    await take_in(connector, payload)
    return {}


@_receiving(Kind.TELEGRAM)
async def telegram_updates(request: HttpRequest, connector: Connector) -> None:
    telegram.verify(connector, request.headers)
    await take_in(connector, _payload(request))


@_receiving(Kind.TEAMS)
async def teams_messages(request: HttpRequest, connector: Connector) -> None:
    service_url = await teams.verify(connector, request.headers)
    activity = _payload(request)
    teams.check_service_url(service_url, activity)
    await take_in(connector, activity)
