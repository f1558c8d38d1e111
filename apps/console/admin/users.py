from typing import Any

from axes.utils import reset
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest

from formation.admin.base import Page
from formation.admin.display import badge, moment
from formation.admin.operations import operation
from formation.audit import record_change

admin.site.unregister([Group, User])


class OperatorForm(ModelForm):
    class Meta:
        labels = {"is_staff": "May log in", "is_superuser": "Superuser"}
        help_texts = {
            "is_active": "Turn this off when someone leaves. It ends their sessions and tokens, and keeps the log.",
            "is_staff": "They operate the agents that list them.",
            "is_superuser": "Manages models, users and every agent.",
        }


@admin.register(User)
class OperatorAdmin(Page, UserAdmin):
    about = "People who log in here. An agent's page says which of them operate it."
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
    list_display = ["username", "role", "operates", "seen"]
    list_filter = ()
    search_help_text = "Name or email"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("agents")

    def role(self, user: User) -> str:
        if not (user.is_active and user.is_staff):
            return badge("disabled", "No access")
        return badge("superuser" if user.is_superuser else "operator")

    def operates(self, user: User) -> str:
        return "Every agent" if user.is_superuser else ", ".join(agent.name for agent in user.agents.all())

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
