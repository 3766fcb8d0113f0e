"""An upload read into runs: one file, or the archive of a results folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from posixpath import basename, dirname

from benchdash_agent.neighbours import HOLDS_LABELS
from benchdash_agent.patterns import PathLabels
from runs.limits import variable_for
from runs.memory import Budget
from runs.metrics import Direction
from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers import hammerdb, tables
from runs.readers.archives import Allowance, Member, is_packed, members
from runs.readers.collecting import PER_DIMENSION
from runs.readers.formats import check_limits, read_file
from runs.readers.merging import fold
from runs.readers.neighbours import Neighbours, with_stderr
from runs.readers.parsed import FileReport, ParsedRun, Reading, ReadOptions
from runs.readers.patterns import PathPattern
from runs.readers.sqlite_file import is_sqlite
from runs.readers.text import decode, normalise

_CLUTTER = frozenset({"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".svn"})
#: Files that were never meant as results, as against those that could not be read.
_SKIPPED = (
    "unknown-format",
    "empty-file",
    "table-not-requested",
    "per-second-table",
    "not-a-table",
    "no-header",
)
#: No one file is to blame for passing these, so leaving it out would lose results by chance.
_LIMITS_OF_THE_WHOLE = (variable_for("runs_per_upload"), variable_for("upload_memory_bytes"))
_NO_LABELS = PathLabels({})
_EXAMPLES = 5
#: The bytes that a run's copy with its path takes.
_PER_COPY = 700


def read_upload(
    data: bytes,
    options: ReadOptions,
    *,
    name: str = "",
    companions: Mapping[str, bytes] | None = None,
) -> Reading:
    """The runs in a file or an archive, whose format is told from its content.

    `name` matters only to `options.pattern`. `companions` are HammerDB's own files from the same
    execution: they add to its runs, and make none. Whatever cannot be read raises `Refusal`.
    """
    # The bytes as they were sent, and without their passwords or compressed for storing.
    options = replace(options, memory_taken=options.memory_taken + 2 * len(data))
    return replace(_read(data, options, name, companions or {}), memory=options.memory.peak)


def _read(data: bytes, options: ReadOptions, name: str, companions: Mapping[str, bytes]) -> Reading:
    limits, memory = options.limits, options.memory
    if len(data) > limits.upload_bytes:
        raise LimitExceeded("upload_bytes", limits.upload_bytes, "The size of the upload")
    texts = [line for line in options.pattern.splitlines() if line]
    pattern = PathPattern(texts, options.pattern_depth) if texts else None
    if is_packed(data) and not tables.is_workbook(data):
        files = files_in(data, Allowance(limits, memory))
        first = next(files, None)
        if first is None or first.path:
            listed = files_in(data, Allowance(limits, memory))
            neighbours = Neighbours((one for one in listed if not _is_clutter(one.path)), options)
            matches = pattern.match_all(neighbours.other_paths) if pattern else None
            memory.take(len(first.data) if first else 0)
            folder = _Folder(options, matches, neighbours)
            for file in chain([first], files) if first else ():
                folder.add(file)
            return folder.reading()
        data = first.data
    reading = read_file(data, options)
    if companions and reading.format == "hammerdb":
        reading = hammerdb.with_companions(reading, companions.items(), options)
    if options.labels_from:
        message = "Labels are read from neighbouring files only in a folder or an archive."
        reading = replace(reading, warnings=[*reading.warnings, Notice("no-label-file", message)])
    if pattern:
        found = pattern.match_name(name)
        warnings = [*reading.warnings, *_ambiguous_pattern({name: found})]
        reading = replace(reading, runs=_labelled(reading, "", found, memory), warnings=warnings)
    check_limits(reading.runs, limits)
    return reading


def files_in(data: bytes, allowance: Allowance, path: str = "", level: int = 1) -> Iterator[Member]:
    """The files of an archive. One within it counts as a folder."""
    for member in members(data, allowance, level):
        inner = "/".join(filter(None, (path, member.path)))
        if not is_packed(member.data) or tables.is_workbook(member.data):
            yield replace(member, path=inner)
            continue
        try:
            yield from files_in(member.data, allowance, inner, level + 1)
        except Refusal as refusal:
            if isinstance(refusal, LimitExceeded) or not inner:
                raise
            yield Member(inner, problem=refusal.message)


def _labelled(reading: Reading, path: str, found: PathLabels, memory: Budget) -> list[ParsedRun]:
    """A file's runs with what its path says. What the file itself says comes first."""
    memory.take(len(reading.runs) * (_PER_COPY + 2 * len(path) + PER_DIMENSION * len(found.labels)))
    return [
        replace(
            run,
            path=path,
            labels={**found.labels, **run.labels},
            started_at=run.started_at or found.started_at,
            identity=_row_identity(run, found) if run.from_table else run.identity,
        )
        for run in reading.runs
    ]


class _Folder:
    """An archive, read file by file. With `matches`, only those files are read."""

    def __init__(
        self, options: ReadOptions, matches: Mapping[str, PathLabels] | None, neighbours: Neighbours
    ) -> None:
        self._neighbours = neighbours
        #: By the path of a stderr file, that of the stdout file that it was read with.
        self._joined: dict[str, str] = {}
        #: The stderr files, by their place in `_files`. They are dealt with last.
        self._waiting: dict[int, Member] = {}
        self._unlabelled: list[str] = []
        self._options = options
        self._matches = matches
        self._runs: list[ParsedRun] = []
        self._files: list[FileReport] = []
        self._warnings: list[Notice] = []
        self._declared: dict[str, Direction] = {}
        #: Profiles and counter samples, by their file's path.
        self._loose: dict[str, Sequence[hammerdb.Attachment]] = {}

    def add(self, file: Member) -> None:
        if _is_clutter(file.path):
            report = FileReport(file.path, "skipped", reason="It is a system's own file.")
        elif file.path in self._neighbours.label_files:
            report = FileReport(file.path, "skipped", reason=HOLDS_LABELS)
        elif self._is_wanted(self._neighbours.stdout_of.get(file.path)):
            self._waiting[len(self._files)] = file
            report = FileReport(file.path, "skipped")
        elif not self._is_wanted(file.path):
            report = FileReport(file.path, "skipped", reason="It does not match the pattern.")
        elif file.is_link:
            report = FileReport(file.path, "skipped", reason="It is a link or a device.")
        elif file.problem:
            report = FileReport(file.path, "refused", reason=file.problem)
        else:
            report = self._read(file)
        self._files.append(report)
        if len(self._runs) > self._options.limits.runs_per_upload:
            check_limits(self._runs, self._options.limits)

    def _is_wanted(self, path: str | None) -> bool:
        return path is not None and (self._matches is None or path in self._matches)

    def reading(self) -> Reading:
        for place, file in self._waiting.items():
            if stdout := self._joined.get(file.path):
                self._files[place] = FileReport(file.path, "read", reason=f"Read with {stdout}.")
            else:
                self._files[place] = self._read(file)
        if all(file.outcome in ("skipped", "refused") for file in self._files):
            raise _nothing_readable(self._files)
        places = {(run.path, run.identity): place for place, run in enumerate(self._runs)}
        runs = fold(sorted(hammerdb.with_known_users(self._runs), key=_rank))
        runs.sort(key=lambda run: places[run.path, run.identity])
        self._attach(runs)
        warnings = [
            *_refusals(self._files),
            *_ambiguous_pattern(self._matches or {}),
            *_same_dimensions(runs, self._matches or {}),
            *self._warnings,
        ]
        if self._unlabelled:
            message = (
                f"No file of labels was found for {len(self._unlabelled):,} files with runs. "
                f"The first is {self._unlabelled[0]}."
            )
            warnings.append(Notice("no-label-file", message))
        if not runs:
            message = "No file in the archive holds a run. Its list of files says what each is."
            warnings.append(Notice("no-runs", message))
        return Reading("archive", runs, warnings, self._files, declared=self._declared)

    def _labels(self, path: str) -> PathLabels:
        """What the path says comes before what a neighbouring file says."""
        found = (self._matches or {}).get(self._neighbours.stdout_of.get(path, path))
        found = found or (self._matches or {}).get(path, _NO_LABELS)
        beside = self._neighbours.labels_for(path)
        return found._replace(labels={**beside, **found.labels}) if beside else found

    def _read(self, file: Member) -> FileReport:
        path, options = file.path, self._options
        try:
            reading = read_file(file.data, options, reads_tables=options.tables)
            stderr = self._neighbours.stderr_of.get(path)
            if stderr and (joined := with_stderr(reading, file.data, stderr.data, options)):
                reading, self._joined[stderr.path] = joined, path
            runs = _labelled(reading, path, self._labels(path), options.memory)
            check_limits(runs, options.limits)
        except Refusal as refusal:
            if refusal.details.get("limit") in _LIMITS_OF_THE_WHOLE:
                raise
            if refusal.code in _SKIPPED:
                return FileReport(
                    path, "skipped", reason=refusal.message.split(" benchdash reads")[0]
                )
            return FileReport(path, "refused", reason=refusal.message)
        if not runs:
            if reading.format == "hammerdb" and not is_sqlite(file.data):
                text = normalise(decode(file.data), options.limits)
                self._loose[path] = hammerdb.attachments_in(text, options)
            reason = " ".join(warning.message for warning in reading.warnings)
            return FileReport(path, "no-runs", reading.format, reason=reason)
        self._runs += runs
        if options.labels_from and not self._neighbours.labels_for(path):
            self._unlabelled.append(path)
        self._declared |= reading.declared
        self._warnings += [
            Notice(each.code, f"{path}: {each.message}", {**each.details, "path": path})
            for each in reading.warnings
        ]
        return FileReport(path, "read", reading.format, len(runs))

    def _attach(self, runs: list[ParsedRun]) -> None:
        """A profile or count belongs among the runs of its folder, or of the nearest above."""
        by_folder: dict[str, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, run in enumerate(runs):
            if run.facts.get("tool") == "hammerdb" and not run.from_table:
                by_folder[dirname(run.path)][frozenset(run.labels.items())].append(place)
        groups: dict[tuple[int, ...], dict[str, Sequence[hammerdb.Attachment]]] = defaultdict(dict)
        for path, attachments in self._loose.items():
            folder, labels = dirname(path), self._labels(path).labels
            while folder and folder not in by_folder:
                folder = dirname(folder)
            # The pattern may have made a label of the very part in which the names differ.
            nearby = by_folder.get(folder, {})
            own = nearby.get(frozenset(labels.items())) or sorted(chain(*nearby.values()))
            groups[tuple(own)][path] = attachments
        attached: Counter[str] = Counter()
        for places, files in groups.items():
            candidates = [runs[place] for place in places]
            attached += hammerdb.attach(candidates, files)
            for place, run in zip(places, candidates, strict=True):
                runs[place] = run
        for number, file in enumerate(self._files):
            if count := attached[file.path]:
                total = len(self._loose[file.path])
                reason = f"Attached to their runs: {count} of its {total} reports."
                self._files[number] = replace(file, outcome="read", reason=reason)


def _rank(run: ParsedRun) -> tuple[bool, bool]:
    """The most detailed shape of an execution comes first, and gives the run its path."""
    return run.shape != "stdout", run.shape == "excerpt"


def _is_clutter(path: str) -> bool:
    return not _CLUTTER.isdisjoint(path.split("/")) or basename(path).startswith(("._", "~$"))


def _row_identity(run: ParsedRun, found: PathLabels) -> str:
    """Equal rows of two tables are two runs if their paths give them different labels."""
    stated = [f"{key}={value}" for key, value in sorted(found.labels.items())]
    return "\n".join(
        [run.identity, *stated, *([str(found.started_at)] if found.started_at else [])]
    )


def _nothing_readable(files: Sequence[FileReport]) -> Refusal:
    relevant = sorted(
        (file for file in files if not _is_clutter(file.path)),
        key=lambda file: (file.outcome != "refused", "pattern" in file.reason),
    )
    seen = " ".join(f"{file.path}: {file.reason}" for file in relevant[:_EXAMPLES])
    return Refusal(
        "nothing-readable",
        f"No file in the archive can be read. {seen or 'It is empty.'}",
        files=[
            {"path": file.path, "outcome": file.outcome, "reason": file.reason} for file in files
        ],
    )


def _ambiguous_pattern(matches: Mapping[str, PathLabels]) -> list[Notice]:
    for path, found in matches.items():
        if found.is_ambiguous:
            taken = ", ".join(f"{key}={value}" for key, value in found.labels.items())
            message = (
                f"The pattern fits {path} in more than one way, and gave {taken}. "
                "If that is wrong, put more of the name's fixed text in the pattern."
            )
            return [Notice("ambiguous-pattern", message, {"path": path})]
    return []


def _refusals(files: Sequence[FileReport]) -> list[Notice]:
    refused = [file for file in files if file.outcome == "refused"]
    if not refused:
        return []
    message = (
        f"{len(refused):,} of the {len(files):,} files could not be read. "
        f"The first is {refused[0].path}: {refused[0].reason}"
    )
    return [
        Notice("files-refused", message, {"paths": [file.path for file in refused[:_EXAMPLES]]})
    ]


def _same_dimensions(runs: Sequence[ParsedRun], matches: Mapping[str, PathLabels]) -> list[Notice]:
    """Names usually differ for a reason, which the dimensions should then show."""
    paths: dict[object, dict[str, str]] = defaultdict(dict)
    for run in runs:
        if run.status == "ok":
            named_time = matches.get(run.path, _NO_LABELS).started_at
            dimensions = (frozenset(run.facts.items()), frozenset(run.labels.items()), named_time)
            paths[dimensions].setdefault(run.identity, run.path)
    groups = [names for same in paths.values() if len(names := sorted(set(same.values()))) > 1]
    if not groups:
        return []
    message = (
        f"{groups[0][0]} and {groups[0][1]} give runs with the same dimensions, which will count "
        f"as repetitions; {sum(map(len, groups)):,} files are in that position. If their names "
        "mark a difference, give it a placeholder in the pattern; if not, use {repetition}."
    )
    examples = [names[:_EXAMPLES] for names in groups[:_EXAMPLES]]
    return [Notice("same-dimensions", message, {"paths": examples})]
