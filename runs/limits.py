"""Bounds on untrusted input. The site sets each from `BENCHDASH_MAX_<NAME>`."""

from dataclasses import dataclass

MIB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    upload_bytes: int = 256 * MIB
    unpacked_bytes: int = 1024 * MIB
    #: To read and store one upload, as `runs.memory` estimates it.
    upload_memory_bytes: int = 1600 * MIB
    archive_files: int = 20_000
    line_length: int = 1 * MIB
    json_depth: int = 64
    runs_per_upload: int = 2_000_000
    dimensions_per_run: int = 500
    metrics_per_run: int = 500
    value_length: int = 1000
    #: One CPU profile, unpacked.
    profile_bytes: int = 64 * MIB
    cells: int = 20_000
    large_uploads_at_once: int = 2
    #: How long a client may send or read nothing in the middle of a request.
    silent_seconds: int = 120
    #: None switches a rate off.
    requests_per_minute: int | None = 120_000
    anonymous_comparisons_per_hour: int | None = 5_000


RATES = ("requests_per_minute", "anonymous_comparisons_per_hour")


def variable_for(limit: str) -> str:
    """The environment variable that sets a field of `Limits`."""
    return f"BENCHDASH_MAX_{limit.upper()}"
