"""Made-up builds of a branch, as rows of a tidy table."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

import numpy as np

THREADS = (1, 2, 4, 8)


def build(number, branch="main", level=1.0, noise=0.005, threads=THREADS, **labels):
    """A nightly of one run a cell, which crosses midnight. `level` may differ by thread count."""
    chance = np.random.default_rng([number, len(branch), int(labels.get("repetition", 0))])
    start = datetime(2026, 1, 1, 23, 30, tzinfo=UTC) + timedelta(days=number)
    runs = [
        {
            "branch": branch,
            "build": number,
            "commit": "c" + sha256(str(number).encode()).hexdigest()[:7],
            "started_at": (start + timedelta(minutes=20 * at)).isoformat(),
            "threads": count,
            "qps": 1000 * count * (level.get(count, 1) if isinstance(level, dict) else level)
            * (1 + noise * chance.standard_normal()),
            **labels,
        }
        for at, count in enumerate(threads)
    ]  # fmt: skip
    return [{key: value for key, value in run.items() if value is not None} for run in runs]


def nightlies(numbers, **options):
    return [run for number in numbers for run in build(number, **options)]
