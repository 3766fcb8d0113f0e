"""One upload: its multipart request, and the server's reply."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence
from urllib.parse import urlencode

from benchdash_agent.messages import counted, say, warn
from benchdash_agent.server import Refused, Server, ServerError
from benchdash_agent.values import has_shape

Query = Sequence[Sequence[str]]

#: Sent with a profiled run. Release 0.1.0, which would take that run for a sample, refuses it.
PROFILED = ("profiled", "1")
#: The server takes a request line of 8,190 bytes, of which the method and the protocol are 14.
_LONGEST_TARGET = 8176
_CHECK_TIMEOUT_S = 10
_LISTED_FILES = 5
RECEIPT = {"run_count": int, "duplicate_count": int, "warnings": [dict]}


def upload(
    server: Server,
    project: str,
    meta: Mapping[str, Any],
    parts: Mapping[str, bytes | Path],
    filename: str,
    query: Query,
) -> dict[str, Any]:
    """The server's receipt. Unless `query` asks for a dry run, the upload is then stored.

    Labels go in the body only if the address cannot hold them. The runs are the same either way,
    but the server knows a repeated upload only if its labels come the same way as before.
    """
    in_body = _labels_in_meta(meta, query)
    if len(f"/api/v1/{_path(server, project, query)}") <= _LONGEST_TARGET:
        try:
            return _post(server, project, parts, filename, meta, query)
        except ServerError as error:
            if error.status not in (414, 431) or len(in_body[1]) == len(query):
                raise
    return _post(server, project, parts, filename, *in_body)


def check_uploads(server: Server, project: str) -> None:
    """Raises unless an upload reaches benchdash with a good token. Nothing is stored."""
    quick = Server(server.config, min(server.timeout, _CHECK_TIMEOUT_S))
    try:
        _post(quick, project, {"file": b""}, "check", {"format": 1}, [("dry_run", "1")])
    except Refused as refusal:
        # Benchdash looks at the content only after the token and the project.
        if not refusal.code:
            raise


def report(
    name: str, reply: Mapping[str, Any], verb: str = "stored", known: Sequence[Any] = ()
) -> None:
    """Say what the server made of an upload. Warnings `known` to the agent were shown before."""
    outcome = f"{verb} {counted(reply['run_count'], 'run')}"
    if reply["duplicate_count"]:
        outcome += f", {reply['duplicate_count']:,} already there"
    say(f"{name}: {outcome}. {reply.get('url') or ''}".rstrip())
    report_files(reply.get("files", ()))
    shown = [notice.get("message") for notice in known]
    for notice in reply["warnings"]:
        if notice.get("message") not in shown:
            warn(str(notice.get("message")))


def report_files(files: Sequence[Mapping[str, Any]], *, each: bool = False) -> None:
    """The files that gave no run: the first few of each outcome, and how many more there are."""
    for outcome in ("refused", "no-runs", "skipped"):
        alike = [file for file in files if file.get("outcome") == outcome]
        listed = alike if each else alike[:_LISTED_FILES]
        for file in listed:
            say(f"  {file.get('path')}: {outcome}. {file.get('reason', '')}".rstrip())
        if len(alike) > len(listed):
            say(f"  and {len(alike) - len(listed):,} more {outcome}, {len(alike):,} in all.")


def _post(
    server: Server,
    project: str,
    parts: Mapping[str, bytes | Path],
    filename: str,
    meta: Mapping[str, Any],
    query: Query,
) -> dict[str, Any]:
    form = Form()
    form.add("meta", "meta.json", json.dumps(meta).encode())
    for name, content in parts.items():
        form.add(name, filename if name == "file" else name, content)
    reply = server.request("POST", _path(server, project, query), form, form.headers(), RECEIPT)
    is_dry_run = any(key == "dry_run" for key, _ in query)
    is_stored = has_shape(reply, {"id": str}) and reply["id"]
    if not (is_stored or is_dry_run) or not has_shape(reply.get("files", []), [dict]):
        raise server.unexpected_reply()
    return reply


def _path(server: Server, project: str, query: Query) -> str:
    encoded = encoded_query(query)
    return server.project_path("uploads", project) + (encoded and f"?{encoded}")


def encoded_query(query: Query) -> str:
    return urlencode([(key, value) for key, value in query], errors="replace")


def _labels_in_meta(meta: Mapping[str, Any], query: Query) -> tuple[Mapping[str, Any], Query]:
    pairs = {value.partition("=")[::2] for name, value in query if name == "label"}
    labels = {key.strip(): value for key, value in sorted(pairs)}
    # A key with two values is left for the server to refuse.
    if not labels or len(labels) < len(pairs):
        return meta, query
    rest = [pair for pair in query if pair[0] != "label"]
    return {**meta, "labels": {**meta.get("labels", {}), **labels}}, rest


_BLOCK = 64 * 1024


class Form:
    def __init__(self) -> None:
        self._boundary = os.urandom(16).hex()
        self._pieces: list[bytes | Path] = []

    def add(self, name: str, filename: str, content: bytes | Path) -> None:
        head = (
            f"--{self._boundary}\r\n"
            f'Content-Disposition: form-data; name="{plain_name(name)}"; '
            f'filename="{plain_name(filename)}"\r\n'
            "Content-Type: application/octet-stream\r\n\r\n"
        )
        self._pieces += [head.encode("utf-8", "replace"), content, b"\r\n"]

    def headers(self) -> dict[str, str]:
        # Django reads a chunked body as empty, so the length is stated.
        sizes = (p.stat().st_size if isinstance(p, Path) else len(p) for p in self._whole())
        return {
            "Content-Type": f"multipart/form-data; boundary={self._boundary}",
            "Content-Length": str(sum(sizes)),
        }

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._whole():
            if isinstance(piece, bytes):
                yield piece
                continue
            with piece.open("rb") as file:
                while block := file.read(_BLOCK):
                    yield block

    def _whole(self) -> list[bytes | Path]:
        return [*self._pieces, f"--{self._boundary}--\r\n".encode()]


def plain_name(name: str) -> str:
    return re.sub(r'[\x00-\x1f"\\]', "_", name)
