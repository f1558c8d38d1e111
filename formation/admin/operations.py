"""Buttons on an object's page. Each is a method of its admin, and gets only objects that the user may see."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.http import url_has_allowed_host_and_scheme

from formation.admin.display import url_of

Method = Callable[[Any, HttpRequest, Any], HttpResponse | None]


@dataclass(frozen=True)
class Operation:
    """Served at `<object>/<method's name>/`. A method that returns nothing leads back to the object's page."""

    method: Method
    verb: str
    warning: str
    reads: bool

    def serve(self, model_admin: admin.ModelAdmin, request: HttpRequest, object_id: str) -> HttpResponse:
        instance = model_admin.get_object(request, object_id)
        assert instance is not None
        if request.method == "GET" and self.warning:
            context = {
                **model_admin.admin_site.each_context(request),
                "title": f"{self.verb} “{instance}”?",
                "opts": model_admin.opts,
                "original": instance,
                "verb": self.verb,
                "warning": self.warning,
            }
            return TemplateResponse(request, "console/confirm.html", context)
        allowed = "GET" if self.reads else "POST"
        if request.method != allowed:
            return HttpResponseNotAllowed([allowed])
        try:
            response = self.method(model_admin, request, instance)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
            response = None
        return response or HttpResponseRedirect(_next_page(request) or url_of(instance))


def operation(*, verb: str = "", warning: str = "", reads: bool = False) -> Callable[[Method], Operation]:
    """With a `warning`, GET asks for confirmation first. One that only `reads` answers GET and not POST."""
    return lambda method: Operation(method, verb, warning, reads)


def _next_page(request: HttpRequest) -> str:
    target = request.POST.get("next", "")
    return target if url_has_allowed_host_and_scheme(target, allowed_hosts=None) else ""
