"""The `benchdash` command: every management command, ours and Django's."""

import os
import sys


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "benchdash.settings"
    # The arrays here are small, and a BLAS thread pool in each of many processes only competes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from benchdash import __version__

    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"benchdash {__version__}")
        return

    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    try:
        database = settings.DATABASE
    except ImproperlyConfigured as error:
        sys.exit(f"benchdash: {error}")
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        if "--traceback" in sys.argv:
            raise
        from runs.outages import is_contention

        cause = str(error).strip().partition("\n")[0]
        if is_contention(error):
            sys.exit(f"benchdash: The database was busy with other work: {cause}. Try again.")
        remedy = (
            "Check that its disk has room, and that this user may write there."
            if settings.USES_SQLITE
            else "Check that PostgreSQL is running, and that DATABASE_URL is right."
        )
        sys.exit(f"benchdash: Cannot use the database {database['NAME']}: {cause}. {remedy}")
