"""What an upload sends, and what comes back."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Union
from urllib.parse import urlencode

import pandas as pd
from urllib3 import encode_multipart_formdata

from benchdash_client import frames
from benchdash_client.errors import BenchdashError
from benchdash_client.server import Body, Server

Source = Union[str, "os.PathLike[str]", bytes, pd.DataFrame]

#: What is known of a table that pandas wrote, so that the server need not guess.
_AS_WRITTEN = {"separator": "comma", "decimal": "point", "blanks": "missing"}
#: The server takes a request line of 8,190 bytes, of which the method and the protocol are 14.
_LONGEST_TARGET = 8176
_RECEIPT_KEYS = ("id", "url", "format", "run_count", "duplicate_count", "warnings")


@dataclass(frozen=True)
class Receipt:
    """What an upload stored. A dry run has no `id` and no `url`."""

    id: str | None
    url: str | None
    format: str
    run_count: int
    duplicate_count: int
    warnings: list[dict[str, Any]] = field(repr=False)
    #: The server's whole reply.
    document: Mapping[str, Any] = field(repr=False)

    @classmethod
    def from_json(cls, reply: Mapping[str, Any]) -> Receipt:
        return cls(**{name: reply[name] for name in _RECEIPT_KEYS}, document=reply)

    @property
    def columns(self) -> pd.DataFrame:
        """How each column of a table was understood."""
        kinds = {"header": "text", "role": "text", "name": "text", "examples": "object"}
        return frames.table(self.document["columns"], kinds)

    @property
    def files(self) -> pd.DataFrame:
        """What became of each file of a folder or an archive."""
        kinds = {"path": "text", "outcome": "text", "format": "text", "run_count": "int64"}
        return frames.table(self.document["files"], {**kinds, "reason": "text"})


def send(
    server: Server, path: str, query: Mapping[str, Any], labels: Mapping[str, str], content: bytes
) -> dict[str, Any]:
    """Labels go in the body only if the address cannot hold them, as with the agent."""
    texts = [f"{key}={value}" for key, value in labels.items()]
    labelled = {**query, "label": [*query.get("label", ()), *texts]}
    if not labels or len(f"/api/v1/{path}?{urlencode(labelled, doseq=True)}") <= _LONGEST_TARGET:
        try:
            return server.json("POST", path, labelled, content, repeatable=True, keys=_RECEIPT_KEYS)
        except BenchdashError as error:
            if error.status not in (414, 431) or not labels:
                raise
    meta = json.dumps({"format": 1, "labels": labels})
    form = Body(*encode_multipart_formdata({"meta": meta, "file": content}))
    return server.json("POST", path, query, form, repeatable=True, keys=_RECEIPT_KEYS)


def content_of(source: Source) -> tuple[bytes, dict[str, str]]:
    """The bytes to send, and the options that go with them."""
    if isinstance(source, bytes):
        return source, {}
    if isinstance(source, pd.DataFrame):
        return _as_csv(source), {"name": "dataframe.csv", **_AS_WRITTEN}
    if "\n" in os.fspath(source):
        raise ValueError(
            "Text is taken as a file's path. To upload text itself, use text.encode()."
        )
    path = Path(source).expanduser()
    if path.is_dir():
        return _packed(path), {"name": f"{path.resolve().name}.zip"}
    return path.read_bytes(), {"name": path.name}


def _as_csv(frame: pd.DataFrame) -> bytes:
    if frame.columns.nlevels > 1:
        raise ValueError("The DataFrame has several levels of columns. Flatten or stack them.")
    # An index with a name holds dimensions; one without only numbers the rows.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    return frame.to_csv(index=False, lineterminator="\n").encode()


def _packed(folder: Path) -> bytes:
    """Without hidden files, which are never results and may be secrets."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            inner = path.relative_to(folder)
            if path.is_file() and not any(part.startswith(".") for part in inner.parts):
                archive.write(path, inner.as_posix())
    return packed.getvalue()
