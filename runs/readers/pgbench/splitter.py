"""Divides a log into runs, and gathers what each one printed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runs.readers.command import script_mix
from runs.readers.pasted import Preamble, Surroundings
from runs.readers.wrappers import Line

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
BUILTINS = {
    "TPC-B (sort of)": "tpcb-like",
    "simple update": "simple-update",
    "Update only pgbench_accounts": "simple-update",
    "select only": "select-only",
    "SELECT only": "select-only",
}


@dataclass(slots=True)
class Transcript:
    """What one run printed."""

    preamble: Preamble
    lines: list[Line] = field(default_factory=list)
    #: The lines of the summary, which alone go to standard output, by their labels.
    summary: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    progress: list[tuple[float | None, ...]] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    scripts: list[tuple[str, str]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    has_vacuumed: bool = False
    #: It could not even connect, so pgbench exited.
    was_refused: bool = False

    @property
    def is_a_run(self) -> bool:
        """A script's own `number of clients: 8` is no run."""
        return len(self.lines) > 1 or "threads" not in self.facts


class Splitter:
    def __init__(self, unfinished_line: int) -> None:
        self._unfinished_line = unfinished_line
        self._surroundings = Surroundings("pgbench")
        self._runs: list[Transcript] = []
        self._is_initialising = False

    def split(self, lines: Iterable[Line]) -> Iterator[Transcript]:
        """Each run, as soon as the next begins."""
        for line in lines:
            if self._standard_error(line) or self._standard_output(line):
                self._runs[-1].lines.append(line)
                self._surroundings.pass_output()
            else:
                self._surroundings.see(line.text)
                self._is_initialising |= line.text.startswith(_INITIALISING)
            if len(self._runs) > 1 and (ended := self._runs.pop(0)).is_a_run:
                yield ended
        yield from (run for run in self._runs if run.is_a_run)

    def _latest(self) -> Transcript | None:
        """The run that may still print, unless another command has been typed since."""
        is_over = self._surroundings.expects_run or self._is_initialising
        if is_over or not self._runs or self._runs[-1].was_refused:
            return None
        return self._runs[-1]

    def _begin(self, line: Line, is_start: bool) -> Transcript:
        # The timestamp of a summary is not when its run began.
        preamble = self._surroundings.take(line if is_start else line._replace(prefix=""))
        self._runs.append(Transcript(preamble))
        self._is_initialising = False
        return self._runs[-1]

    def _standard_error(self, line: Line) -> bool:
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

    def _explains_refusal(self, error: Line) -> bool:
        return bool(self._runs) and self._runs[-1].was_refused and "could not create" in error.text

    def _may_fail_a_run(self, error: Line) -> bool:
        may_be_abort = "Run was aborted".startswith(error.text.rpartition(": ")[2])
        if may_be_abort and error.number == self._unfinished_line:
            return False
        return self._surroundings.expects_run or not self._is_initialising

    def _standard_output(self, line: Line) -> bool:
        text = line.text
        if banner := _BANNER.fullmatch(text):
            # The server's version is printed only where it differs.
            versions = {"tool_version": banner[1], "db_version": banner[2] or banner[1]}
            self._begin(line, is_start=True).facts.update(versions)
        elif tps := _TPS.match(text):
            counts_connecting = tps[2] == "including" and "reconnection" not in tps[3]
            run = self._summary_with(line, "tps" + "+connecting" * counts_connecting)
            if not counts_connecting:
                run.metrics["tps"] = float(tps[1])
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

    def _setting(self, line: Line) -> bool:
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

    def _summary_with(self, line: Line, label: str) -> Transcript:
        run = self._latest()
        if run and run.summary:
            is_next = label in run.summary or label == "transaction type" or "tps" in run.summary
            run = None if is_next else run
        run = run or self._begin(line, is_start=False)
        run.summary[label] = line.text
        return run


def _script_name(printed: str) -> str:
    return BUILTINS.get(printed.removeprefix("<builtin: ").removesuffix(">"), printed)
