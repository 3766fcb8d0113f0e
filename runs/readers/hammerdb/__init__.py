"""HammerDB 2 to 6: console lines, jobs' JSON, time profiles and counter logs, in any mixture."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from runs.limits import Limits
from runs.memory import decoded_size, parsed_json_size
from runs.problems import Notice, Refusal
from runs.readers.collecting import counted, place_in_file
from runs.readers.hammerdb import profiles
from runs.readers.hammerdb.attachments import Attachment, attach
from runs.readers.hammerdb.console import NO_RUNS, read_console
from runs.readers.hammerdb.jobs import Finding, read_database, read_documents
from runs.readers.hammerdb.outcomes import with_known_users
from runs.readers.merging import fold, merged
from runs.readers.parsed import ParsedRun, Reading, ReadOptions
from runs.readers.text import decode, normalise
from runs.readers.wrappers import LogLine, lines_size, unwrap

__all__ = [
    "NAME",
    "Attachment",
    "attach",
    "attachments_in",
    "detect",
    "read",
    "read_database",
    "with_companions",
    "with_known_users",
]


NAME = "HammerDB (hammer.DB too)"

# Each begins with plain words, which a search finds far faster than it would alternatives.
_SIGNS = tuple(
    map(
        re.compile,
        (
            r"Vuser \d+(?::| created)",
            r"Hammer(?:DB (?:CLI|Web Service) v\d|(?:db|ora) (?:Transaction Counter )?Log @)",
            r"Hammerdb Time Profile Report",
            r"TEST RESULT ?: System achieved",
            r"Completed \d+ query set\(s\) in ",
            r"hammerdb-job-report",
            r">>>>> PROC: ",
            r' (?:tpm|qph)": ?\{',
            r'"NEWORD": ?\{',
            r'Jobid(?: has no |": ?"has")',
        ),
    )
)
# In quotes, these are the strings of a job's JSON.
_LINE_STARTS = re.compile(
    r'(?<!")(?<!User 0: )(?:Vuser \d+[: ]|HammerDB CLI v|Hammerdb Log @|HAMMERDB RESULT)'
)
_PROMPT = re.compile(r"hammer(?:db|ws)>+")
_FIRST_WORDS = re.compile(r"Vuser 1:(?:Beginning rampup|Executing Query \d+ \(1 of)")
#: Bytes of memory. Any few words of a line may be a message.
_PER_WORD = 90
#: How many times their text's size profiles and samples take.
_ATTACHMENT_GROWTH = 6


@dataclass(slots=True)
class _FileContents:
    runs: list[ParsedRun] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    damaged_lines: list[int] = field(default_factory=list)


def detect(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS)


def read(text: str, options: ReadOptions) -> Reading:
    contents = _contents(text, options)
    runs = fold(with_known_users(sorted(contents.runs, key=lambda run: run.lines or (0, 0))))
    warnings = []
    for number in contents.damaged_lines:
        message = (
            f"HammerDB's JSON from line {number} is cut off or damaged, and cannot be read. "
            "Save the job's output again, whole."
        )
        if not runs:
            raise Refusal("damaged-file", message, line=number)
        warnings.append(Notice("damaged-json", message, {"line": number}))
    if attach(runs, {"": contents.attachments}).total() < len(contents.attachments):
        message = (
            "A time profile or transaction count here cannot be tied to one run, and is no run "
            "itself. Send it together with the output of its run alone, in one file or folder."
        )
        warnings.append(Notice("unattached" if runs else "no-runs", message))
    elif not runs:
        warnings.append(NO_RUNS)
    return Reading("hammerdb", place_in_file(runs, text, options.limits), warnings)


def attachments_in(text: str, limits: Limits | ReadOptions) -> list[Attachment]:
    """The profiles and counter samples of a file that has no runs of its own.

    Given an upload's options, it takes its memory from that upload's budget.
    """
    options = ReadOptions(limits=limits) if isinstance(limits, Limits) else limits
    options.memory.take(_ATTACHMENT_GROWTH * len(text))
    return _contents(text, options).attachments


def _contents(text: str, options: ReadOptions) -> _FileContents:
    needed = 2 * sys.getsizeof(text) + _PER_WORD * text.count(" ") + parsed_json_size(text)
    with options.memory.holding(needed):
        return _read_sessions(text, options)


def _read_sessions(text: str, options: ReadOptions) -> _FileContents:
    contents = _FileContents()
    last_number = text.count("\n") + 1
    versions = set(re.findall(r"HammerDB CLI v(\d[\d.]{0,20})", text))
    stated = {"tool_version": versions.pop()} if len(versions) == 1 else {}
    for lines in _sessions(text):
        documents = read_documents(lines, options.limits)
        contents.damaged_lines += documents.damaged
        rest = documents.other_lines
        is_cut_off = bool(rest) and rest[-1].number == last_number
        # A session may ask for the same job more than once.
        distinct = {repr(_without_line_numbers(each)): each for each in documents.findings}
        jobs = (
            replace(each, facts={**stated, **each.facts}) if isinstance(each, ParsedRun) else each
            for each in distinct.values()
        )
        for found in chain(jobs, read_console(rest, is_cut_off=is_cut_off)):
            if isinstance(found, ParsedRun):
                contents.runs += counted([found], options.memory)
            else:
                contents.attachments.append(found)
        if ">>>>> SUMMARY" in text:
            contents.attachments += profiles.from_reports(line.text for line in rest)
    # A script that prints an appended file after each run repeats the earlier reports.
    contents.attachments = list({repr(each): each for each in contents.attachments}.values())
    return contents


def _without_line_numbers(finding: Finding) -> Finding:
    return replace(finding, lines=None) if isinstance(finding, ParsedRun) else finding


def _sessions(text: str) -> Sequence[Sequence[LogLine]]:
    """The lines of each HammerDB that wrote to the file, as under `docker compose`.

    Words that threads append to one another's lines can look like a container's name, so lines are
    set apart only where several writers each began a run.
    """
    writers = list(map(list, unwrap(_PROMPT.sub("", text), _LINE_STARTS)))
    if len(writers) == 1:
        return writers
    if sum(any(_FIRST_WORDS.match(line.text) for line in lines) for lines in writers) > 1:
        return writers
    restored = (
        line._replace(text=f"{line.prefix} {line.text}") if "Vuser" in line.prefix else line
        for lines in writers
        for line in lines
    )
    return [sorted(restored)]


def with_companions(
    reading: Reading, files: Iterable[tuple[str, bytes]], options: ReadOptions
) -> Reading:
    """The same runs, with what HammerDB's own files from the same execution add to them.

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
