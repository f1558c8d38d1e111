"""Export and Erase in the admin. The actor's id is in the query, as it may hold any character."""

from uuid import UUID

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_GET, require_http_methods
from rest_framework.exceptions import ValidationError

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.console.actors.actor import Actor
from apps.console.actors.erasure import ERASED, erase_actor
from apps.console.actors.export import EXPORTED, export_response
from formation.admin.display import visible_edges
from formation.audit import record_change
from formation.fields import IdField


def connectors_of(request: HttpRequest) -> QuerySet[Connector]:
    """Removed ones too, as their conversations stay."""
    return Connector.objects.filter(agent__in=Agent.objects.operated_by(request.user))


@require_GET
def export(request: HttpRequest, connector_id: UUID) -> HttpResponseBase:
    actor = _actor(request, connector_id)
    record_change(request.user, actor.connector, EXPORTED)
    return export_response(actor)


@require_http_methods(["GET", "POST"])
def erase(request: HttpRequest, connector_id: UUID) -> HttpResponse:
    actor = _actor(request, connector_id)
    if request.method == "GET":
        context = {
            **admin.site.each_context(request),
            "title": f"Erase {visible_edges(actor.id)}?",
            "actor": actor,
        }
        return TemplateResponse(request, "console/erase_actor.html", context)
    record_change(request.user, actor.connector, ERASED)
    erase_actor(actor)
    messages.success(request, f"Erased the actor from “{actor.connector}”.")
    return redirect("admin:conversations_conversation_changelist")


def _actor(request: HttpRequest, connector_id: UUID) -> Actor:
    connector = get_object_or_404(connectors_of(request), pk=connector_id)
    try:
        return Actor(connector, IdField().run_validation(request.GET.get("actor_id")))
    except ValidationError:
        raise Http404 from None
