"""The words that alerts and History share."""

from collections.abc import Iterable, Sequence
from statistics import median

from runs.analysis import wording
from runs.analysis.build_changes import Changed
from runs.analysis.builds import BUILD_KEYS, TIME

#: The largest move is named too if it is more than so many times the usual one.
_OUTSTANDING = 2.5


def build_title(over: str, name: str, changed: Iterable[Changed] = ()) -> str:
    """`kernel 6.8`; over time, `build 1037 (2026-01-16 23:30)`, if a label named it anew."""
    if over != TIME:
        return f"{over} {name[:40]}"
    labels, moment = {key: after for key, _, after, _ in changed}, name[:16].replace("T", " ")
    key = next(filter(labels.get, BUILD_KEYS), None)
    return f"{key} {labels[key][:40]} ({moment})" if key else moment


def size_of(ratios: Sequence[float]) -> str:
    """`about 10%`, or `about 37% and up to 151%`."""
    shares = [abs(ratio - 1) for ratio in ratios]
    usual, largest = median(shares), max(shares)
    more = f" and up to {_rounded(largest)}" if largest > _OUTSTANDING * usual else ""
    return f"about {_rounded(usual)}{more}"


def _rounded(share: float) -> str:
    is_plain = 0.02 <= share < 10 and not 0.99 < share < 1
    return f"{share:.0%}" if is_plain else wording.percent(share)
