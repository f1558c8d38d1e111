"""Whatever goes wrong in an API view, as a response in the one shape."""

import logging
from typing import Any

from django.core import exceptions as django
from django.db import IntegrityError
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions as drf
from rest_framework.serializers import as_serializer_error

from formation.database import Outage
from formation.errors import Refusal, internal_error, invalid_fields, invalid_request, too_large, unavailable

logger = logging.getLogger(__name__)


def respond_to(error: Exception, context: dict[str, Any]) -> JsonResponse:
    refusal = _refusal_for(error)
    challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
    return JsonResponse(refusal.body, status=refusal.status, headers=refusal.headers | challenge)


def _refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case drf.ValidationError() | django.ValidationError():
            return invalid_fields(as_serializer_error(error))
        case drf.NotAuthenticated():
            return Refusal(
                401, "unauthenticated", "Send Authorization: Bearer TOKEN, or log in to the admin."
            )
        case drf.AuthenticationFailed():
            return Refusal(401, "unauthenticated", str(error))
        case drf.PermissionDenied():
            return Refusal(403, "forbidden", str(error))
        case Http404() | django.ObjectDoesNotExist():
            return Refusal(
                404, "not_found", "It does not exist, or belongs to an agent that you do not operate."
            )
        case drf.APIException():
            return Refusal(error.status_code, error.default_code, str(error))
        case django.RequestDataTooBig():
            return too_large()
        case django.SuspiciousOperation() | django.BadRequest() | MultiPartParserError():
            return invalid_request("The request is malformed. Send JSON, and only the documented parameters.")
        case IntegrityError():
            return Refusal(409, "conflict", "Another change got there first. Read it again, then retry.")
        case _ if isinstance(error, Outage):
            return unavailable()
    logger.error("An API request failed.", exc_info=error)
    return internal_error()


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    remedy = "Routes have no trailing slash." if request.path.endswith("/") else "/api/docs lists the routes."
    return JsonResponse(Refusal(404, "not_found", f"There is no such route. {remedy}").body, status=404)
