"""Migrations that install an app's `sql/` files. A released file never changes: add a `_v2` beside it."""

import re
from importlib import resources

from django.db import migrations

_DEFINITION = re.compile(r"^CREATE (?:OR REPLACE )?FUNCTION ((\w+).*?\$\$;)", re.MULTILINE | re.DOTALL)


def install_functions(package: str, file_name: str, *, replacing: tuple[str, ...] = ()) -> migrations.RunSQL:
    """`replacing` names the files, oldest first, whose functions this one redefines. Reversing restores those."""
    source = _read(package, file_name)
    earlier = {
        name: definition
        for replaced in replacing
        for definition, name in _DEFINITION.findall(_read(package, replaced))
    }
    names = [name for _, name in _DEFINITION.findall(source)]
    reverse = [f"CREATE OR REPLACE FUNCTION {earlier[name]}" for name in names if name in earlier]
    if new := [name for name in names if name not in earlier]:
        reverse.append(f"DROP FUNCTION {', '.join(new)}")
    return migrations.RunSQL([source], [*reverse])


def _read(package: str, file_name: str) -> str:
    return (resources.files(package) / "sql" / file_name).read_text(encoding="utf-8")
