"""Django's Postgres backend, made to outlast a frozen client and a restarted server."""

import select
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any, Self

import psycopg
from django.db import transaction
from django.db.backends.postgresql import base, schema
from django.db.utils import DatabaseErrorWrapper
from psycopg import sql
from psycopg_pool import ConnectionPool

from formation.database.outages import Outage, raise_if_outage, track

# A process that freezes inside a transaction would keep its locks, and so block the worker that takes over its run.
# About when Temporal gives that run to another.
IDLE_TRANSACTION_SECONDS = 10


class _SchemaEditor(schema.DatabaseSchemaEditor):
    def __enter__(self) -> Self:
        super().__enter__()
        # On a slow machine, Django takes longer than the limit to build a migration's models.
        if self.atomic_migration:
            with self.connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        return self


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = _SchemaEditor
    pool: Any
    _opening_statement = ""

    @contextmanager
    def transaction_opening_with(self, statement: sql.Composable) -> Iterator[None]:
        """An outermost transaction. The statement goes out with its BEGIN, which saves a round trip."""
        with ExitStack() as stack:
            self._opening_statement = statement.as_string()
            try:
                stack.enter_context(transaction.atomic(durable=True))
            finally:
                self._opening_statement = ""
            yield

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """After a restart every pooled connection is dead. The pool's own check sleeps for seconds after each."""
        for _ in range(self.pool.max_size if self.pool else 0):
            connection = self._take_connection(conn_params)
            try:
                if _has_news(connection):
                    ConnectionPool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                self.pool.putconn(connection)
            else:
                return connection
        return self._take_connection(conn_params)

    def _take_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        track(connection)
        return connection

    def _start_transaction_under_autocommit(self) -> None:
        """`atomic` calls this where a backend has it. LOCAL, because a transaction pool keeps no session."""
        timeout = f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'"
        with self.wrap_database_errors:
            try:
                self.connection.execute(f"BEGIN; {timeout}; {self._opening_statement}")
            except psycopg.Error:
                # Django does not know of this transaction yet.
                with suppress(psycopg.Error):
                    self.connection.rollback()
                raise

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _ErrorWrapper(self)


def _has_news(connection: psycopg.Connection[Any]) -> bool:
    """A live connection that is idle has nothing to read, and seeing that takes no round trip."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))


class _ErrorWrapper(DatabaseErrorWrapper):
    wrapper: DatabaseWrapper

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        try:
            raise_if_outage(error, self.wrapper.connection)
        except Outage:
            self.wrapper.errors_occurred = True
            raise
        super().__exit__(kind, error, traceback)
