"""The Celery app."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchdash.settings")

app = Celery(
    "benchdash",
    include=[
        "runs.compare.compute",
        "runs.history.jobs",
        "runs.notification.outbox",
        "runs.experiments.endings",
        "runs.watches.judging",
    ],
)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
