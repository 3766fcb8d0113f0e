"""File access: decoding text, writes that survive a power cut, and locks."""

from __future__ import annotations

import codecs
import fcntl
import json
import os
from pathlib import Path
from typing import Any, BinaryIO

from benchdash_agent.messages import AgentError


def encoding_of(content: bytes) -> str:
    """UTF-16 as Windows writes it, with or without a byte order mark; otherwise UTF-8."""
    head = content[:200]
    if head.startswith(codecs.BOM_UTF16_LE) or head[1::2].count(0) > head[::2].count(0) + 20:
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE) or head[::2].count(0) > head[1::2].count(0) + 20:
        return "utf-16-be"
    return "utf-8"


def read_text(path: Path, what: str) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise AgentError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    try:
        text = content.decode(encoding_of(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_durably(path: Path, content: bytes) -> None:
    """Afterwards the file holds all of `content`; after a crash, that or what it held before."""
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    move_durably(draft, path)


def write_json(path: Path, document: Any) -> None:
    write_durably(path, json.dumps(document, separators=(",", ":")).encode())


def move_durably(source: Path, target: Path) -> None:
    os.replace(source, target)
    directory = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def try_lock(path: Path) -> BinaryIO | None:
    """An open file that holds the lock until it is closed, or None if another has it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
