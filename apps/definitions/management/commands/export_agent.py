import io
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.agents.models import Agent
from apps.definitions.secrets import export
from apps.definitions.yaml_text import to_yaml
from formation.text import storable


class Command(BaseCommand):
    help = "Print an agent, its tool sources and its connections as YAML. Each secret is a ${VARIABLE}."
    requires_system_checks: Any = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")

    def handle(self, *, slug: str, **_: Any) -> None:
        agent = Agent.objects.filter(slug=storable(slug).strip()).first()
        if agent is None:
            slugs = ", ".join(Agent.objects.order_by("slug").values_list("slug", flat=True)[:20])
            raise CommandError(f"No agent has the slug {slug!r}. Some that do exist: {slugs or 'none'}.")
        # The file must be UTF-8, whatever the locale.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        self.stdout.write(to_yaml(export(agent)), ending="")
