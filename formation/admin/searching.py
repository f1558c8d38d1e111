"""Narrowing a list: by day, and by an id as the pages write it."""

import re
from datetime import UTC, date, datetime, time
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

# Such as "Run d335592c", or "Revoked conversation <id>." with its full stop.
_ID = re.compile(r"(?:[a-z]+\s+){0,2}([0-9a-f]{8}[0-9a-f-]{0,28})\.?", re.IGNORECASE)


def id_in(term: str) -> str:
    """The id, or the start of one, that a search names. Empty if it names none."""
    match = _ID.fullmatch(term.strip())
    return match[1].lower() if match else ""


def with_id(term: str, field: str = "pk") -> Q:
    """A range, so that the field's index serves the start of an id too."""
    digits = id_in(term).replace("-", "")[:32]
    if not digits:
        return Q(pk__in=[])
    return Q(**{f"{field}__range": [UUID(digits.ljust(32, filler)) for filler in "0f"]})


class DayFilter(admin.SimpleListFilter):
    """One end of a period of UTC days. The day itself is included."""

    is_date = True
    lookup: str
    time_of_day: time

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[Any]:
        return []

    def has_output(self) -> bool:
        return True

    def day(self) -> date | None:
        return forms.DateField(required=False).clean(self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        try:
            day = self.day()
        except forms.ValidationError:
            return queryset.none()
        if day is None:
            return queryset
        return queryset.filter(**{self.lookup: datetime.combine(day, self.time_of_day, UTC)})


class FromDay(DayFilter):
    title = parameter_name = "from"
    lookup, time_of_day = "created_at__gte", time.min


class ToDay(DayFilter):
    title = parameter_name = "to"
    lookup, time_of_day = "created_at__lte", time.max
