from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from apps.agents.admin_scope import AgentScoped
from apps.agents.models import Agent
from apps.conversations.disclosure import why_undisclosable
from formation.admin.base import Record
from formation.admin.operations import operation


class Watched(AgentScoped, Record):
    """A page with a conversation's text. While it is open, it keeps asking whether it is still true."""

    def conversation_id(self, instance: Any) -> UUID:
        raise NotImplementedError

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        return {
            "undisclosable": why_undisclosable(self.conversation_id(instance)),
            "operates": Agent.objects.operated_by(request.user).contains(self.agent_of(instance)),
        }

    @operation(reads=True)
    def standing(self, request: HttpRequest, instance: Any) -> HttpResponse:
        return HttpResponse(why_undisclosable(self.conversation_id(instance)), content_type="text/plain")
