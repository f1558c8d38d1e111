from typing import Any

from axes.utils import reset
from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest

from apps.agents.actions import end_sessions, revoke_tokens
from apps.agents.models import Agent
from formation.admin.base import Page
from formation.admin.display import badge, moment
from formation.admin.operations import operation
from formation.audit import record_change

admin.site.unregister([Group, User])


# By the user's relation to agents.
_ROLES = {"agents": "operators", "supported_agents": "support"}
_AGENTS: Any = ("Agents", {"fields": [tuple(_ROLES)]})


class AgentsField(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, label: str, help_text: str) -> None:
        agents = Agent.objects.only("name", "slug").order_by("name", "slug")
        super().__init__(agents, required=False, label=label, help_text=help_text)

    def label_from_instance(self, obj: Any) -> str:
        """Two agents may have one name."""
        return f"{obj.name} ({obj.slug})"


class WithAgents(forms.ModelForm):
    agents = AgentsField("Operates", "They manage these and read their conversations. Superusers always can.")
    supported_agents = AgentsField("Supports", "They read, reply and decide approvals, and see no settings.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for relation in _ROLES if self.instance.pk else ():
            self.initial[relation] = list(getattr(self.instance, relation).all())


class NewOperatorForm(WithAgents, UserCreationForm):
    pass


class OperatorForm(WithAgents):
    class Meta:
        labels = {"is_staff": "May log in", "is_superuser": "Superuser"}
        help_texts = {
            "is_active": "Turn this off when someone leaves. Their sessions and tokens end for good. The log stays.",
            "is_staff": "They work on the agents that list them. With this off, their API tokens still work.",
            "is_superuser": "Manages models, users and every agent.",
        }


def _api_only(user: Any) -> bool:
    return user.is_active and not user.is_staff and user.token_count > 0


def _revocation_warning(user: User) -> str:
    names = ", ".join(f"“{token}”" for token in user.api_tokens.filter(revoked_at=None).order_by("pk"))
    return f"Whatever uses these is refused from now on: {names}." if names else "They have none."


@admin.register(User)
class OperatorAdmin(Page, UserAdmin):
    about = "People who log in here, and the agents that they operate or support."
    superusers_only = True
    add_form = NewOperatorForm
    add_form_template = None
    add_fieldsets = [("Account", {"fields": ["username", "password1", "password2"]}), _AGENTS]
    change_form_template = "console/user.html"
    change_user_password_template = "console/password.html"
    fieldsets = [
        ("Account", {"fields": ["username", ("first_name", "last_name"), "email"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser"]}),
        _AGENTS,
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

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Each agent's own history says who joined or left it."""
        user = form.instance
        for relation, role in _ROLES.items():
            if relation not in form.changed_data:
                continue
            before, after = set(form.initial.get(relation, ())), set(form.cleaned_data[relation])
            getattr(user, relation).set(after)
            for agent in before ^ after:
                entry = (
                    f"Added {user} to its {role}." if agent in after else f"Removed {user} from its {role}."
                )
                record_change(request.user, agent, entry)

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

    @operation(question="Revoke the tokens of {}?", warning=_revocation_warning)
    def revoke_tokens(self, request: HttpRequest, user: User) -> None:
        if revoke_tokens(user):
            record_change(request.user, user, "Revoked all tokens.")
        messages.success(request, f"Revoked the tokens of {user}.")
