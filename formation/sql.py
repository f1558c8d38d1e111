"""Migrations that install SQL functions.

Today's functions are in each app's `sql/`, one file for each subject. A migration installs a copy of those that it
changes, from `migrations/sql/`, and that copy never changes. A test compares the result with today's files.
"""

import re
from importlib import resources

from django.db import migrations

_DEFINITION = re.compile(r"^CREATE (?:OR REPLACE )?FUNCTION ((\w+).*?\$\$;)", re.MULTILINE | re.DOTALL)


def install_functions(package: str, file_name: str, *, replacing: tuple[str, ...] = ()) -> migrations.RunSQL:
    """`replacing` names the files, oldest first, whose functions this one redefines. Reversing restores those."""
    source = frozen_sql(package, file_name)
    earlier = {
        name: definition
        for replaced in replacing
        for definition, name in _DEFINITION.findall(frozen_sql(package, replaced))
    }
    names = [name for _, name in _DEFINITION.findall(source)]
    reverse = [f"CREATE OR REPLACE FUNCTION {earlier[name]}" for name in names if name in earlier]
    if new := [name for name in names if name not in earlier]:
        reverse.append(f"DROP FUNCTION {', '.join(new)}")
    return migrations.RunSQL([source], [*reverse])


def frozen_sql(package: str, file_name: str) -> str:
    return (resources.files(package) / "migrations" / "sql" / file_name).read_text(encoding="utf-8")


def drop_functions(package: str, *file_names: str) -> migrations.RunSQL:
    names = {
        name for file_name in file_names for _, name in _DEFINITION.findall(frozen_sql(package, file_name))
    }
    return migrations.RunSQL(f"DROP FUNCTION {', '.join(sorted(names))}")
