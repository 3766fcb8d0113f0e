"""The output of pgbench 9 to 18."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from runs.problems import Notice
from runs.readers.collecting import collect, error_text, own_text
from runs.readers.command import script_mix
from runs.readers.parsed import ParsedRun, Reading, ReadOptions, Series, Status
from runs.readers.wrappers import LogLine, Preamble, PreambleReader, unwrap

NAME = "pgbench"

_SIGNS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"pgbench \((?<![^\n]pgbench \()\d[^\n]{0,300}\)(?:\n|$)",
        r"transaction type: [^\n]{1,500}+\n\s*+[^\n]{0,200}scaling factor: ",
        r"tps = [\d.]++ \((?:including|excluding|without) ",
        r"progress: [\d.]++ s, [\d.]++ tps, lat ",
        r"pgbench: (?:error|fatal): ",
        r"starting vacuum\.\.\.(?:end\.|\n|$)",
        r" of \d++ tuples \(\d++%\)(?: of \w++)? done",
    )
)
_LINE_STARTS = re.compile(
    r"transaction type: |number of clients: |starting vacuum|progress: \d+\.\d+ s, "
)


def detect(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS)


def read(text: str, options: ReadOptions) -> Reading:
    """The runs in normalised text."""
    # A last line without its line feed may have been cut off anywhere.
    unfinished_line = text.count("\n") + 1
    by_writer = (
        map(_parsed_run, _PgbenchSplitter(unfinished_line).split(lines))
        for lines in unwrap(text, _LINE_STARTS)
    )
    runs = collect(by_writer, text, options)
    message = (
        "This is pgbench output, but no run starts in it: initialisation measures nothing. "
        "For results, send the output of pgbench without -i."
    )
    if not runs and (error := _ERROR.search(text)):
        message += " It reports: " + text[error.start() : error.start() + 300].partition("\n")[0]
    return Reading("pgbench", runs, [] if runs else [Notice("no-runs", message)])


_N = r"(\d{1,15}(?:\.\d{1,15})?)"
_BANNER = re.compile(r"pgbench \((\d[\w.]{0,30}+)(?:.{0,200}?, server (\d[\w.]{0,30}+))?.{0,200}\)")
_PROGRESS = re.compile(
    rf"progress: {_N} s, {_N} tps, lat (?:{_N}|\S+) ms(?: stddev (\d{{1,15}}\.\d{{3}}))?", re.ASCII
)
# The words in brackets show that the number before them is whole.
_TPS = re.compile(rf"tps = {_N} \((including|excluding|without) ([a-z ]{{1,40}})\)", re.ASCII)
_LATENCY = re.compile(rf"latency (average|stddev)(?::| =) {_N} ms", re.ASCII)
_COUNT = re.compile(
    r"number of (transactions actually processed|failed transactions|transactions skipped): "
    r"(\d{1,18})(?:/(\d{1,18}))?",
    re.ASCII,
)
_SCRIPT = re.compile(r"SQL script \d+: (.+)|- weight(?::| =) (\d+) ")
_ABORT = re.compile(
    r"(?:pgbench: \w+: )?(?:[Cc]lient \d+ (?:script \d+ )?aborted |Run was aborted)"
)
_ERROR = re.compile(r"pgbench: (?:error|fatal): |[Cc]onnection to database .{0,200} failed")
_CONNECTING = re.compile(rf"initial connection time = {_N} ms", re.ASCII)
_INITIALISING = ("dropping old tables", "creating tables", "generating data")

_SETTINGS = {
    "scaling factor": "param.scale",
    "query mode": "param.protocol",
    "number of clients": "threads",
    "number of threads": "param.jobs",
    "number of transactions per client": "param.transactions",
    "duration": "param.time",
    "partition method": "param.partition_method",
    "partitions": "param.partitions",
}
_SETTING_VALUE = re.compile(
    r"(\d{1,15}|simple|extended|prepared|range|hash)(?:\s++\D.*)?", re.ASCII
)
_BUILTINS = {
    "TPC-B (sort of)": "tpcb-like",
    "simple update": "simple-update",
    "Update only pgbench_accounts": "simple-update",
    "select only": "select-only",
    "SELECT only": "select-only",
}


@dataclass(slots=True)
class _PgbenchOutput:
    """What one run printed."""

    preamble: Preamble
    lines: list[LogLine] = field(default_factory=list)
    #: The lines of the summary, which alone go to standard output, by their labels.
    summary: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    progress: list[tuple[float | None, ...]] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    scripts: list[tuple[str, str]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    #: What `tps` leaves out: the seconds spent connecting or, before 14, the rate with them.
    connecting_s: float = 0
    tps_with_connecting: float = 0
    has_vacuumed: bool = False
    #: It could not even connect, so pgbench exited.
    was_refused: bool = False

    @property
    def is_a_run(self) -> bool:
        """A script's own `number of clients: 8` is no run, and nor is a failure of `pgbench -i`."""
        if any(error.endswith("connection for initialization") for error in self.errors):
            return False
        return len(self.lines) > 1 or "threads" not in self.facts


class _PgbenchSplitter:
    def __init__(self, unfinished_line: int) -> None:
        self._unfinished_line = unfinished_line
        self._preambles = PreambleReader("pgbench")
        self._runs: list[_PgbenchOutput] = []
        self._is_initialising = False

    def split(self, lines: Iterable[LogLine]) -> Iterator[_PgbenchOutput]:
        """Each run, as soon as the next begins."""
        for line in lines:
            if self._standard_error(line) or self._standard_output(line):
                self._runs[-1].lines.append(line)
                self._preambles.discard()
            else:
                self._preambles.see(line.text)
                self._is_initialising |= line.text.startswith(_INITIALISING)
            if len(self._runs) > 1 and (ended := self._runs.pop(0)).is_a_run:
                yield ended
        yield from (run for run in self._runs if run.is_a_run)

    def _latest(self) -> _PgbenchOutput | None:
        """The run that may still print, unless another command has been typed since."""
        is_over = self._preambles.expects_run or self._is_initialising
        if is_over or not self._runs or self._runs[-1].was_refused:
            return None
        return self._runs[-1]

    def _begin(self, line: LogLine, is_start: bool) -> _PgbenchOutput:
        # The timestamp of a summary is not when its run began.
        preamble = self._preambles.take(line if is_start else line._replace(prefix=""))
        self._runs.append(_PgbenchOutput(preamble))
        self._is_initialising = False
        return self._runs[-1]

    def _standard_error(self, line: LogLine) -> bool:
        text, run = line.text, self._latest()
        # Where both streams were captured apart, this one may come after the summary. Since 14 a
        # new run would show itself by its banner.
        is_live = run is not None and (not run.summary or "tool_version" in run.facts)
        if progress := _PROGRESS.match(text):
            seconds, *values = (float(value) if value else None for value in progress.groups())
            if not (run and is_live) or (run.times and (seconds or 0) < run.times[-1]):
                run = self._begin(line, is_start=False)
            run.times.append(seconds or 0)
            run.progress.append(tuple(values) if values[0] else (0.0, None, None))
        elif text.startswith("starting vacuum..."):
            if not (run and is_live) or run.has_vacuumed or run.times or run.errors:
                run = self._begin(line, is_start=True)
            run.has_vacuumed = True
        elif _ABORT.match(text):
            if not run or not (is_live or "Run was aborted" in text):
                run = self._begin(line, is_start=False)
            run.errors.append(text)
        elif "(ignoring this error" in text and run:
            del run.errors[-1:]
        elif _ERROR.match(text) and self._may_fail_a_run(line):
            if self._explains_refusal(line):
                run = self._runs[-1]
            elif not run or run.summary:
                run = self._begin(line, is_start=True)
                run.was_refused = "connection to " in text.lower()
            run.errors.append(text)
        else:
            return False
        return True

    def _explains_refusal(self, error: LogLine) -> bool:
        return bool(self._runs) and self._runs[-1].was_refused and "could not create" in error.text

    def _may_fail_a_run(self, error: LogLine) -> bool:
        may_be_abort = "Run was aborted".startswith(error.text.rpartition(": ")[2])
        if may_be_abort and error.number == self._unfinished_line:
            return False
        is_setup = self._is_initialising or self._preambles.expects_setup
        return self._preambles.expects_run or not is_setup

    def _standard_output(self, line: LogLine) -> bool:
        text = line.text
        if banner := _BANNER.fullmatch(text):
            # The server's version is printed only where it differs.
            versions = {"tool_version": banner[1], "db_version": banner[2] or banner[1]}
            self._begin(line, is_start=True).facts.update(versions)
        elif tps := _TPS.match(text):
            counts_connecting = tps[2] == "including" and "reconnection" not in tps[3]
            run = self._summary_with(line, "tps" + "+connecting" * counts_connecting)
            if counts_connecting:
                run.tps_with_connecting = float(tps[1])
            else:
                run.metrics["tps"] = float(tps[1])
        elif (connecting := _CONNECTING.match(text)) and (latest := self._latest()):
            latest.connecting_s = float(connecting[1]) / 1000
            return False  # The line is no part of a run's identity.
        elif latency := _LATENCY.match(text):
            name = "latency_avg_ms" if latency[1] == "average" else "latency_stddev_ms"
            self._summary_with(line, name).metrics[name] = float(latency[2])
        elif line.number == self._unfinished_line:
            return False
        elif count := _COUNT.match(text):
            counts = self._summary_with(line, count[1]).counts
            counts[count[1]] = int(count[2])
            if count[3]:
                counts["planned"] = int(count[3])
        elif (script := _SCRIPT.match(text)) and (latest := self._latest()):
            if script[1]:
                latest.scripts.append((_script_name(script[1]), ""))
            elif latest.scripts:
                latest.scripts[-1] = (latest.scripts[-1][0], script[2])
        else:
            return self._setting(line)
        return True

    def _setting(self, line: LogLine) -> bool:
        # People write notes after the values.
        label, _, value = line.text.partition(": ")
        value = value.strip().partition("  ")[0]
        if label.endswith("transaction type"):
            facts = self._summary_with(line, "transaction type").facts
            if value not in ("multiple scripts", "Custom query"):
                facts["workload"] = script_mix([(_script_name(value), "")])
        elif label in _SETTINGS and (found := _SETTING_VALUE.fullmatch(value)):
            run = self._latest()
            # sysbench and others have a `duration` or a `number of threads` too.
            if label != "number of clients" and not (
                run and run.summary and "tps" not in run.summary
            ):
                return False
            self._summary_with(line, label).facts[_SETTINGS[label]] = found[1]
        else:
            return False
        return True

    def _summary_with(self, line: LogLine, label: str) -> _PgbenchOutput:
        run = self._latest()
        if run and run.summary:
            is_next = label in run.summary or label == "transaction type" or "tps" in run.summary
            run = None if is_next else run
        run = run or self._begin(line, is_start=False)
        run.summary[label] = line.text
        return run


def _script_name(printed: str) -> str:
    return _BUILTINS.get(printed.removeprefix("<builtin: ").removesuffix(">"), printed)


#: Times above this come from --progress-timestamp, and count from 1970.
_EPOCH_TIMES = 1e9
_PROGRESS_COLUMNS = ("tps", "latency_avg_ms", "latency_stddev_ms")


def _parsed_run(run: _PgbenchOutput) -> ParsedRun:
    """Empties `run.lines`, so that a long run's series can have their memory."""
    printed = {"tool": "pgbench", "db": "postgresql", **run.facts}
    if len(run.scripts) > 1:
        printed["workload"] = script_mix(run.scripts)
    if printed.get("workload") not in _BUILTINS.values():
        # With a script of one's own, pgbench does not look the scale up: it prints 1, or -s.
        printed.pop("param.scale", None)
    facts, warnings = run.preamble.merged_with(printed)
    metrics, metric_warnings = _metrics(run)
    has_result = "tps" in metrics and not run.errors
    if shortfall := has_result and _shortfall(run):
        message = (
            f"{shortfall}, so clients probably aborted, and the run counts as incomplete. "
            "Capture standard error too (2>&1) to see why."
        )
        warnings.append(Notice("short-run", message))
    status: Status = (
        "failed" if run.errors else "incomplete" if shortfall or not has_result else "ok"
    )
    # Standard error is often lost, so a summary is the same run with or without the progress lines.
    own_lines = run.summary.values() if has_result else (line.text for line in run.lines)
    identity, lines = own_text(own_lines), (run.lines[0].number, run.lines[-1].number)
    run.lines.clear()
    series, epoch_start = _series(run)
    return ParsedRun(
        status=status,
        identity=identity,
        metrics=metrics,
        facts=facts,
        started_at=epoch_start or run.preamble.started_at,
        series=series,
        error=error_text(run.errors),
        warnings=[*warnings, *metric_warnings],
        # No line closes a run: an abort notice may follow the most complete of summaries.
        is_open=True,
        lines=lines,
    )


def _metrics(run: _PgbenchOutput) -> tuple[dict[str, float], list[Notice]]:
    metrics, warnings, counts = dict(run.metrics), [], run.counts
    processed = counts.get("transactions actually processed")
    if processed and metrics.get("tps") and "failed transactions" in counts:
        seconds = processed / metrics["tps"]
        metrics["errors_per_s"] = round(counts["failed transactions"] / seconds, 6)
    if metrics.get("latency_avg_ms") == 0:
        del metrics["latency_avg_ms"]
        message = "latency_avg_ms was printed as 0 and is left out: pgbench did not measure it."
        warnings.append(Notice("meaningless-value", message, {"metric": "latency_avg_ms"}))
    if run.summary and "tps" not in metrics and not run.errors:
        message = (
            "The summary stops short of the tps figure without connection time, so the run counts "
            "as incomplete. Send the whole output, as pgbench printed it."
        )
        warnings.append(Notice("partial-summary", message))
    if skipped := counts.get("transactions skipped"):
        message = (
            f"pgbench skipped {skipped:,} transactions that were already over the latency limit. "
            "The server did not keep up with the rate, and the latencies leave those out."
        )
        warnings.append(Notice("skipped-transactions", message, {"count": skipped}))
    return metrics, warnings


def _shortfall(run: _PgbenchOutput) -> str:
    """How far the run fell short of its -t or -T, if it did."""
    counts = run.counts
    processed, planned = counts.get("transactions actually processed"), counts.get("planned", 0)
    if sum(counts.values()) - planned < planned:
        return f"Only {processed} of {planned} transactions ran"
    if not any(counts.values()) and processed == 0:
        return "No transaction ran"
    duration = int(run.facts.get("param.time", 0))
    if not (processed and (tps := run.tps_with_connecting or run.metrics["tps"])):
        return ""
    seconds = processed / tps + run.connecting_s
    # Under --rate, pgbench stops at the last transaction that is due, which may be several early.
    if duration - seconds > max(0.05 * duration, 10 / tps if processed > 10 else 0.9 * duration):
        return f"The run lasted {seconds:.3g} of its {duration} seconds"
    return ""


def _series(run: _PgbenchOutput) -> tuple[Series | None, datetime | None]:
    """The progress lines, and the run's start if they carry the time of day."""
    seconds, started_at = run.times, None
    if seconds and seconds[0] > _EPOCH_TIMES:
        if len(seconds) == 1 or seconds[-1] > 10 * _EPOCH_TIMES:
            return None, None
        start = seconds[0] - round(seconds[1] - seconds[0])
        started_at = datetime.fromtimestamp(start, UTC)
        seconds = [round(time - start, 1) for time in seconds]
    columns = {
        name: [row[place] for row in run.progress] for place, name in enumerate(_PROGRESS_COLUMNS)
    }
    return (Series(seconds, columns) if seconds else None), started_at
