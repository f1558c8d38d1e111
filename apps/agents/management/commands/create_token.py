from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.agents.models import ApiToken
from formation.text import storable

NAME_CHARACTERS = 200


class Command(BaseCommand):
    help = "Print a new operator API token. Only its hash is stored, so it cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="", help="What the token is for, as the admin lists it.")

    def handle(self, *, username: str, name: str, **_: Any) -> None:
        if len(name) > NAME_CHARACTERS:
            raise CommandError(f"--name is over {NAME_CHARACTERS} characters.")
        user = User.objects.filter(username=storable(username).strip()).first()
        if user is None:
            raise CommandError(
                f"No user is named {username!r}. Add one in the admin, or with createsuperuser."
            )
        if not user.is_active:
            raise CommandError(f"{user} is inactive, so a token would not work. Activate them in the admin.")
        self.stdout.write(ApiToken.objects.issue(user, name=storable(name)))
