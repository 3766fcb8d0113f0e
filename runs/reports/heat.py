"""Which colour a figure gets: its hue says better or worse, and its depth says by how much."""

from bisect import bisect_right

#: Where each deeper shade begins. They are fixed, so a shade means the same in every grid.
STEPS = (0.005, 0.02, 0.05, 0.10, 0.20)


def heat(speedup: float | None, verdict: str = "untested") -> str:
    """CSS classes. Only `better` and `worse` are solid; `hint` is a measurement, not a proof."""
    if verdict in ("equivalent", "inconclusive"):
        return verdict
    if speedup is None:
        return ""
    depth = bisect_right(STEPS, abs(speedup - 1))
    if verdict != "untested":
        return f"proven {'gain' if verdict == 'better' else 'loss'} d{max(depth, 1)}"
    return f"hint {'gain' if speedup > 1 else 'loss'} d{depth}" if depth else "hint"
