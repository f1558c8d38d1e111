"""A migration operation for tables that are in use. Released migrations import it, so it must not change."""

from collections.abc import Callable
from functools import partial
from time import sleep
from typing import Any

from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import OperationalError, migrations, transaction
from django.db.migrations.operations.base import Operation
from psycopg.errors import LockNotAvailable

# While a statement waits for a table's lock, every later write waits behind it.
LOCK_TIMEOUT = "300ms"
PAUSE_SECONDS = 1
TRIES = 100


class WithoutBlockingWrites(migrations.SeparateDatabaseAndState):
    """Change one model's table in a transaction that gives way whenever it is busy, and tries again."""

    def __init__(self, operations: list[Any]) -> None:
        super().__init__(database_operations=operations, state_operations=operations)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        change = partial(super().database_forwards, app_label, schema_editor, from_state, to_state)
        _give_way(schema_editor, self._table(app_label, to_state), change)

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        change = partial(super().database_backwards, app_label, schema_editor, from_state, to_state)
        _give_way(schema_editor, self._table(app_label, to_state), change)

    def _table(self, app_label: str, state: Any) -> str:
        operations: Any = self.database_operations
        [model_name] = {operation.model_name for operation in operations}
        return state.apps.get_model(app_label, model_name)._meta.db_table


class CascadeInDatabase(Operation):
    """Constrain a new table's foreign key, declared with `db_constraint=False`, ON DELETE CASCADE.

    Django cascades only in Python, so a plain DELETE would be refused.
    """

    def __init__(self, model_name: str, field_name: str) -> None:
        self.model_name, self.field_name = model_name, field_name

    def state_forwards(self, app_label: str, state: Any) -> None:
        pass

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        add = "ADD CONSTRAINT {column}_cascades FOREIGN KEY ({column}) REFERENCES {parent} ON DELETE CASCADE"
        self._alter(app_label, schema_editor, to_state, add)

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        self._alter(app_label, schema_editor, to_state, "DROP CONSTRAINT {column}_cascades")

    def _alter(self, app_label: str, schema_editor: Any, state: Any, action: str) -> None:
        meta = state.apps.get_model(app_label, self.model_name)._meta
        field = meta.get_field(self.field_name)
        parent = field.related_model._meta.db_table
        statement = f"ALTER TABLE {meta.db_table} {action.format(column=field.column, parent=parent)}"
        _give_way(schema_editor, parent, partial(schema_editor.execute, statement))


class AddIndexBesideWrites(AddIndexConcurrently):
    """An interrupted build leaves an invalid index behind, so a second try drops that first."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        schema_editor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {self.index.name}")
        super().database_forwards(app_label, schema_editor, from_state, to_state)


def _give_way(schema_editor: Any, table: str, change: Callable[[], None]) -> None:
    for _ in range(TRIES):
        try:
            with transaction.atomic(using=schema_editor.connection.alias):
                # Autovacuum yields only to a wait longer than ours. Waiting for this lock blocks no write.
                schema_editor.execute(
                    f"LOCK {schema_editor.quote_name(table)} IN SHARE UPDATE EXCLUSIVE MODE"
                )
                schema_editor.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")
                return change()
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
            sleep(PAUSE_SECONDS)
    raise OperationalError(
        f"A long transaction keeps {table} busy. Find it in pg_stat_activity, end it, and migrate again."
    )
