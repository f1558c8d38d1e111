from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination

from formation.errors import invalid_request


class Pages(CursorPagination):
    page_size = 100
    max_page_size = 200
    page_size_query_param = "page_size"

    def get_ordering(self, request: Any, queryset: Any, view: Any) -> tuple[str, ...]:
        return view.ordering

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any] | None:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (NotFound, ValidationError, ValueError, DataError):
            # A cursor can decode well and still hold a position that its column cannot.
            raise invalid_request("cursor: Use the next or previous link of an earlier page.") from None

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        # DRF writes its own in OpenAPI 3.0's dialect.
        link = {"type": ["string", "null"], "format": "uri"}
        properties = {"next": link, "previous": link, "results": schema}
        return {"type": "object", "required": list(properties), "properties": properties}
