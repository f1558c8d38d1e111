"""Buttons on an object's page. Each is a method of its admin, and gets only objects that the user may see."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.http import url_has_allowed_host_and_scheme

from formation.admin.display import url_of

Method = Callable[[Any, HttpRequest, Any], HttpResponse | None]


@dataclass(frozen=True)
class PageOperation:
    """Served at `<object>/<method's name>/`. A method that returns nothing leads back to the object's page."""

    method: Method
    question: str
    warning: str | Callable[[Any], str]
    reads: bool
    calls_out: bool

    def serve(self, model_admin: admin.ModelAdmin, request: HttpRequest, object_id: str) -> HttpResponse:
        instance = model_admin.get_object(request, object_id)
        assert instance is not None
        if request.method == "GET" and self.warning:
            context = {
                **model_admin.admin_site.each_context(request),
                "title": self.question.format(instance),
                "opts": model_admin.opts,
                "original": instance,
                "verb": self.question.split()[0],
                "warning": self.warning(instance) if callable(self.warning) else self.warning,
            }
            return TemplateResponse(request, "console/confirm.html", context)
        if request.method == "GET" and not self.reads:
            # As after a login, which repeats the address of a POST but not the POST.
            return HttpResponseRedirect(url_of(instance))
        allowed = "GET" if self.reads else "POST"
        if request.method != allowed:
            return HttpResponseNotAllowed([allowed])
        if self.calls_out:
            # Back to the pool, which must not run dry because another server is slow.
            connection.close()
        # A change commits together with its entry in the history.
        with nullcontext() if self.calls_out else transaction.atomic():
            try:
                response = self.method(model_admin, request, instance)
            except ValidationError as error:
                messages.error(request, " ".join(error.messages))
                response = None
        return response or HttpResponseRedirect(posted_address(request, "next") or url_of(instance))


def operation(
    *,
    question: str = "",
    warning: str | Callable[[Any], str] = "",
    reads: bool = False,
    calls_out: bool = False,
) -> Callable[[Method], PageOperation]:
    """With a `question` and a `warning`, GET asks first. One that only `reads` answers GET and not POST."""
    return lambda method: PageOperation(method, question, warning, reads, calls_out)


def posted_address(request: HttpRequest, name: str) -> str:
    """Empty unless it is on this site."""
    target = request.POST.get(name, "")
    return target if url_has_allowed_host_and_scheme(target, allowed_hosts=None) else ""
