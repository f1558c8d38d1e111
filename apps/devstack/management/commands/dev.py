import signal
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.devstack.errors import DevstackError
from apps.devstack.services import free_port
from apps.devstack.stack import Stack
from formation.cli import DEV_DATA_DIR


class Command(BaseCommand):
    help = "Runs Formation on this machine, with its own Postgres and Temporal and a demo agent."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="Of the web process. 0 picks a free one.")
        parser.add_argument("--data-dir", type=Path, default=DEV_DATA_DIR, help="Where all data is kept.")
        parser.add_argument(
            "--services-only", action="store_true", help="Leave out the web process and the worker."
        )

    def handle(self, *args: Any, port: int, data_dir: Path, services_only: bool, **options: Any) -> None:
        if not 0 <= port <= 65535:
            raise CommandError("--port must be between 0 and 65535.")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        try:
            with Stack(data_dir=data_dir, port=port or free_port(), services_only=services_only) as stack:
                stack.start()
                self._announce(stack)
                stack.watch()
        except DevstackError as error:
            raise CommandError(error) from error
        except PermissionError as error:
            raise CommandError(
                f"{error}. If another user, or sudo, has run `dev` here, take {data_dir} back with chown -R."
            ) from error
        except KeyboardInterrupt:
            self.stdout.write(f"\nStopped. Your data is kept in {data_dir}.")

    def _announce(self, stack: Stack) -> None:
        credentials = stack.demo["credentials"]
        password = credentials["admin_password"] or "the password that you set"
        rows = {
            "Playground": f"{stack.url}/admin/playground/",
            "Log in as": f"{credentials['admin_user']} / {password}",
            "Model": stack.demo["model"],
            "Keys": f"{stack.dev_file} (API token, connection secret)",
        }
        if stack.demo["shows_remarks"]:
            rows["Streaming"] = (
                "“Stream remarks too” is on for the demo, so readers see remarks before tool calls."
            )
        if stack.roles:
            title = "Formation is running. Ctrl-C stops it."
        else:
            title = f"The services are running. Start `serve --port {stack.port}` and `worker` yourself."
        self.stdout.write(self.style.SUCCESS(f"\n{title}\n\n"))
        self.stdout.write("".join(f"  {name:<12}{value}\n" for name, value in rows.items()) + "\n")
        self.stdout.flush()
        if stack.warning:
            self.stderr.write(f"Warning: {stack.warning}\n\n", self.style.WARNING)
