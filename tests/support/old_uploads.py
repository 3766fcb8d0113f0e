"""Uploads as release 0.1.0 left them."""

from runs.models import Run, Upload
from runs.models.identity import Copy, Superseded


def as_stored_by_0_1():
    """Removes what that release did not record, as its migrated database lacks it."""
    Copy.objects.all().delete()
    Superseded.objects.all().delete()
    Run.objects.update(first_interval=None)
    Upload.objects.update(has_copies_recorded=False)
