"""What changed between the profiles of two sides: by function, by mode, and as a tree."""

import heapq
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypedDict

import numpy as np

from runs.profiles.reading import KERNEL, Stacks

MOST_FUNCTIONS, MOST_FRAMES = 100, 3000
#: A frame with less than this part of the two sides together is left out of the tree.
_NARROWEST = 0.0005
_FEW_SAMPLES = 500
#: A stack with fewer frames outside the kernel, the command's name included, is shallow.
_LEAST_DEPTH = 3
_MOST_SHALLOW, _MOST_UNNAMED = 0.5, 0.2
_UNNAMED = re.compile(r"\[.*\]|0x[0-9a-f]+|[0-9a-f]{8,16}|\?+|unknown")


class Function(TypedDict):
    """Its own time, without that of the functions that it calls."""

    name: str
    kernel: bool
    baseline_share: float
    share: float
    baseline_us_per_op: float | None
    us_per_op: float | None


class Frame(TypedDict):
    """A function at one place in the tree, with all that it calls. Its callees follow it."""

    name: str
    kernel: bool
    depth: int
    baseline_share: float
    share: float


class ProfileWarning(TypedDict):
    code: str
    message: str


class Difference(TypedDict):
    functions: list[Function]
    #: `kernel` and `user`, or nothing if neither side has a frame in the kernel.
    split: list[Function]
    stacks: list[Frame]
    #: Of all functions together. Both are None unless both are known.
    baseline_us_per_op: float | None
    us_per_op: float | None
    baseline_samples: float | None
    samples: float | None
    warnings: list[ProfileWarning]


@dataclass(frozen=True, slots=True)
class Recording:
    stacks: Stacks
    #: The CPU time of all its stacks for one operation, where that is known.
    us_per_op: float | None

    @classmethod
    def of(cls, stacks: Stacks, rate: float | None) -> "Recording":
        """`rate` is the run's operations a second."""
        if stacks.cpu_s and stacks.duration_s and rate:
            return cls(stacks, 1e6 * stacks.cpu_s / (stacks.duration_s * rate))
        return cls(stacks, None)


class Side:
    """The mean of one variant's recordings. Those without a time count only if none has one."""

    def __init__(self, name: str, recordings: Sequence[Recording]) -> None:
        used = [one for one in recordings if one.us_per_op] or recordings
        costs = [one.us_per_op or 1 for one in used]
        self.name = name
        self.left_out = len(recordings) - len(used)
        self.us_per_op = fmean(costs) if used[0].us_per_op else None
        self.samples = sum(one.stacks.samples or 0 for one in used) or None
        self.shares: dict[str, float] = defaultdict(float)
        for one, cost in zip(used, costs, strict=True):
            scale = cost / sum(costs) / sum(one.stacks.weights.values())
            for stack, weight in one.stacks.weights.items():
                self.shares[stack] += weight * scale
        self.own: dict[str, float] = defaultdict(float)
        for stack, share in self.shares.items():
            self.own[stack.rpartition(";")[2]] += share
        self.kernel = sum(share for frame, share in self.own.items() if frame.endswith(KERNEL))

    def warnings(self) -> Iterator[ProfileWarning]:
        if self.left_out:
            yield _warning(
                "left-out",
                f"The mean of {self.name} leaves out {self.left_out} of its profiles, for which "
                "CPU time per operation is not known. Attach each again with its sampling rate "
                "and duration (frequency_hz and duration_s), to a run with a throughput.",
            )
        unnamed = sum(
            share
            for frame, share in self.own.items()
            if _UNNAMED.fullmatch(frame.removesuffix(KERNEL))
        )
        if unnamed > _MOST_UNNAMED:
            yield _warning(
                "no-symbols",
                f"{unnamed:.0%} of the time of {self.name} is in code without symbols, which is "
                "listed by file. Install the debug symbols, and record again.",
            )
        shallow = sum(share for stack, share in self.shares.items() if _is_shallow(stack))
        if shallow > _MOST_SHALLOW:
            yield _warning(
                "shallow-stacks",
                f"{shallow:.0%} of the stacks of {self.name} are too shallow to show callers. "
                "Trust the table, and not the flame graph. Profile a build with frame pointers "
                "(-fno-omit-frame-pointer). Or run perf record --call-graph dwarf yourself, and "
                "attach the output of perf script to a run.",
            )
        if self.samples and self.samples < _FEW_SAMPLES:
            yield _warning(
                "few-samples",
                f"The profile of {self.name} has only {self.samples:,.0f} samples, so small "
                "differences are chance. Record for longer.",
            )


def _is_shallow(stack: str) -> bool:
    if "[" not in stack:
        return len(stack.split(";", _LEAST_DEPTH - 1)) < _LEAST_DEPTH
    return stack.count(";") + 1 - stack.count(KERNEL) - stack.count("[unknown]") < _LEAST_DEPTH


def difference(baseline: Side, variant: Side) -> Difference:
    """Ordered by CPU time per operation where both sides have that, and otherwise by share."""
    is_timed = bool(baseline.us_per_op and variant.us_per_op)
    before, after = ((is_timed and side.us_per_op) or 1.0 for side in (baseline, variant))

    def function(frame: str, old: float, new: float) -> Function:
        return {
            "name": frame.removesuffix(KERNEL),
            "kernel": frame.endswith(KERNEL),
            "baseline_share": old,
            "share": new,
            "baseline_us_per_op": old * before if is_timed else None,
            "us_per_op": new * after if is_timed else None,
        }

    def order(own: tuple[str, float, float]) -> tuple[float, bool, str]:
        change = round(own[2] * after - own[1] * before, 9)
        return -abs(change), change < 0, own[0]

    frames = baseline.own.keys() | variant.own.keys()
    owns = ((frame, baseline.own.get(frame, 0.0), variant.own.get(frame, 0.0)) for frame in frames)
    split = [
        function(f"kernel{KERNEL}", baseline.kernel, variant.kernel),
        function("user", max(1 - baseline.kernel, 0.0), max(1 - variant.kernel, 0.0)),
    ]
    return {
        "functions": [function(*own) for own in heapq.nsmallest(MOST_FUNCTIONS, owns, key=order)],
        "split": split if baseline.kernel or variant.kernel else [],
        "stacks": _tree(baseline, variant, before / (before + after)),
        "baseline_us_per_op": before if is_timed else None,
        "us_per_op": after if is_timed else None,
        "baseline_samples": baseline.samples,
        "samples": variant.samples,
        "warnings": list(_warnings((baseline, variant), is_timed)),
    }


def _warnings(sides: Sequence[Side], is_timed: bool) -> Iterator[ProfileWarning]:
    for side in sides:
        yield from side.warnings()
    if without := [side.name for side in sides if not side.kernel]:
        yield _warning(
            "no-kernel",
            f"No sample of {' or '.join(without)} is in the kernel. If perf was not allowed to "
            "sample there, that time is missing.",
        )
    if not is_timed:
        yield _warning(
            "no-time",
            "These are shares, since CPU time per operation needs each profile's sampling rate "
            "and duration. A function's share also falls when others grow.",
        )


def _warning(code: str, message: str) -> ProfileWarning:
    return {"code": code, "message": message}


def _tree(baseline: Side, variant: Side, baseline_part: float) -> list[Frame]:
    """The widest frames, depth first.

    Sorted stacks that begin alike are adjacent, so a frame is a range of them, and its width is
    the difference of two running totals. Frames that are left out are never visited.
    """
    # A stack that both sides have is there twice. Stored stacks are nearly in order already.
    both = [f"{stack};" for side in (baseline, variant) for stack in side.shares]
    order = sorted(range(len(both)), key=both.__getitem__)
    stacks = [both[at] for at in order]
    shares = np.array([*baseline.shares.values(), *variant.shares.values()])[order]
    is_old = np.array(order) < len(baseline.shares)
    old, new = ([0.0, *np.cumsum(shares * own).tolist()] for own in (is_old, ~is_old))
    found: list[tuple[int, int, Frame]] = []
    # (-width, depth, first stack, end of the stacks, length of what they begin with, frame)
    waiting = [(-1.0, 0, 0, len(stacks), 0, "all")]
    while waiting and len(found) < MOST_FRAMES:
        _, depth, start, end, length, name = heapq.heappop(waiting)
        frame: Frame = {
            "name": name.removesuffix(KERNEL),
            "kernel": name.endswith(KERNEL),
            "depth": depth,
            "baseline_share": round(old[end] - old[start], 7),
            "share": round(new[end] - new[start], 7),
        }
        found.append((start, depth, frame))
        while start < end and len(stacks[start]) == length:
            start += 1
        while start < end:
            stack = stacks[start]
            cut = stack.index(";", length)
            stop = bisect_left(stacks, f"{stack[:cut]}<", start, end)  # "<" follows ";".
            width = (old[stop] - old[start]) * baseline_part
            width += (new[stop] - new[start]) * (1 - baseline_part)
            if width >= _NARROWEST:
                heapq.heappush(
                    waiting, (-width, depth + 1, start, stop, cut + 1, stack[length:cut])
                )
            start = stop
    return [frame for _, _, frame in sorted(found, key=lambda one: one[:2])]
