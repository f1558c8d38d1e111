"""What an agent's support staff may reach. Whatever is not opened to them by name is closed."""

from typing import Any

from django.http import HttpRequest
from rest_framework import permissions
from rest_framework.request import Request

from apps.agents.models import Agent, AgentQuerySet

REFUSAL = (
    "Support staff may read conversations and runs, pause, reply and decide approvals, and nothing else."
)

_OPEN_PAGES = {
    *("index", "logout", "password_change", "password_change_done", "inbox", "inbox_count"),
    *(
        f"conversations_conversation_{view}"
        for view in ("changelist", "change", "standing", "file", "take_over", "hand_back", "reply")
    ),
    *(f"conversations_run_{view}" for view in ("changelist", "change", "standing")),
    *(f"runtime_approval_{view}" for view in ("changelist", "change", "approve", "deny")),
}


def only_supports(user: Any) -> bool:
    """Such a user cannot add an agent either, which would make them an operator."""
    return not user.is_superuser and hasattr(user, "support_account") and not user.agents.exists()


def page_is_open(url_name: str | None) -> bool:
    return url_name in _OPEN_PAGES


def agents_on_page(request: HttpRequest) -> AgentQuerySet:
    """Those whose rows this page of the admin may show or change."""
    if request.resolver_match and page_is_open(request.resolver_match.url_name):
        return Agent.objects.staffed_by(request.user)
    return Agent.objects.operated_by(request.user)


def route_is_open(view: Any) -> bool:
    """A view of the API lists such actions in `open_to_support`."""
    return getattr(view, "action", None) in getattr(view, "open_to_support", ())


class WithinRole(permissions.BasePermission):
    message = REFUSAL

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.user.is_authenticated and (route_is_open(view) or not only_supports(request.user))
