"""Migrates and seeds for `dev`, in a process of its own because `dev` runs without the real settings."""

import json
import os
import sys
from pathlib import Path

import django
from django.core.management import call_command

from formation.cli import collect_less_often

if __name__ == "__main__":
    collect_less_often()
    # Whatever the stack allows, the demo's own server is on loopback.
    os.environ["FORMATION_ALLOW_PRIVATE_URLS"] = "true"
    django.setup()
    call_command("migrate", verbosity=0, skip_checks=True)

    from apps.devstack.demo.seed import prepare_demo

    # Not among the arguments, where other users could read the API key.
    prepare_demo(Path(sys.argv[1]), **json.loads(os.environ["FORMATION_DEMO"]))
