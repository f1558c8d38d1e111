"""Django's Postgres backend, made to outlast a frozen client and a restarted server."""

from functools import cached_property
from typing import Any

import psycopg
from django.db import OperationalError
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper
from psycopg_pool import ConnectionPool

# A process that freezes inside a transaction would keep its locks, and so block the worker that takes over its run.
# About when Temporal gives that run to another.
IDLE_TRANSACTION_SECONDS = 10


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """After a restart every pooled connection is dead. The pool's own check sleeps for seconds after each."""
        for _ in range(self.pool.max_size if self.pool else 0):
            connection = super().get_new_connection(conn_params)
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                self.pool.putconn(connection)
            else:
                return connection
        return super().get_new_connection(conn_params)

    def _set_autocommit(self, autocommit: bool) -> None:
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit:
            # LOCAL, because a transaction pool keeps no session.
            with self.wrap_database_errors:
                self.connection.execute(
                    f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'"
                )

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _ErrorWrapper(self)


class _ErrorWrapper(DatabaseErrorWrapper):
    wrapper: DatabaseWrapper

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        # A lost connection is worth trying again, whatever psycopg calls it. It calls it an internal error after
        # an idle transaction's timeout, and when PgBouncer adds an error of its own to Postgres's.
        connection = self.wrapper.connection
        if isinstance(error, psycopg.Error) and connection and connection.broken:
            self.wrapper.errors_occurred = True
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)
