"""A migration operation for tables that are in use."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import OperationalError, migrations, transaction
from psycopg.errors import LockNotAvailable

# While a statement waits for a table's lock, every later write waits behind it.
LOCK_TIMEOUT = "500ms"
TRIES = 60


class WithoutBlockingWrites(migrations.SeparateDatabaseAndState):
    """Run operations in one transaction that gives way whenever their table is busy, and tries again."""

    def __init__(self, operations: list[Any]) -> None:
        super().__init__(database_operations=operations, state_operations=operations)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        _give_way(
            schema_editor, partial(super().database_forwards, app_label, schema_editor, from_state, to_state)
        )

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        _give_way(
            schema_editor, partial(super().database_backwards, app_label, schema_editor, from_state, to_state)
        )


def _give_way(schema_editor: Any, change: Callable[[], None]) -> None:
    for tries_left in reversed(range(TRIES)):
        try:
            with transaction.atomic(using=schema_editor.connection.alias):
                schema_editor.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")
                return change()
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable) or not tries_left:
                raise
            time.sleep(1)
    return None
