"""What one run adds to HammerDB's logs."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Iterator, Mapping

#: With unique log names turned on, an id follows each of these names.
_LOGS = ("hammerdb*.log", "hdbxtprofile*.log", "hdbtcount*.log")
_FINGERPRINT_BYTES = 256


class HammerDBLogs:
    """Notes where HammerDB's logs end, in order to collect only what is added afterwards."""

    def __init__(self, environment: Mapping[str, str], directory: Path) -> None:
        # The order in which HammerDB looks for somewhere to write.
        names = [*(environment.get(name) for name in ("TMP", "TMPDIR", "TEMP")), "/tmp"]
        folders = (directory / name for name in names if name)
        self._folder = next((f for f in folders if f.is_dir() and os.access(f, os.W_OK)), directory)
        self._ends = {}
        for path in self._logs():
            with suppress(OSError):
                size = path.stat().st_size
                self._ends[path] = (size, _bytes_before(path, size))

    def additions(self) -> Iterator[tuple[str, bytes]]:
        for path in self._logs():
            with suppress(OSError), path.open("rb") as log:
                end, fingerprint = self._ends.get(path, (0, b""))
                # A log that no longer ends as it did was started afresh.
                log.seek(end if _bytes_before(path, end) == fingerprint else 0)
                if added := log.read():
                    yield path.name, added

    def _logs(self) -> list[Path]:
        found = (path for pattern in _LOGS for path in self._folder.glob(pattern))
        return sorted(path for path in found if path.is_file() and not _is_our_output(path))


def _bytes_before(path: Path, offset: int) -> bytes:
    with path.open("rb") as log:
        start = log.seek(max(0, offset - _FINGERPRINT_BYTES))
        return log.read(offset - start)


def _is_our_output(path: Path) -> bool:
    """People redirect the agent's output to names like /tmp/hammerdb-run.log."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False
