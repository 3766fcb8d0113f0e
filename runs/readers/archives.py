"""Compressed files and archives: unpacked within limits, and packed again with some files changed.

Nothing is ever written to a path that an archive names.
"""

import bz2
import gzip
import io
import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from runs.limits import MIB, Limits
from runs.memory import Budget
from runs.problems import LimitExceeded, Refusal

_MOST_LEVELS = 5
#: Reading any file takes at least so many times its size in memory.
_LEAST_GROWTH = 4
_COMPRESSIONS: dict[re.Pattern[bytes], tuple[Any, Callable[[bytes], bytes]]] = {
    re.compile(rb"\x1f\x8b\x08"): (gzip, lambda data: gzip.compress(data, 6, mtime=0)),
    re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)"): (bz2, bz2.compress),
    re.compile(rb"\xfd7zXZ\0"): (lzma, lambda data: lzma.compress(data, preset=1)),
}
#: Begins the comment of a zip entry that could not be unpacked, and so was packed again empty.
_LEFT_OUT = b"Left out by benchdash: "
# What the standard library raises for damaged, encrypted and unsupported input.
_DAMAGE = (
    OSError, EOFError, ValueError, RuntimeError, OverflowError, IndexError, zlib.error,
    struct.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile,
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Member:
    #: Empty for what a lone `.gz` holds, which has no name of its own.
    path: str
    data: bytes = b""
    #: Why there is no data.
    problem: str = ""
    is_link: bool = False


class Allowance:
    """How much more one upload may unpack, over all the archives within it."""

    def __init__(self, limits: Limits, memory: Budget | None = None) -> None:
        self.limits = limits
        self.memory = memory or Budget(limits)
        self._bytes = self._files = 0

    def check(self, size: int, files: int = 0) -> None:
        limits = self.limits
        if self._bytes + size > limits.unpacked_bytes:
            raise LimitExceeded("unpacked_bytes", limits.unpacked_bytes, "The unpacked size")
        if self._files + files > limits.archive_files:
            raise LimitExceeded("archive_files", limits.archive_files, "The number of files")

    def spend(self, size: int, files: int = 0) -> None:
        self.check(size, files)
        self._bytes += size
        self._files += files


def is_packed(data: bytes) -> bool:
    return _is_zip(data) or _is_tar(data) or _compression(data) is not None


def unpacks_beyond(parts: Iterable[bytes], size: int, per_line: int = 0) -> bool:
    """Whether the parts, with all that is packed in them at any depth, are over `size` bytes.

    Each line adds `per_line`. Little more than `size` is unpacked to find out. A workbook counts
    as the zip that it is.
    """
    allowance = Allowance(Limits(unpacked_bytes=size))
    try:
        for part in parts:
            allowance.spend(len(part))
            _unpack_all(part, allowance, 1, per_line)
    except LimitExceeded:
        return True
    return False


def _unpack_all(data: bytes, allowance: Allowance, level: int, per_line: int) -> None:
    if not is_packed(data):
        allowance.spend(per_line * data.count(b"\n"))
        return
    try:
        for member in members(data, allowance, level):
            _unpack_all(member.data, allowance, level + 1, per_line)
    except LimitExceeded:
        raise
    except Refusal:
        pass  # The reader stops at the same damage, and reports it.


def members(data: bytes, allowance: Allowance, level: int = 1) -> Iterator[Member]:
    """The files of packed data, one at a time. `level` counts the archives around them."""
    if level > _MOST_LEVELS:
        raise Refusal(
            "nested-too-deep",
            f"Archives are nested more than {_MOST_LEVELS} deep. Unpack the inner ones first.",
        )
    try:
        if _is_zip(data):
            yield from _zip_members(data, allowance)
            return
        with _expanded(data, allowance) as stream:
            if _holds_tar(stream):
                yield from _tar_members(stream, allowance)
            else:
                size = stream.seek(0, io.SEEK_END)
                stream.seek(0)
                allowance.spend(size)
                if level == 1:
                    # It is the whole upload, so a refusal need not wait until it is decoded.
                    allowance.memory.check(_LEAST_GROWTH * size)
                with allowance.memory.holding(size):
                    yield Member("", stream.read())
    except _DAMAGE as error:
        raise Refusal(
            "damaged-archive",
            f"The archive is damaged or cut off ({str(error)[:200] or type(error).__name__}). "
            "Pack it again, and check that it was copied whole.",
        ) from error


def repack(data: bytes, changed: Mapping[int, bytes], limits: Limits, memory: Budget) -> bytes:
    """The same archive with new data for some of its `members`, given by position.

    The result depends on nothing but the arguments.
    """
    if _is_zip(data):
        with memory.holding(2 * len(data)):
            return _repacked_zip(data, changed, Allowance(limits, memory))
    with _expanded(data, Allowance(limits)) as stream:
        # The new tar, and beside it one file of the old or else the compressed result.
        memory.check(2 * stream.seek(0, io.SEEK_END))
        stream.seek(0)
        content = _repacked_tar(stream, changed) if _holds_tar(stream) else changed[0]
    compression = _compression(data)
    return compression[1](content) if compression else content


def _is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\3\4", b"PK\5\6"))


def _is_tar(data: bytes) -> bool:
    return data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:265]


def _holds_tar(stream: IO[bytes]) -> bool:
    head = stream.read(512)
    stream.seek(0)
    return _is_tar(head)


def _compression(data: bytes) -> tuple[Any, Callable[[bytes], bytes]] | None:
    return next((codec for magic, codec in _COMPRESSIONS.items() if magic.match(data)), None)


@contextmanager
def _expanded(data: bytes, allowance: Allowance) -> Iterator[IO[bytes]]:
    """The data without compression. It is kept on disk, so a huge expansion takes no memory."""
    if not (compression := _compression(data)):
        yield io.BytesIO(data)
        return
    with SpooledTemporaryFile(16 * MIB) as spool:
        with compression[0].open(io.BytesIO(data)) as source:
            while chunk := source.read(MIB):
                allowance.check(spool.tell() + len(chunk))
                spool.write(chunk)
        spool.seek(0)
        yield spool


def _clean_path(name: str) -> str:
    """Forward slashes, which some Windows programs do not write, and nothing unprintable."""
    parts = name.replace("\\", "/").split("/")
    path = "/".join(part for part in parts if part not in ("", "."))
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in path[-1000:]) or "."


def _zip_members(data: bytes, allowance: Allowance) -> Iterator[Member]:
    # Opening the archive reads its whole directory into memory, so count the entries first.
    allowance.check(0, data.count(b"PK\1\2"))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [
            entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))
        ]
        allowance.spend(sum(entry.file_size for entry in entries), len(entries))
        for entry in entries:
            # `zipfile` joins what it has read to what it reads next.
            allowance.memory.check(2 * entry.file_size)
            with allowance.memory.holding(entry.file_size):
                yield _zip_member(archive, entry)


def _zip_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Member:
    path = _clean_path(_zip_name(entry))
    if entry.comment.startswith(_LEFT_OUT) and not entry.file_size:
        return Member(path, problem=entry.comment[len(_LEFT_OUT) : 200].decode(errors="replace"))
    if entry.flag_bits & 1:
        return Member(path, problem="It is encrypted. Pack it without a password.")
    # `zipfile` sets no bound on what the other methods expand to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return Member(path, problem="Its compression is not Deflate. Pack it with Deflate.")
    try:
        with archive.open(entry) as file:
            content = file.read(entry.file_size + 1)
    except _DAMAGE:
        return Member(path, problem="It is damaged within the archive. Pack it again.")
    return Member(path, content, is_link=entry.external_attr >> 28 == 0o12)


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without setting the flag that says so."""
    try:
        return (
            entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return entry.filename


def _repacked_zip(data: bytes, changed: Mapping[int, bytes], allowance: Allowance) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for position, member in enumerate(members(data, allowance)):
            entry = zipfile.ZipInfo(member.path)
            entry.create_system = 3
            entry.comment = _LEFT_OUT + member.problem.encode() if member.problem else b""
            entry.external_attr = (0o120777 if member.is_link else 0o100644) << 16
            archive.writestr(entry, changed.get(position, member.data), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _tar_members(stream: IO[bytes], allowance: Allowance) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for entry in archive:
            if entry.size < 0:
                raise tarfile.ReadError("a file has a negative size")
            allowance.spend(entry.size, 1)
            if not entry.isdir():
                with allowance.memory.holding(entry.size):
                    path = _clean_path(entry.name)
                    yield Member(path, _tar_content(archive, entry), is_link=not entry.isfile())
        # `tarfile` takes a damaged header for the end, which would drop the files after it.
        stream.seek(archive.offset)
        if any(stream.read(tarfile.BLOCKSIZE)):
            raise tarfile.ReadError("a file's header is unreadable")


def _tar_content(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> bytes:
    file = archive.extractfile(entry) if entry.isfile() else None
    return file.read() if file else b""


def _repacked_tar(stream: IO[bytes], changed: Mapping[int, bytes]) -> bytes:
    packed = io.BytesIO()
    with (
        tarfile.open(fileobj=stream, mode="r:") as source,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for position, entry in enumerate(entry for entry in source if not entry.isdir()):
            content = changed[position] if position in changed else _tar_content(source, entry)
            header = copy(entry)
            header.size, header.pax_headers = len(content), {}
            header.type = tarfile.REGTYPE if entry.isfile() else entry.type
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()
