"""Chatting with an agent as an app would. The server signs, and the actor is the operator who is logged in."""

import json
import re
import secrets
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django.contrib import admin
from django.contrib.admin.models import ADDITION
from django.db import connection
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.agents.models import Agent
from apps.connectors.actions import can_load
from apps.connectors.models import Connector, Kind
from apps.console.access import Watcher
from apps.console.relay import relay
from apps.conversations.models import Conversation
from formation.audit import record_change
from formation.encryption import MissingKey
from formation.errors import Refusal, invalid_request
from formation.json_body import parse_object
from formation.text import storable_json

# What a browser may ask for: the signed route, its operation, and the only fields that the browser chooses.
_OPERATIONS = {
    "send": ("/generic/events", None, ("message_id", "text")),
    "snapshot": ("/generic/conversations/snapshot", "snapshot_conversation", ("limit", "before")),
    "stream": ("/generic/conversations/stream", "stream_conversation", ("after_sequence",)),
    "cancel": ("/generic/runs/cancel", "cancel_run", ("run_id",)),
}
_CHAT = re.compile(r"[-\w]{1,64}", re.ASCII)


def actor_id_of(user: Any) -> str:
    return f"formation-operator:{user.pk}"


def _key(user: Any, chat: str) -> str:
    return f"playground:{user.pk}:{chat}"


def _connections(user: Any) -> QuerySet[Connector]:
    return Connector.objects.live().filter(kind=Kind.GENERIC, agent__in=Agent.objects.operated_by(user))


def page(request: HttpRequest) -> HttpResponse:
    """With nothing chosen, it opens the operator's latest chat, so that a reload carries on."""
    user = request.user
    agents = list(Agent.objects.operated_by(user).select_related("model").order_by("name"))
    connections = list(
        _connections(user).select_related("agent__model").order_by("agent__name", "created_at")
    )
    candidates = connections
    agent = agents[0] if agents else None
    if wanted := request.GET.get("agent"):
        agent = _one_of(agents, wanted)
        candidates = [option for option in connections if option.agent_id == agent.pk]
    if wanted := request.GET.get("connection"):
        candidates = [_one_of(connections, wanted)]

    chats = Conversation.objects.filter(
        connector__in=candidates, actor_id=actor_id_of(user), key__startswith=_key(user, "")
    )
    latest = chats.order_by("-updated_at").first()
    context = {**admin.site.each_context(request), "title": "Playground", "agent": agent}
    if not candidates:
        return TemplateResponse(request, "console/playground_empty.html", context)

    connector = _one_of(candidates, str(latest.connector_id)) if latest else candidates[0]
    new_chat = secrets.token_hex(4)
    chat = request.GET.get("chat") or (latest.key.removeprefix(_key(user, "")) if latest else new_chat)
    if not _CHAT.fullmatch(chat):
        raise Http404
    context.update(
        connections=connections,
        connector=connector,
        agent=connector.agent,
        chat=chat,
        new_chat=new_chat,
        actor_id=actor_id_of(user),
    )
    return TemplateResponse(request, "console/playground.html", context)


def _one_of(options: list[Any], wanted: str) -> Any:
    for option in options:
        if str(option.pk) == wanted:
            return option
    raise Http404


@require_POST
def connect(request: HttpRequest) -> HttpResponse:
    agent = _one_of(list(Agent.objects.operated_by(request.user)), request.POST.get("agent", ""))
    if not _connections(request.user).filter(agent=agent).exists():
        connector = agent.connectors.create(name="Playground", streaming_enabled=True, commands_enabled=True)
        record_change(request.user, connector, "Added, with streaming and Stop on.", flag=ADDITION)
    return redirect(f"{reverse('admin:playground')}?agent={agent.pk}")


@require_POST
def proxy(request: HttpRequest, connector_id: UUID, chat: str) -> HttpResponseBase:
    connector = get_object_or_404(_connections(request.user), pk=connector_id)
    try:
        if not can_load(connector):
            raise Refusal(409, "missing_key", str(MissingKey()))
        path, fields = _translate(request, chat)
    except Refusal as refusal:
        return JsonResponse(refusal.body, status=refusal.status)
    watcher = Watcher(request.session.session_key, connector.agent_id)
    # Django would keep it from the pool until the subscription ended.
    connection.close()
    return async_to_sync(relay)(connector, path, _encoded(fields), watcher)


def _encoded(fields: dict[str, Any]) -> bytes:
    # Escaping every non-ASCII character could take a message that arrived within the size limit over it.
    return json.dumps(storable_json(fields), ensure_ascii=False).encode()


def _translate(request: HttpRequest, chat: str) -> tuple[str, dict[str, Any]]:
    asked = parse_object(request.body)
    try:
        path, operation, chosen = _OPERATIONS[asked["operation"]]
    except (KeyError, TypeError):
        raise invalid_request(
            "Send a JSON object whose operation is send, snapshot, stream or cancel."
        ) from None
    user: Any = request.user
    fields = {name: asked[name] for name in chosen if name in asked}
    if any(isinstance(value, list | dict) for value in fields.values()):
        raise invalid_request("Each field is a string or a number.")
    own = (
        {"operation": operation} if operation else {"actor_name": user.get_full_name()[:256] or user.username}
    )
    return path, {**fields, **own, "conversation_key": _key(user, chat), "actor_id": actor_id_of(user)}
