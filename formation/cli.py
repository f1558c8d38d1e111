"""The entry point of `manage.py` and of the `formation` command."""

import base64
import gc
import json
import os
import secrets
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

DEV_DATA_DIR = Path(".formation")
DEV_FILE_NAME = "dev.json"


def main() -> None:
    collect_less_often()
    arguments = sys.argv[1:] or ["help"]
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "formation.settings")
    if arguments[0] in ("version", "--version"):
        print(_version())
        return
    if arguments[0] == "dev":
        # It makes the database and the secrets that the real settings need, and passes them to its children.
        settings.configure(INSTALLED_APPS=["apps.devstack"])
    elif arguments[0] == "help" or "--help" in arguments or "-h" in arguments:
        # Help opens no connection, but listing the commands loads the settings.
        os.environ.update({"DATABASE_URL": "postgres:///unused", **new_secrets()})
    elif not os.environ.get("DATABASE_URL", "").strip():
        _join_dev_stack()
    try:
        # Django would put off a bad setting's error, and then show it as a traceback.
        _ = settings.INSTALLED_APPS
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def collect_less_often() -> None:
    """At the default of 700, importing and migrating spend much of their time in full collections."""
    gc.set_threshold(10_000)


def new_secrets() -> dict[str, str]:
    return {
        "SECRET_KEY": secrets.token_urlsafe(50),
        "FORMATION_ENCRYPTION_KEYS": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    }


def environment_with(stack_env: dict[str, str]) -> dict[str, str]:
    """This process's variables and a stack's, less the developer's own Temporal key or TLS settings."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
    return own | stack_env


def _join_dev_stack() -> None:
    dev_file = DEV_DATA_DIR / DEV_FILE_NAME
    if dev_file.exists():
        joined = environment_with(json.loads(dev_file.read_text())["env"])
        os.environ.clear()
        os.environ.update(joined)
        print(f"DATABASE_URL is not set, so this uses the development stack in {dev_file}.", file=sys.stderr)
    elif DEV_DATA_DIR.is_dir():
        print(f"The development stack in {DEV_DATA_DIR} is not running. `dev` starts it.", file=sys.stderr)


def _version() -> str:
    try:
        return f"Formation {version('formation')}"
    except PackageNotFoundError:
        return "Formation, run from a checkout"
