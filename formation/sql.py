"""Migrations that install an app's `sql/` files. A released file never changes: add a `_v2` beside it."""

import re
from importlib import resources

from django.db import migrations


def install_functions(package: str, file_name: str) -> migrations.RunSQL:
    source = (resources.files(package) / "sql" / file_name).read_text(encoding="utf-8")
    names = re.findall(r"^CREATE FUNCTION (\w+)", source, re.MULTILINE)
    return migrations.RunSQL([source], [f"DROP FUNCTION {', '.join(names)}"])
