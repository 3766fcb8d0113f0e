import logging
import os
from argparse import ArgumentParser
from contextlib import suppress
from socket import gethostname
from typing import Any

from celery import signals
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from redis import RedisError

from benchdash import __version__, maintenance, memory, readiness
from benchdash.celery import app
from benchdash.server import prepare_to_fork
from runs.background import dispatch
from runs.management.schema import migrate

logger = logging.getLogger("benchdash.worker")


class Command(BaseCommand):
    help = "Computes comparisons for the servers that share its DATABASE_URL and REDIS_URL."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--concurrency",
            type=int,
            default=3,
            help="processes, of which long comparisons leave one free (default: 3)",
        )
        parser.add_argument(
            "--check", action="store_true", help="only say whether a worker runs on this machine"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(
                "REDIS_URL is not set. Without it `benchdash serve` computes comparisons itself, "
                "and no worker is needed."
            )
        if options["concurrency"] < 1:
            raise CommandError("--concurrency must be 1 or more.")
        if not options["check"]:
            _work(options["concurrency"])
        elif not any(name.endswith(f"@{gethostname()}") for name in readiness.workers() or ()):
            raise CommandError("No worker on this machine has reported to Redis lately.")


def _work(processes: int) -> None:
    name = f"{os.getpid()}@{gethostname()}"

    def on_ready(**_: Any) -> None:
        logger.info("Worker %s of benchdash %s is ready", name, __version__)
        maintenance.start(name)

    def on_shutdown(**_: Any) -> None:
        maintenance.stop()
        with suppress(RedisError):
            readiness.report_gone(name)

    migrate()
    dispatch.keep_one_free_of(processes)
    signals.worker_ready.connect(on_ready, weak=False)
    signals.worker_shutdown.connect(on_shutdown, weak=False)
    # With a receiver here, Celery leaves the site's logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # The checks would import every page, which a worker never serves.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    prepare_to_fork()
    # Celery has by then imported its own worker, and the tasks' modules.
    signals.worker_before_create_process.connect(
        lambda **_: memory.share_with_children(), weak=False
    )
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(
        ["--quiet", "worker", f"--hostname={name}", f"--concurrency={processes}", *alone]
    )
