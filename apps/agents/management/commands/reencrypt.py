from typing import Any

from django.core.management.base import BaseCommand, CommandError

from apps.agents.credentials import encrypted_fields, reencrypt
from formation.encryption import MissingKey


class Command(BaseCommand):
    help = (
        "Rewrite every stored credential under the first of FORMATION_ENCRYPTION_KEYS, so that the others can go. "
        "It is safe beside live edits."
    )

    def handle(self, **_: Any) -> None:
        rewritten = unreadable = 0
        for field in encrypted_fields():
            for pk in field.model._base_manager.values_list("pk", flat=True):
                try:
                    rewritten += reencrypt(field, pk)
                except MissingKey:
                    unreadable += 1
                    self.stderr.write(
                        f"No key decrypts {field.name} of {field.model._meta.verbose_name} {pk}."
                    )
        self.stdout.write(f"Credentials rewritten: {rewritten:,}.")
        if unreadable:
            raise CommandError(
                f"Credentials left as they were: {unreadable:,}. "
                "Add their key to FORMATION_ENCRYPTION_KEYS, or enter them again."
            )
