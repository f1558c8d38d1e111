from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.core import exceptions as django
from rest_framework import serializers

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    path: Path
    message: str
    line: int | None = None

    def __str__(self) -> str:
        return (
            f"{'.'.join(str(step)[:100] for step in self.path)}: {self.message}"
            if self.path
            else self.message
        )


class InvalidDefinition(Exception):
    def __init__(self, *faults: Fault) -> None:
        super().__init__(" ".join(map(str, faults)))
        self.faults = faults


def invalid(path: Path, message: str, line: int | None = None) -> InvalidDefinition:
    return InvalidDefinition(Fault(path, message, line))


@contextmanager
def faults_under(path: Path) -> Iterator[None]:
    """Places a serializer's errors in the document."""
    try:
        yield
    except (serializers.ValidationError, django.ValidationError) as error:
        raise InvalidDefinition(*_faults(serializers.as_serializer_error(error), path)) from None


_REMEDIES = {
    "Input should be a valid string.": "Give text, in quotes.",
    "Input should be a valid boolean.": "Write true or false, with no quotes.",
    "Input should be a valid integer.": "Write plain digits, with no quotes and no leading zero.",
    "Input should be a valid list.": "Put it in square brackets.",
    "No model has this name.": "A superuser can add it under Models in the admin.",
}


def _faults(errors: Any, path: Path) -> Iterator[Fault]:
    if isinstance(errors, Mapping):
        for name, nested in errors.items():
            yield from _faults(nested, path if name == "non_field_errors" else (*path, name))
    elif isinstance(errors, list):
        for nested in errors:
            yield from _faults(nested, path)
    else:
        yield Fault(path, f"{errors} {_REMEDIES.get(str(errors), '')}".strip())
