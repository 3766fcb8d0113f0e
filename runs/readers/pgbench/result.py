"""What one run of pgbench printed, as a run."""

from datetime import UTC, datetime

from runs.problems import Notice
from runs.readers.command import script_mix
from runs.readers.identity import own_text
from runs.readers.parsed import ParsedRun, Series, Status
from runs.readers.pgbench.splitter import BUILTINS, Transcript

#: Times above this come from --progress-timestamp, and count from 1970.
_EPOCH_TIMES = 1e9
_PROGRESS_COLUMNS = ("tps", "latency_avg_ms", "latency_stddev_ms")


def parsed_run(run: Transcript) -> ParsedRun:
    """Empties `run.lines`, so that a long run's series can have their memory."""
    printed = {"tool": "pgbench", "db": "postgresql", **run.facts}
    if len(run.scripts) > 1:
        printed["workload"] = script_mix(run.scripts)
    if printed.get("workload") not in BUILTINS.values():
        # With a script of one's own, pgbench does not look the scale up: it prints 1, or -s.
        printed.pop("param.scale", None)
    facts, warnings = run.preamble.merged_with(printed)
    metrics, doubts = _metrics(run)
    status: Status = "failed" if run.errors else "ok" if "tps" in metrics else "incomplete"
    # Standard error is often lost, so a summary is the same run with or without the progress lines.
    own_lines = run.summary.values() if status == "ok" else (line.text for line in run.lines)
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
        error="\n".join(error[:500] for error in list(dict.fromkeys(run.errors))[:5]),
        warnings=[*warnings, *doubts],
        # No line closes a run: an abort notice may follow the most complete of summaries.
        is_open=True,
        lines=lines,
    )


def _metrics(run: Transcript) -> tuple[dict[str, float], list[Notice]]:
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
    planned = counts.get("planned", 0)
    if "tps" in metrics and not run.errors and sum(counts.values()) - planned < planned:
        message = (
            f"Only {processed} of {planned} transactions ran, so clients probably aborted. "
            "Capture standard error too (2>&1) to see why."
        )
        warnings.append(Notice("short-run", message))
    return metrics, warnings


def _series(run: Transcript) -> tuple[Series | None, datetime | None]:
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
