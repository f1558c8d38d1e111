from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from apps.conversations.models import Message
from apps.streaming import backfill

MAX_BATCH_SIZE = 1_000_000


class Command(BaseCommand):
    help = (
        "Rebuild every feed that is missing or disagrees with its conversation. "
        "It is safe beside live traffic, and after an interruption keeps what it had done."
    )
    # They import every view, and none of them bears on this.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument("--check", action="store_true", help="Only report, and exit 1 on a difference.")
        mode.add_argument(
            "--reset-cursors",
            action="store_true",
            help="After a database restore: also advance every sequence by 2^32, so that readers resnapshot.",
        )
        parser.add_argument(
            "--batch-size",
            type=int,
            default=backfill.BATCH_MESSAGES,
            metavar="N",
            help="Messages in one transaction (default: %(default)s). A conversation is never split.",
        )

    def handle(self, *, check: bool, reset_cursors: bool, batch_size: int, verbosity: int, **_: Any) -> None:
        if not 1 <= batch_size <= MAX_BATCH_SIZE:
            raise CommandError(f"--batch-size must be from 1 to {MAX_BATCH_SIZE:,}.", returncode=2)
        batches = self.with_progress(batch_size, hidden=not verbosity)
        if check:
            self.report(batches)
            return
        seen = rebuilt = 0
        for batch in batches:
            seen += len(batch)
            rebuilt += backfill.repair(batch)
            if reset_cursors:
                backfill.advance_feeds(batch)
        self.stdout.write(f"Conversations: {seen:,}. Feeds rebuilt: {rebuilt:,}.")
        if reset_cursors:
            backfill.advance_watermarks(batch_size)
            self.stdout.write("Every earlier cursor has expired.")

    def report(self, batches: Iterator[list[UUID]]) -> None:
        seen = wrong = 0
        for batch in batches:
            seen += len(batch)
            if found := backfill.disagreeing(batch):
                wrong += len(found)
                with tqdm.external_write_mode():
                    self.stdout.write(
                        "\n".join(f"Conversation {id} disagrees with its feed." for id in found)
                    )
        self.stdout.write(f"Conversations: {seen:,}. Feeds that disagree: {wrong:,}.")
        if wrong:
            raise CommandError("Run backfill_streams without --check to rebuild them.")

    def with_progress(self, batch_size: int, *, hidden: bool) -> Iterator[list[UUID]]:
        # In a log, each redraw stays.
        interval = 0.1 if self.stderr.isatty() else 10
        total = Message.objects.count()
        with tqdm(
            total=total, unit=" messages", unit_scale=True, mininterval=interval, disable=hidden
        ) as bar:
            for batch in backfill.batches(batch_size):
                yield batch.conversation_ids
                bar.update(batch.messages)
