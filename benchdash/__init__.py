"""The site: settings, URLs, the Celery app and the `benchdash` command."""

# Every process must load the app, since `runs` declares its tasks with `shared_task`.
from benchdash.celery import app as celery_app  # noqa: F401

__version__ = "0.2.0"
