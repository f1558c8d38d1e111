"""What each release left behind, in a folder named for it. Never edit or replace these files."""

import subprocess
from pathlib import Path

from django.apps import apps

from apps.devstack.binaries import SERVICES, fetch

FOLDER = Path(__file__).parent
RELEASES = sorted(dump.parent for dump in FOLDER.glob("*/database.dump"))
HISTORIES = sorted(FOLDER.glob("*/*.history.json"))


def postgres_tool(name, *arguments):
    subprocess.run([fetch(SERVICES) / name, "--no-owner", *arguments], check=True)


def own_models():
    return [model for model in apps.get_models() if model.__module__.startswith("apps.")]
