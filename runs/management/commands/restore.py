import shutil
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from runs.backup.archive import Archive
from runs.backup.restoring import restore
from runs.management.schema import start_up_lock
from runs.problems import Refusal


class Command(BaseCommand):
    help = "Restores a backup into an empty installation, on SQLite or PostgreSQL."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="the archive, or - for standard input")
        parser.add_argument(
            "--check", action="store_true", help="only check that the archive is whole"
        )

    def handle(self, *args: Any, **options: Any) -> str:
        try:
            with _seekable(options["file"]) as file:
                archive = Archive(file)
                if not options["check"]:
                    with start_up_lock():
                        restore(archive)
        except Refusal as refusal:
            raise CommandError(f"{refusal.message} Nothing was changed.") from None
        except OSError as error:
            raise CommandError(f"{options['file']} cannot be read: {error.strerror}.") from None
        except DatabaseError as error:
            raise CommandError(f"Nothing was restored. The database says: {error}") from None
        manifest = archive.manifest
        return (
            f"{'The archive is whole:' if options['check'] else 'Restored'} {manifest.contents}, "
            f"as of {manifest.created_at} (benchdash {manifest.version})"
        )


@contextmanager
def _seekable(name: str) -> Iterator[IO[bytes]]:
    """A ZIP file is read from its end, so a pipe goes through a temporary file."""
    with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
        if file.seekable():
            yield file
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                yield copy
