from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views.defaults import page_not_found

from formation.admin.lockout import remember_browser
from formation.database import Outage
from formation.errors import unavailable


class KnownBrowserMiddleware(MiddlewareMixin):
    """Marks the browser in which a login has just succeeded."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        at_login = request.resolver_match and request.resolver_match.view_name == settings.LOGIN_URL
        if at_login and response.status_code == 302 and request.user.is_authenticated:
            remember_browser(request, response)
        return response


class OutageMiddleware(MiddlewareMixin):
    """Pages answer an outage as the APIs do: 503, with a time to try again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Outage):
            return None
        return HttpResponse(render_to_string("503.html"), status=503, headers=unavailable().headers)


class NotFoundMiddleware(MiddlewareMixin):
    """Under DEBUG, Django would answer with its list of routes, which is of no use to an operator."""

    def __init__(self, get_response: Any) -> None:
        if not settings.DEBUG:
            raise MiddlewareNotUsed
        super().__init__(get_response)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return page_not_found(request, error) if isinstance(error, Http404) else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        has_no_route = response.status_code == 404 and request.resolver_match is None
        return page_not_found(request, Http404()) if has_no_route else response
