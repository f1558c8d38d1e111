import os
import re
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


class _Environment(environ.Env):
    def get_value(self, var: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().get_value(var, *args, **kwargs)
        except ValueError:
            raise ImproperlyConfigured(f"{var} must be a number. Unset it to use the default.") from None

    @classmethod
    def parse_value(cls, value: Any, cast: Any) -> Any:
        # django-environ drops what it cannot read in a float, so that 10m would be 10 and 1e3 would be 13.
        return float(value) if cast is float else super().parse_value(value, cast)


env = _Environment()


def secret(name: str) -> str:
    """Not through `env`, which takes a value that begins with $ for the name of another variable."""
    return os.environ.get(name, "").strip()


def required(name: str, remedy: str) -> str:
    if not (value := secret(name)):
        raise ImproperlyConfigured(f"{name} is not set. {remedy}")
    return value


def comma_separated(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


def words(value: str) -> list[str]:
    """Separated by commas, semicolons or white space. Docker's env files pass quotes on."""
    return re.findall(r"""[^\s,;"']+""", value)
