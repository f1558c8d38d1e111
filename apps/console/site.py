"""The admin site: its navigation, and the pages that belong to no one model."""

import re
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

# Each page is (label, icon, URL name, for superusers only).
_NAVIGATION = {
    "": [
        ("Overview", "chart", "index", False),
        ("Inbox", "inbox", "inbox", False),
        ("Playground", "play", "playground", False),
    ],
    "Set up": [
        ("Agents", "agent", "agents_agent_changelist", False),
        ("Connections", "plug", "connectors_connector_changelist", False),
        ("Tool sources", "tool", "tools_toolsource_changelist", False),
        ("Models", "chip", "agents_languagemodel_changelist", True),
    ],
    "Activity": [
        ("Conversations", "chat", "conversations_conversation_changelist", False),
        ("Runs", "pulse", "conversations_run_changelist", False),
        ("Approvals", "check", "runtime_approval_changelist", False),
        ("Deliveries", "send", "delivery_delivery_changelist", False),
        ("Ignored messages", "ban", "gateway_ignoredmessage_changelist", False),
    ],
    "Access": [
        ("API tokens", "key", "agents_apitoken_changelist", False),
        ("Users", "user", "auth_user_changelist", True),
        ("Change log", "list", "admin_logentry_changelist", True),
    ],
}


class ConsoleSite(admin.AdminSite):
    """Django builds the site while the apps are still loading, so it imports its views late."""

    site_header = site_title = "Formation"
    enable_nav_sidebar = False
    password_change_template = "console/password.html"

    def get_urls(self) -> list[Any]:
        from apps.console import inbox, overview, playground, playground_proxy
        from apps.console.actors import pages as actors

        own = [
            path("inbox/", self.admin_view(inbox.page), name="inbox"),
            path("inbox/count/", self.admin_view(inbox.count), name="inbox_count"),
            path("charts/", self.admin_view(overview.charts), name="charts"),
            path("workers/", self.admin_view(overview.workers), name="workers"),
            path("actors/<uuid:connector_id>/export/", self.admin_view(actors.export), name="actor_export"),
            path("actors/<uuid:connector_id>/erase/", self.admin_view(actors.erase), name="actor_erase"),
            path("playground/", self.admin_view(playground.page), name="playground"),
            path("playground/connect/", self.admin_view(playground.connect), name="playground_connect"),
            path(
                "playground/<uuid:connector_id>/<slug:chat>/",
                self.admin_view(playground_proxy.proxy),
                name="playground_proxy",
            ),
        ]
        # No page uses these two, and the second looks objects up without asking whose they are.
        unused = ("autocomplete", "view_on_site")
        return own + [url for url in super().get_urls() if getattr(url, "name", "") not in unused]

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """A button pressed after the login has ended leads to the login, and from there back to its page."""
        guarded = super().admin_view(_within_role(view), cacheable)

        @wraps(guarded)
        def inner(request: HttpRequest, *args: Any, **options: Any) -> Any:
            pressed = request.method == "POST" and "text/html" in request.headers.get("Accept", "")
            if not pressed or self.has_permission(request) or request.path == reverse("admin:logout"):
                return guarded(request, *args, **options)
            messages.warning(request, "Your login had ended, so that was not done. Press the button again.")
            return redirect_to_login(_page_of_button(request))

        return inner

    def login(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Once one tab has logged in, each of the others returns to its own page."""
        if request.method == "GET" and self.has_permission(request):
            return redirect(_in_admin(request.GET.get("next", "")) or "admin:index")
        return super().login(request, extra_context)

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        from apps.agents.support import only_supports
        from apps.console import overview

        return redirect("admin:inbox") if only_supports(request.user) else overview.page(request)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")

    def password_change_done(self, request: HttpRequest, extra_context: Any = None) -> Any:
        messages.success(request, "Changed your password.")
        return redirect("admin:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from apps.agents.models import Agent
        from apps.agents.support import only_supports
        from apps.console import inbox, overview

        context = super().each_context(request)
        if context["has_permission"]:
            context["only_supports"] = only_supports(request.user)
            context["navigation"] = _navigation(request, for_support=context["only_supports"])
            context["approvals_waiting"] = overview.pending_approvals(
                Agent.objects.staffed_by(request.user)
            ).count
            context["inbox_count"] = inbox.paused_for(request.user).count
        return context


def _within_role(view: Any) -> Any:
    @wraps(view)
    def inner(request: Any, *args: Any, **options: Any) -> Any:
        from apps.agents.support import only_supports, page_is_open

        if not page_is_open(request.resolver_match.url_name) and only_supports(request.user):
            raise PermissionDenied
        return view(request, *args, **options)

    return inner


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Logging in replaces the token that the forms in every other tab carry."""
    return render(request, "403_csrf.html", {"page": _page_of_button(request)}, status=403)


def _page_of_button(request: HttpRequest) -> str:
    path_and_query = re.sub(r"^https?://[^/]*", "", request.headers.get("Referer", ""))
    return _in_admin(path_and_query) or request.get_full_path()


def _in_admin(address: str) -> str:
    return address if address.startswith(reverse("admin:index")) else ""


def _navigation(request: HttpRequest, *, for_support: bool) -> list[tuple[str, list[dict[str, Any]]]]:
    from apps.agents.support import page_is_open

    def is_offered(name: str, superusers_only: bool) -> bool:
        if for_support:
            return page_is_open(name) and name != "index"
        return request.user.is_superuser or not superusers_only

    def entry(label: str, icon: str, name: str) -> dict[str, Any]:
        url = reverse(f"admin:{name}")
        current = request.path == url if name == "index" else request.path.startswith(url)
        return {"label": label, "icon": icon, "url": url, "current": current}

    return [
        (heading, [entry(*page[:3]) for page in pages if is_offered(*page[2:])])
        for heading, pages in _NAVIGATION.items()
    ]
