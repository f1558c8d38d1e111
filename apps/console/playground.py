"""The page on which an operator chats with an agent as an app's user would."""

import re
import secrets
from typing import Any

from django.contrib import admin
from django.contrib.admin.models import ADDITION
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.agents.models import Agent
from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector, ConnectorKind
from apps.conversations.models import Conversation
from apps.tools.models import ToolSource
from formation.audit import record_change

_CHAT = re.compile(r"[-\w]{1,64}", re.ASCII)


def actor_id_of(user: Any) -> str:
    return f"formation-operator:{user.pk}"


def key_of(user: Any, chat: str) -> str:
    return f"playground:{user.pk}:{chat}"


def connections_of(user: Any) -> QuerySet[Connector]:
    return Connector.objects.live().filter(
        kind=ConnectorKind.GENERIC, agent__in=Agent.objects.operated_by(user)
    )


def page(request: HttpRequest) -> HttpResponse:
    """With nothing chosen, it opens the operator's latest chat, so that a reload carries on."""
    user = request.user
    agents = list(Agent.objects.operated_by(user).select_related("model").order_by("name"))
    connections = list(
        connections_of(user).select_related("agent__model").order_by("agent__name", "created_at")
    )
    candidates = connections
    agent = agents[0] if agents else None
    if wanted := request.GET.get("agent"):
        agent = _one_of(agents, wanted)
        candidates = [option for option in connections if option.agent_id == agent.pk]
    if wanted := request.GET.get("connection"):
        candidates = [_one_of(connections, wanted)]

    chats = Conversation.objects.filter(
        connector__in=candidates, actor_id=actor_id_of(user), key__startswith=key_of(user, "")
    )
    latest = chats.order_by("-updated_at").first()
    context = {**admin.site.each_context(request), "title": "Playground", "agent": agent}
    if not candidates:
        return TemplateResponse(request, "console/playground_empty.html", context)

    connector = _one_of(candidates, str(latest.connector_id)) if latest else candidates[0]
    new_chat = secrets.token_hex(4)
    chat = request.GET.get("chat") or (latest.key.removeprefix(key_of(user, "")) if latest else new_chat)
    if not _CHAT.fullmatch(chat):
        raise Http404
    context.update(
        connections=connections,
        connector=connector,
        agent=connector.agent,
        chat=chat,
        new_chat=new_chat,
        actor_id=actor_id_of(user),
        capabilities=[(option, option in connector.capabilities) for option in Capability],
        asks_to_confirm=ToolSource.objects.filter(agent=connector.agent)
        .exclude(confirmation_required=[])
        .exists(),
    )
    return TemplateResponse(request, "console/playground.html", context)


def _one_of(options: list[Any], wanted: str) -> Any:
    for option in options:
        if str(option.pk) == wanted:
            return option
    raise Http404


@require_POST
@transaction.atomic
def connect(request: HttpRequest) -> HttpResponse:
    agent = _one_of(list(Agent.objects.operated_by(request.user)), request.POST.get("agent", ""))
    if not connections_of(request.user).filter(agent=agent).exists():
        connector = agent.connectors.create(
            name="Playground",
            streaming_enabled=True,
            stream_code=True,
            commands_enabled=True,
            capabilities=Capability.values,
        )
        record_change(request.user, connector, "Added, with the playground's switches on.", flag=ADDITION)
    return redirect(f"{reverse('admin:playground')}?agent={agent.pk}")
