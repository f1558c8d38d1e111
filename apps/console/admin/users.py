from typing import Any

from axes.utils import reset
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest

from apps.agents.actions import end_sessions, revoke_tokens
from formation.admin.base import Page
from formation.admin.display import badge, moment
from formation.admin.operations import operation
from formation.audit import record_change

admin.site.unregister([Group, User])


class OperatorForm(ModelForm):
    class Meta:
        labels = {"is_staff": "May log in", "is_superuser": "Superuser"}
        help_texts = {
            "is_active": "Turn this off when someone leaves. Their sessions and tokens end for good. The log stays.",
            "is_staff": "They work on the agents that list them. With this off, their API tokens still work.",
            "is_superuser": "Manages models, users and every agent.",
        }


def _api_only(user: Any) -> bool:
    return user.is_active and not user.is_staff and user.token_count > 0


@admin.register(User)
class OperatorAdmin(Page, UserAdmin):
    about = "People who log in here. An agent's page says which of them operate or support it."
    superusers_only = True
    add_form = UserCreationForm
    add_form_template = None
    add_fieldsets = [("Account", {"fields": ["username", "password1", "password2"]})]
    change_form_template = "console/user.html"
    change_user_password_template = "console/password.html"
    fieldsets = [
        ("Account", {"fields": ["username", ("first_name", "last_name"), "email"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser"]}),
    ]
    filter_horizontal = ()
    form = OperatorForm
    list_display = ["username", "role", "operates", "supports", "seen"]
    list_filter = ()
    search_help_text = "Name or email"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        tokens = Count("api_tokens", filter=Q(api_tokens__revoked_at=None))
        return (
            super()
            .get_queryset(request)
            .annotate(token_count=tokens)
            .prefetch_related("agents", "supported_agents", "support_account")
        )

    def role(self, user: Any) -> str:
        if _api_only(user):
            return badge("api_only", "API only")
        if not (user.is_active and user.is_staff):
            return badge("disabled", "No access")
        if user.is_superuser:
            return badge("superuser")
        return badge("support" if hasattr(user, "support_account") and not user.agents.all() else "operator")

    def operates(self, user: User) -> str:
        return "Every agent" if user.is_superuser else ", ".join(agent.name for agent in user.agents.all())

    def supports(self, user: User) -> str:
        return ", ".join(agent.name for agent in user.supported_agents.all())

    @admin.display(description="last login")
    def seen(self, user: User) -> str | None:
        return moment(user.last_login) if user.last_login else None

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change=change, **options)
        if obj == request.user:
            # Nobody locks themselves out, so an installation always keeps a superuser.
            for name in ("is_active", "is_staff", "is_superuser"):
                form.base_fields[name].disabled = True
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not change:
            obj.is_staff = True
        super().save_model(request, obj, form, change)
        # When one is turned on as well, since it may have been turned off by other means than this page.
        if {"is_active", "is_staff"} & set(form.changed_data):
            end_sessions(obj)
        if "is_active" in form.changed_data:
            revoke_tokens(obj)

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        return {"api_only": _api_only(instance)}

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        if isinstance(form, self.change_password_form):
            return "Password set"
        return super().construct_change_message(request, form, formsets, add)

    @operation()
    def unlock(self, request: HttpRequest, user: User) -> None:
        if not reset(username=user.username):
            raise ValidationError(f"{user} has no failed logins.")
        record_change(request.user, user, "Cleared failed logins.")
        messages.success(request, f"{user} can try to log in again.")

    @operation(question="Revoke the tokens of {}?", warning="Whatever uses them is refused from now on.")
    def revoke_tokens(self, request: HttpRequest, user: User) -> None:
        if revoke_tokens(user):
            record_change(request.user, user, "Revoked all tokens.")
        messages.success(request, f"Revoked the tokens of {user}.")
