"""HammerDB's own files, sent along with the standard output of the same execution."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace

from runs.memory import decoded_size
from runs.problems import Notice, Refusal
from runs.readers.folding import fold, merged
from runs.readers.hammerdb.attachments import attach
from runs.readers.hammerdb.output import attachments_in, read
from runs.readers.parsed import ParsedRun, Reading, ReadOptions
from runs.readers.text import decode, normalise
from runs.readers.wrappers import lines_size


def with_companions(
    reading: Reading, files: Iterable[tuple[str, bytes]], options: ReadOptions
) -> Reading:
    """The same runs, with what the other files add to them.

    Other sessions append to the same files, so what matches none of the runs is left out.
    """
    if any(run.facts.get("tool") != "hammerdb" for run in reading.runs):
        return reading
    runs, warnings, texts = list(reading.runs), list(reading.warnings), []
    for name, data in files:
        try:
            options.memory.check(3 * decoded_size(data))
            text = normalise(decode(data), options.limits)
            options.memory.take(sys.getsizeof(text))
            with options.memory.holding(lines_size(text)):
                others = read(text, options).runs
        except Refusal as refusal:
            warnings.append(Notice("companion-refused", f"{name}: {refusal.message}"))
            continue
        runs = _completed(runs, others)
        if not others:
            texts.append((name, text))
    for name, text in texts:
        attachments = attachments_in(text, options)
        if attach(runs, {name: attachments}).total() < len(attachments):
            message = f"Part of {name} cannot be tied to one run of this output, and is left out."
            warnings.append(Notice("unattached", message))
    return replace(reading, runs=runs, warnings=warnings)


def _completed(runs: list[ParsedRun], others: Sequence[ParsedRun]) -> list[ParsedRun]:
    if len(runs) == len(others) and not any(run.metrics for run in runs):
        # With `vuset showoutput 0`, results reach only the log.
        return [merged(run, other) for run, other in zip(runs, others, strict=True)]
    return fold([*runs, *others])[: len(runs)]
