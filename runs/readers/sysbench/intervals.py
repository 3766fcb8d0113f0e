"""sysbench's periodic reports: the text of each test and version, and the CSV and JSON hooks."""

import re
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from runs.readers.parsed import Series

#: The hooks do not say which percentile their latency is.
UNNAMED_LATENCY = "latency"
#: A run has one percentile, and all layouts together have 12 other columns.
_MOST_COLUMNS = 20
MILLISECONDS = {"s": 1000.0, "sec": 1000.0, "ms": 1.0, "us": 0.001}

# sysbench prints two decimals or more, so a number with fewer was cut off.
_N = r"(\d{1,25}\.\d{2,9})"
_AT = r"\[ *(\d{1,9}(?:\.\d{1,9})?)s ?\] "
_P = r"(?P<percentile>\d{1,3}(?:\.\d{1,3})?)%"
_LATENCY = rf"lat(?:ency)? \((?P<unit>ms|us), ?{_P}\): {_N}"
_OLD_LATENCY = rf"response time: {_N}(?P<unit>ms|us) \({_P}\)"
_SQL = ("tps", "qps", "reads_per_s", "writes_per_s")
_FAULTS = ("errors_per_s", "reconnects_per_s")
_FILES = ("read_mib_per_s", "write_mib_per_s", "fsyncs_per_s")
_FILE_RATES = rf"reads: {_N} Mi?B/s writes: {_N} Mi?B/s fsyncs: {_N}/s"


class IntervalReport(NamedTuple):
    seconds: float
    #: Shared by the reports of one layout. A long run has millions, so they hold no dictionary.
    names: tuple[str, ...]
    figures: Sequence[float]
    #: A hook's report with no thread running: the totals, if nothing follows it.
    may_be_final: bool = False

    @property
    def has_overflowed(self) -> bool:
        """After a checkpoint, 0.5 can print a negative count as an unsigned one: about 1.8e19."""
        return max(self.figures) > 1e15

    def figure(self, name: str) -> float:
        return self.figures[self.names.index(name)]


#: The names of a report's figures, the groups of its time and of those, and whether the last is a
#: latency.
_Columns = tuple[tuple[str, ...], tuple[int, ...], bool]


class _ReportLayout:
    def __init__(self, pattern: str, names: Sequence[str]) -> None:
        # Columns are padded in some versions, and tabs or single spaces after copying.
        spaced = pattern.replace(" ?", r"\s?").replace(" ", r"\s++")
        self._pattern = re.compile(_AT + spaced + r"(?![\d.])", re.ASCII)
        named = self._pattern.groupindex.values()
        numbers = [group for group in range(2, self._pattern.groups + 1) if group not in named]
        groups = dict(zip(names, numbers, strict=True))
        self._latency = groups.pop(UNNAMED_LATENCY, 0)
        self._groups = groups

    def read(self, text: str) -> IntervalReport | None:
        if not (found := self._pattern.match(text)):
            return None
        percentile = found["percentile"] if self._latency else "0"
        names, groups, has_latency = _columns(self, found.lastindex, percentile)
        figures = list(map(float, found.group(*groups)))
        if has_latency and (unit := found["unit"]) != "ms":
            figures[-1] = in_milliseconds(figures[-1], unit)
        return IntervalReport(figures.pop(0), names, array("d", figures))

    def columns(self, last_group: int, percentile: str) -> _Columns:
        """Only the last columns are optional."""
        groups = {name: group for name, group in self._groups.items() if group <= last_group}
        if has_latency := bool(float(percentile)):
            groups[percentile_name(percentile)] = self._latency
        return tuple(groups), (1, *groups.values()), has_latency


_columns = lru_cache(maxsize=256)(_ReportLayout.columns)

_LAYOUTS = (
    _ReportLayout(
        rf"thds: \d+ tps: {_N} qps: {_N} \(r/w/o: {_N}/{_N}/[\d.]+\) {_LATENCY}"
        rf"(?: err/s:? {_N},? reconn/s: {_N})?",
        (*_SQL, UNNAMED_LATENCY, *_FAULTS),
    ),
    _ReportLayout(rf"thds: \d+ eps: {_N} {_LATENCY}", ("eps", UNNAMED_LATENCY)),
    # 0.5 leaves BEGIN and COMMIT out of these lines, so they give no `qps`.
    _ReportLayout(
        rf"threads: \d+, tps: {_N}, reads(?:/s)?: {_N}, writes(?:/s)?: {_N},? {_OLD_LATENCY}"
        rf"(?:, errors(?:/s)?: {_N}, reconnects(?:/s)?: {_N})?",
        ("tps", "reads_per_s", "writes_per_s", UNNAMED_LATENCY, *_FAULTS),
    ),
    _ReportLayout(rf"{_FILE_RATES} {_LATENCY}", (*_FILES, UNNAMED_LATENCY)),
    _ReportLayout(rf"{_FILE_RATES} {_OLD_LATENCY}", (*_FILES, UNNAMED_LATENCY)),
    _ReportLayout(rf"{_N} Mi?B/sec", ("mib_per_s",)),
)
TIMED_LINE = re.compile(_AT, re.ASCII)

_CSV = re.compile(rf"(\d{{1,9}}),(\d{{1,9}}),{_N},{_N},{_N},{_N},[\d.]+,{_N},{_N},{_N}", re.ASCII)
_HOOK_COLUMNS = (*_SQL, UNNAMED_LATENCY, *_FAULTS)
_JSON_KEYS = ("tps", "total", "reads", "writes", "latency", "errors", "reconnects")
JSON_MEMBER = re.compile(r'"([a-z]+)":\s*(?:(\d{1,15}(?:\.\d{1,20})?),?|\{)', re.ASCII)


@lru_cache(maxsize=64)
def percentile_name(percentile: str) -> str:
    return f"latency_p{float(percentile):g}_ms".replace(".", "_")


def in_milliseconds(value: float, unit: str) -> float:
    return value if unit == "ms" else round(value * MILLISECONDS[unit], 6)


def read_text_report(text: str) -> IntervalReport | None:
    for layout in _LAYOUTS:
        if report := layout.read(text):
            return report
    return None


def read_csv_report(text: str) -> IntervalReport | None:
    if not (found := _CSV.fullmatch(text)):
        return None
    seconds, threads, *values = map(float, found.groups())
    return IntervalReport(seconds, _HOOK_COLUMNS, array("d", values), threads == 0)


def read_json_report(members: Mapping[str, float]) -> IntervalReport | None:
    """The report in the numbers of one object, those of its nested `qps` among them."""
    if not all(key in members for key in ("time", "threads", *_JSON_KEYS)):
        return None
    values = array("d", [members[key] for key in _JSON_KEYS])
    return IntervalReport(members["time"], _HOOK_COLUMNS, values, members["threads"] == 0)


def series_of(
    reports: Sequence[IntervalReport], hook_latency: str, distrust_zero: bool
) -> Series | None:
    """The reports as columns. The hooks' latency is kept only if it has a name, `hook_latency`."""
    if not reports:
        return None
    columns: dict[str, list[float | None]] = {}
    stretches = [
        (names, [report.figures for report in alike])
        for names, alike in groupby(reports, attrgetter("names"))
    ]
    layouts = dict.fromkeys(names for names, _ in stretches)
    for name in list(dict.fromkeys(chain.from_iterable(layouts)))[:_MOST_COLUMNS]:
        column: list[float | None] = []
        for names, rows in stretches:
            if name in names:
                at = names.index(name)
                # Whole columns are often zero, and then share one object.
                column += [figures[at] or 0.0 for figures in rows]
            else:
                column += [None] * len(rows)
        if name.startswith(UNNAMED_LATENCY) and 0 in column:
            # An interval in which no event finished has no latency, but prints 0.00.
            column = [
                None if value == 0 and (distrust_zero or _is_idle(report)) else value
                for value, report in zip(column, reports, strict=True)
            ]
        shown_as = hook_latency if name == UNNAMED_LATENCY else name
        if shown_as and any(value is not None for value in column):
            columns[shown_as] = column
    return Series([report.seconds for report in reports], columns)


def _is_idle(report: IntervalReport) -> bool:
    """Each layout's first figure is a rate."""
    return not report.figures[0]
