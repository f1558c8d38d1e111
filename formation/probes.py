"""What load balancers and Prometheus ask of a web process."""

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from formation.database import Outage
from formation.errors import Refusal, unavailable
from formation.metrics import scrape_refusal


def _refused(refusal: Refusal) -> HttpResponse:
    return JsonResponse(refusal.body, status=refusal.status, headers=refusal.headers)


def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Outage:
        return _refused(unavailable())
    return JsonResponse({"status": "ok"})


def metrics(request: HttpRequest) -> HttpResponse:
    if refusal := scrape_refusal(request.headers.get("Authorization", "")):
        return _refused(refusal)
    return HttpResponse(generate_latest(), content_type=CONTENT_TYPE_LATEST)
