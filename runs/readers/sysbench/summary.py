"""sysbench's summary: its figures line by line, and the metrics that follow from them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from runs.metrics import describe
from runs.problems import Notice
from runs.readers.sysbench.intervals import MILLISECONDS, in_milliseconds, percentile_name

# sysbench prints a fixed number of decimals, so a number with fewer was cut off.
_N = r"(\d{1,20}\.\d{2,9})"
_PRECISE = r"(\d{1,20}\.\d{4,9})"
_RATE = rf"(\d+) ?\( ?{_N} per sec\.\)"
#: People write notes beside the figures. One must not look like more of the number, or its unit.
_NOTE = r"(?: ?(?![.,]?\d)[^\w .,].*| ?[^\x00-\x7f].*)?"

#: Each label, the form of what follows its colon, and the names of the numbers there. Names that
#: are not metrics are used to derive or check some.
_FIELDS = {
    label: (re.compile(pattern + _NOTE, re.ASCII), names)
    for label, pattern, *names in (
        ("transactions", _RATE, "tps count", "tps"),
        ("queries", _RATE, "qps count", "qps"),
        ("read/write requests", _RATE, "requests count", "requests"),
        ("other operations", _RATE, "other count", "other"),
        ("deadlocks", _RATE, "errors_per_s count", "errors_per_s"),
        ("ignored errors", _RATE, "errors_per_s count", "errors_per_s"),
        ("reconnects", _RATE, "reconnects_per_s count", "reconnects_per_s"),
        ("events per second", _N, "cpu_eps"),
        ("events/s (eps)", _PRECISE, "eps"),
        ("Total operations", rf"(\d+) \( ?{_N} per second\)", "ops_per_s count", "ops_per_s"),
        ("Operations performed", rf"(\d+) \( ?{_N} ops/sec\)", "ops_per_s count", "ops_per_s"),
        ("reads/s", _N, "reads_per_s"),
        ("writes/s", _N, "writes_per_s"),
        ("fsyncs/s", _N, "fsyncs_per_s"),
        ("read, MiB/s", _N, "read_mib_per_s"),
        ("written, MiB/s", _N, "write_mib_per_s"),
        ("read", rf"IOPS={_N} {_N} MiB/s.*", "reads_per_s", "read_mib_per_s"),
        ("write", rf"IOPS={_N} {_N} MiB/s.*", "writes_per_s", "write_mib_per_s"),
        ("fsync", rf"IOPS={_N}", "fsyncs_per_s"),
        ("total time", rf"{_N}s", "elapsed_s"),
        ("time elapsed", rf"{_N}s", "elapsed_s"),
        ("total number of events", r"(\d{1,20})", "events"),
        ("total time taken by event execution", rf"{_PRECISE}s?", "busy_s"),
        ("sum", rf"{_N}(?:ms)?", "busy_ms"),
        ("events (avg/stddev)", rf"{_PRECISE}/.*", "events_per_thread"),
        ("execution time (avg/stddev)", rf"{_PRECISE}/\d+\.\d\d", "seconds_per_thread"),
    )
}
# Lines without a label. 0.x writes Mb and MB for what are mebibytes.
_TRANSFERRED = re.compile(rf"\d+\.\d+ Mi?B transferred \( ?{_N} Mi?B/sec\){_NOTE}", re.ASCII)
_FILE_TOTAL = re.compile(
    r"Read \S+ Written \S+ Total transferred \S+ "
    r"\((\d{1,15}(?:\.\d{1,9})?)([KMGT]?)(?:b|i?B)/sec\)" + _NOTE,
    re.ASCII,
)
_FILE_REQUESTS = re.compile(rf"{_N} Requests/sec executed{_NOTE}", re.ASCII)
_MEBIBYTES = {"": 2.0**-20, "K": 2.0**-10, "M": 1.0, "G": 2.0**10, "T": 2.0**20}

_LATENCY = re.compile(rf"{_N} ?(ms|us|s)?{_NOTE}", re.ASCII)
_BARE = re.compile(_NOTE, re.ASCII)
_LATENCY_HEADING = re.compile(rf"Latency \(({'|'.join(MILLISECONDS)})\)")
_PERCENTILE = re.compile(r"(?:approx\. )?(100|\d\d?(?:\.\d{1,3})?)(?:th)? percentile", re.ASCII)

#: Headings that only ever come before a summary's general figures.
_OPENINGS = frozenset(
    {"SQL statistics", "OLTP test statistics", "queries performed", "CPU speed", "File operations"}
)
_HEADINGS = _OPENINGS | {
    "Throughput", "General statistics", "Test execution summary", "Latency statistics",
    "per-request statistics", "response time", "Threads fairness",
}  # fmt: skip
_FAIRNESS = ("Threads fairness", "events (avg/stddev)", "execution time (avg/stddev)")
_ENDINGS = ("Threads fairness", "percentile stats")


@dataclass(frozen=True, slots=True)
class SummaryLine:
    """One line of a summary: a heading, or figures."""

    label: str
    figures: dict[str, float]


@dataclass(slots=True)
class SysbenchSummary:
    figures: dict[str, float] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)
    latency_unit: str = ""

    def add(self, entry: SummaryLine) -> None:
        self.figures.update(entry.figures)
        self.labels.add(entry.label)
        if not entry.figures and (heading := _LATENCY_HEADING.fullmatch(entry.label)):
            self.latency_unit = heading[1]

    def has_room_for(self, entry: SummaryLine) -> bool:
        """Whether the line can be this summary's, rather than the next one's."""
        if self.is_finished:
            return entry.label in _FAIRNESS and entry.label not in self.labels
        if entry.label in self.labels:
            # fileio's own `Throughput` may be followed by the general one.
            return entry.label == "Throughput" and "elapsed_s" not in self.figures
        is_opening = entry.label in _OPENINGS or "tps" in entry.figures
        return not (is_opening and ("elapsed_s" in self.figures or self.percentile))

    @property
    def percentile(self) -> str:
        """The name of the percentile printed, if any."""
        return next((name for name in self.figures if name.startswith("latency_p")), "")

    @property
    def has_result(self) -> bool:
        """Whether it holds a figure that a script's own `total time:` line would not."""
        return any(name.endswith(("ps", "_per_s", "events")) for name in self.figures)

    @property
    def is_whole(self) -> bool:
        """Whether it got as far as the last metric."""
        has_ending = not self.labels.isdisjoint(_ENDINGS)
        return has_ending or bool(self.percentile) or "busy_ms" in self.figures

    @property
    def looks_filtered(self) -> bool:
        """Whether it has results but not the headings above them, as after `grep`."""
        return self.has_result and self.labels.isdisjoint(_HEADINGS)

    @property
    def is_closed(self) -> bool:
        return "seconds_per_thread" in self.figures

    @property
    def is_finished(self) -> bool:
        """Whether nothing more can follow. fileio in 1.1 has no fairness block."""
        return self.is_closed or ("fsync" in self.labels and "busy_ms" in self.figures)


def read_entry(text: str, latency_unit: str) -> SummaryLine | None:
    """A summary's line. `latency_unit` is the one that a heading above it named, if any."""
    text = " ".join(text.split())
    label, colon, rest = text.partition(":")
    rest = rest.lstrip()
    if label in _FIELDS:
        pattern, names = _FIELDS[label]
        found = pattern.fullmatch(rest)
        figures = dict(zip(names, map(float, found.groups()), strict=True)) if found else {}
        return SummaryLine(label, figures) if figures else None
    if colon and (label in _HEADINGS or _LATENCY_HEADING.fullmatch(label)):
        return SummaryLine(label, {}) if _BARE.fullmatch(rest) else None
    if label == "percentile stats":
        return SummaryLine(label, {})
    if label in ("min", "avg", "max"):
        name = f"latency_{label}_ms"
    elif percentile := _PERCENTILE.fullmatch(label):
        name = percentile_name(percentile[1])
    else:
        return _unlabelled(text)
    # Early 0.4 prints seconds, so a bare number means nothing without a heading that has a unit.
    if (found := _LATENCY.fullmatch(rest)) and (unit := found[2] or latency_unit):
        return SummaryLine(label, {name: in_milliseconds(float(found[1]), unit)})
    return None


def _unlabelled(text: str) -> SummaryLine | None:
    if found := _TRANSFERRED.fullmatch(text):
        return SummaryLine("transferred", {"mib_per_s": float(found[1])})
    if found := _FILE_TOTAL.fullmatch(text):
        return SummaryLine(
            "Total transferred", {"mib_per_s": float(found[1]) * _MEBIBYTES[found[2]]}
        )
    if found := _FILE_REQUESTS.fullmatch(text):
        return SummaryLine("Requests/sec", {"ops_per_s": float(found[1])})
    return None


#: An unsigned 64-bit count of nanoseconds that wrapped round shows as about 1.8e13 ms.
_OVERFLOW_MS = 1e12
#: The top of the histogram from which percentiles are read.
_HIGHEST_BUCKET_MS = 100_000
#: Below this mean, most events may really take under 0.005 ms and so print as 0.00.
_REAL_LATENCY_MS = 0.1


#: Below this, two decimals can be wrong by over 0.5%, so sums and counts are used instead.
_COARSE_BELOW = 1


def _rounded(value: float) -> float:
    return float(f"{value:.6g}") if value < _COARSE_BELOW else round(value, 2)


def _refined(printed: Mapping[str, float]) -> dict[str, float]:
    """The figures, with each small one worked out again, if that rounds to what was printed."""
    exact = {}
    if seconds := printed.get("elapsed_s"):
        counts = {name: printed.get(f"{name} count") for name in printed}
        counts["cpu_eps"] = printed.get("events")
        exact = {name: count / seconds for name, count in counts.items() if count}
    busy_ms = printed.get("busy_ms") or 1000 * printed.get("busy_s", 0)
    if busy_ms and (events := printed.get("events")):
        exact["latency_avg_ms"] = busy_ms / events
    return {
        name: _rounded(exact[name])
        if name in exact and value < _COARSE_BELOW and abs(exact[name] - value) < 0.00501
        else value
        for name, value in printed.items()
        if not name.endswith(" count")
    }


def metrics_of(summary: SysbenchSummary) -> dict[str, float]:
    figures = _refined(summary.figures)
    metrics = {name: value for name, value in figures.items() if describe(name)}
    if "requests" in figures and "other" in figures:
        # 1.x counts BEGIN and COMMIT among its queries; 0.x lists them apart.
        metrics.setdefault("qps", _rounded(figures["requests"] + figures["other"]))
    if "cpu_eps" in figures:
        metrics.setdefault("eps", figures["cpu_eps"])
    if "events" in figures and figures.get("elapsed_s") and "eps" not in metrics:
        metrics["eps"] = round(figures["events"] / figures["elapsed_s"], 4)
    return metrics


def metrics_across(stretches: Sequence[SysbenchSummary]) -> dict[str, float]:
    """The whole run's metrics, from summaries between which checkpoints reset the counters."""
    seconds = [stretch.figures.get("elapsed_s", -1.0) for stretch in stretches]
    # 0.x prints each stretch's own duration, and 1.x the time since the start.
    if "busy_s" not in stretches[-1].figures:
        seconds = [end - start for start, end in zip([0.0, *seconds], seconds, strict=False)]
    total = sum(seconds)
    if min(seconds) < 0 or not total or not all(stretch.is_whole for stretch in stretches):
        return {}
    parts = [metrics_of(stretch) for stretch in stretches]
    metrics = {"elapsed_s": round(total, 4)}
    for name in parts[0]:
        if name.endswith(("tps", "qps", "_per_s")) and all(name in part for part in parts):
            amount = sum(part[name] * time for part, time in zip(parts, seconds, strict=True))
            metrics[name] = _rounded(amount / total)
    figures = [_refined(stretch.figures) for stretch in stretches]
    if all("events" in part for part in figures):
        metrics["eps"] = round(sum(part["events"] for part in figures) / total, 4)
        metrics.update(_latency_across([part for part in figures if part["events"]]))
    return metrics


def _latency_across(parts: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = ("latency_min_ms", "latency_avg_ms", "latency_max_ms")
    if not parts or not all(name in part for part in parts for name in names):
        return {}
    busy_ms = sum(part["latency_avg_ms"] * part["events"] for part in parts)
    return {
        "latency_min_ms": min(part["latency_min_ms"] for part in parts),
        "latency_avg_ms": _rounded(busy_ms / sum(part["events"] for part in parts)),
        "latency_max_ms": max(part["latency_max_ms"] for part in parts),
    }


def without_meaningless(metrics: Mapping[str, float]) -> tuple[dict[str, float], list[Notice]]:
    kept, warnings = {}, []
    for name, value in metrics.items():
        if reason := _why_meaningless(name, value, metrics):
            message = f"{name} was printed as {value:.2f} and is left out: {reason}."
            warnings.append(Notice("meaningless-value", message, {"metric": name}))
            continue
        kept[name] = value
        if name.startswith("latency_p") and value == _HIGHEST_BUCKET_MS:
            message = f"{name} is at the top of sysbench's scale, so the true value may be higher."
            warnings.append(Notice("percentile-capped", message, {"metric": name}))
    if kept.get("tps") == 0 and kept.get("qps") and kept.get("eps"):
        message = "tps is 0 because sysbench 0.x counts only COMMITs. Compare qps or eps instead."
        warnings.append(Notice("no-commits", message, {"metric": "tps"}))
    return kept, warnings


def _why_meaningless(name: str, value: float, metrics: Mapping[str, float]) -> str:
    if not name.startswith("latency_"):
        return ""
    if value > _OVERFLOW_MS:
        return "sysbench's timer overflowed, as it does when no event finishes"
    if name.startswith("latency_p") and value == 0:
        has_floor = 0 < metrics.get("latency_min_ms", 0) < _OVERFLOW_MS
        if has_floor or metrics.get("latency_avg_ms", 0) >= _REAL_LATENCY_MS:
            return "the other latencies are not zero, so this build does not record percentiles"
    return ""
