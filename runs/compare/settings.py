"""Reads the settings of a few compared runs from the `db` parts that came with them."""

import zlib
from collections.abc import Mapping, Sequence

from django.conf import settings
from django.db.models import F

from runs.hostfacts.settings import read_settings
from runs.ingest.captures import json_object
from runs.models import Part, Run
from runs.models.sql import Among, rows_by_key


def stored_settings(keys: Sequence[bytes]) -> list[Mapping[str, str]]:
    """For the run with each key. The parts were accepted as JSON objects when they came."""
    uploads = {bytes(key): upload for key, upload in rows_by_key(Run, '"key", upload_id', keys)}
    parts = Part.objects.filter(Among(F("upload_id"), list(set(uploads.values()))), name="db")
    found = {
        upload: read_settings(json_object(zlib.decompress(packed), "db", settings.LIMITS))
        for upload, packed in parts.values_list("upload_id", "blob__compressed").iterator(20)
    }
    return [found.get(uploads.get(key, 0), {}) for key in keys]
