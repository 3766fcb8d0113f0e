"""Storing what was received: an upload's row, and its raw bytes."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from runs.models import Blob, Part, Upload, sql

_PLAIN = (
    "public_id", "project_id", "key", "name", "format", "size", "sender", "run_count",
    "duplicate_count", "has_copies_recorded",
)  # fmt: skip
_JSON = ("labels", "options", "meta", "warnings", "files")


class Original(NamedTuple):
    #: Not yet saved.
    upload: Upload
    #: The content address and the bytes of each part, by name.
    parts: Mapping[str, tuple[bytes, bytes]]


def store(originals: Sequence[Original], stored_blobs: Collection[bytes]) -> None:
    """Gives each upload its primary key. `stored_blobs` are keys that need not be written."""
    uploads, now = [one.upload for one in originals], timezone.now()
    received_at = sql.time_adapter()(now)
    rows = [
        (
            *(getattr(upload, name) for name in _PLAIN),
            *(sql.db_json(getattr(upload, name)) for name in _JSON),
            received_at,
        )
        for upload in uploads
    ]
    ids = sql.insert_keyed(Upload, (*_PLAIN, *_JSON, "received_at"), rows)
    for upload in uploads:
        upload.pk, upload.received_at = ids[upload.key], now
        upload._state.adding, upload._state.db = False, connection.alias
    contents = {key: content for one in originals for key, content in one.parts.values()}
    blobs = [
        (key, uploads[0].project_id, zlib.compress(contents[key], 3))
        for key in sorted(contents)
        if key not in stored_blobs
    ]
    sql.insert(Blob, ("key", "project_id", "compressed"), blobs, ignore_conflicts=True)
    named = [
        (one.upload.pk, name, key) for one in originals for name, (key, _) in one.parts.items()
    ]
    sql.insert(Part, ("upload_id", "name", "blob_id"), named)
