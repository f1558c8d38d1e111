import os
import sys
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import IntegrityError

from apps.agents.models import Agent
from apps.connectors.models import Connector, ConnectorKind
from apps.definitions.applying import apply
from apps.definitions.differences import lines_of
from apps.definitions.errors import InvalidDefinition
from apps.definitions.files import AgentFile
from apps.definitions.writing import Author, Outcome
from formation.text import storable


class Command(BaseCommand):
    help = "Create or update an agent from a YAML or JSON file, and print the difference."
    requires_system_checks: Any = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="As export_agent prints it. - reads standard input.")
        parser.add_argument(
            "--dry-run", action="store_true", help="Print the difference, and change nothing."
        )
        parser.add_argument("--user", help="Act with this operator's rights, and under their name.")

    def handle(self, *, file: str, dry_run: bool, user: str | None, **_: Any) -> None:
        operator = (
            None if user is None else User.objects.filter(username=storable(user), is_active=True).first()
        )
        if user is not None and operator is None:
            raise CommandError(f"No active user is named {user!r}.")
        try:
            source = AgentFile(file, sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
        try:
            document = source.read()
            outcome = apply(document, Author(user=operator, variables=os.environ), dry_run=dry_run)
        except InvalidDefinition as error:
            raise CommandError("\n".join([*source.explain(error), "Nothing was changed."])) from None
        except Agent.DoesNotExist:
            raise CommandError(f"{operator} does not operate this agent. Nothing was changed.") from None
        except IntegrityError:
            raise CommandError("Another change got there first. Apply the file again.") from None
        self._report(outcome, document["slug"].strip())

    def _report(self, outcome: Outcome, slug: str) -> None:
        for change in outcome.changes:
            self.stdout.write(f"{change.path or slug}{'' if change.field else f' ({change.action})'}")
            for line in [*lines_of(change), *([f"! {change.warning}"] if change.warning else [])]:
                self.stdout.write(f"  {line}")
        for note in outcome.notes:
            self.stdout.write(note)
        if outcome.left_out:
            self.stdout.write(f"Not in the file, and so kept as stored: {', '.join(outcome.left_out)}.")
        if not outcome.changes:
            self.stdout.write("No changes.")
        elif outcome.revision is None:
            self.stdout.write("This was a dry run, so nothing was changed.")
        else:
            added = [each.name for each in outcome.changes if each.action == "added" and "kind" in each.after]
            for each in Connector.objects.live().filter(
                agent__slug=slug, kind=ConnectorKind.GENERIC, name__in=added
            ):
                self.stdout.write(f"The id of the connection “{each}” is {each.pk}.")
            self.stdout.write(f"Applied. {slug} is at revision {outcome.revision}.")
