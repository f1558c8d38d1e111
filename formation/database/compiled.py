"""Queries that every turn or poll makes. The ORM takes longer to build and compile one than Postgres to run it."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from inspect import signature
from typing import Any, Generic, TypeVar, TypeVarTuple

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, Expression, F, Func, Q, QuerySet

Arguments = TypeVarTuple("Arguments")
Row = TypeVar("Row")


class _Argument(Expression):
    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


def among(field: str, values: list[Any]) -> Q:
    """Like `__in`, with the same SQL for any number of values, so that the list can be an argument."""
    return Q(
        Func(
            F(field),
            values,
            template="(%(expressions)s))",
            arg_joiner=" = ANY (",
            output_field=BooleanField(),
        )
    )


class Compiled(Generic[Row, *Arguments]):
    """Decorates a function that builds a queryset.

    The function is called once, with a placeholder for each argument, so it may only use them as values in SQL.
    """

    def __init__(self, build: Callable[[*Arguments], QuerySet[Any, Row]]) -> None:
        self._build = build

    def all(self, *arguments: *Arguments, most: int | None = None) -> list[Row]:
        """`most` is for a limit that varies, which a slice would fix in the SQL."""
        queryset, shared, sql, constants = self._compiled
        values = [arguments[each.position] if isinstance(each, _Argument) else each for each in constants]
        if most is not None:
            sql, values = f"{sql} LIMIT %s", [*values, most]
        compiler = copy(shared)
        compiler.connection, compiler.as_sql = connections[DEFAULT_DB_ALIAS], lambda: (sql, values)
        fresh = queryset.all()
        vars(fresh.query)["get_compiler"] = lambda *_, **__: compiler
        return list(fresh)

    def first(self, *arguments: *Arguments) -> Row | None:
        return next(iter(self.all(*arguments)), None)

    def get(self, *arguments: *Arguments) -> Row:
        for row in self.all(*arguments):
            return row
        raise self._compiled[0].model.DoesNotExist

    @cached_property
    def _compiled(self) -> tuple[QuerySet[Any, Row], Any, str, Any]:
        placeholders: Any = map(_Argument, range(len(signature(self._build).parameters)))
        queryset = self._build(*placeholders)
        compiler = queryset.query.chain().get_compiler(DEFAULT_DB_ALIAS)
        sql, constants = compiler.as_sql()
        return queryset, compiler, sql, constants
