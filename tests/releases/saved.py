"""What each release left behind, in a folder named for it. Once it is released, never edit or replace these files."""

import hashlib
import subprocess
from pathlib import Path

from django.apps import apps

from apps.devstack.binaries import SERVICES, fetch

FOLDER = Path(__file__).parent
RELEASES = sorted(dump.parent for dump in FOLDER.glob("*/database.dump"))
HISTORIES = sorted(FOLDER.glob("*/*.history.json"))


def postgres_tool(name, *arguments):
    subprocess.run([fetch(SERVICES) / name, "--no-owner", *arguments], check=True)


def files_in(reader):
    """The digest of each file in a feed, by its id."""
    parts = [part for message in reader.snapshot()["messages"] for part in message["parts"]]
    ids = [part["attachmentId"] for part in parts if part["kind"] == "file"]
    return {id: hashlib.sha256(reader.read(id).raise_for_status().content).hexdigest() for id in ids}


def own_models():
    return [model for model in apps.get_models() if model.__module__.startswith("apps.")]
