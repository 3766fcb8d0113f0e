from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from benchdash import server
from runs.access.accounts import first_administrator_link
from runs.demo import load_demo
from runs.management.schema import migrate, start_up_lock


class Command(BaseCommand):
    help = "Brings the database up to date, then serves the pages and the API."
    # The checks would import the metrics before `server.serve` has said where they are shared.
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="default: %(default)s"
        )
        parser.add_argument("--workers", type=int, default=2, help="web processes (default: 2)")
        parser.add_argument("--demo", action="store_true", help="load the published studies")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["workers"] < 1:
            raise CommandError("--workers must be 1 or more.")
        listener = server.listen(options["bind"])
        migrate()
        with start_up_lock():
            if options["demo"]:
                load_demo()
            host, port = listener.getsockname()[:2]
            banner = server.banner(host, port, first_administrator_link())

        def print_banner() -> None:
            self.stdout.write(banner)
            self.stdout.flush()

        server.serve(listener, options["workers"], when_ready=print_banner)
