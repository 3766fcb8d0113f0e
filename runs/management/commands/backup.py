import signal
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError
from django.utils import timezone

from runs.backup.archive import save_backup, write_backup
from runs.problems import Refusal


class Command(BaseCommand):
    help = "Writes every project, account and permalink to one archive. The server may be running."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            default=".",
            help="a file; a folder, for a dated file in it (default: .); or - for standard output",
        )
        parser.add_argument("--force", action="store_true", help="replace the file if it exists")

    def handle(self, *args: Any, **options: Any) -> None:
        # As an exception, a request to stop also removes the unfinished file.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        try:
            if options["file"] == "-":
                self._to_standard_output()
            else:
                path = _destination(options["file"], options["force"])
                self.stdout.write(f"Backed up {save_backup(path).contents} to {path}")
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        except OSError as error:
            raise CommandError(f"{options['file']} cannot be written: {error.strerror}.") from None
        except DatabaseError as error:
            raise CommandError(f"No backup was made. The database says: {error}") from None

    def _to_standard_output(self) -> None:
        if sys.stdout.isatty():
            raise CommandError(
                "A terminal would garble the archive. Redirect it; in compose, use `exec -T`."
            )
        written = write_backup(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        print(f"Backed up {written.contents}", file=sys.stderr)


def _destination(given: str, force: bool) -> Path:
    path = Path(given)
    if path.is_dir() or given.endswith("/"):
        path /= f"benchdash-{timezone.now():%Y%m%d-%H%M%S}.zip"
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a file. Give - to write to standard output.")
    if path.exists() and not force:
        raise CommandError(f"{path} exists. Choose another name, or add --force to replace it.")
    return path.resolve()
