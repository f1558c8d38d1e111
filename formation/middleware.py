from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from formation.database import Outage
from formation.errors import unavailable


class OutageMiddleware(MiddlewareMixin):
    """Pages answer an outage as the APIs do: 503, with a time to try again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Outage):
            return None
        return HttpResponse(render_to_string("503.html"), status=503, headers=unavailable().headers)
