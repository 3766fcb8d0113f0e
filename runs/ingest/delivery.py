"""The request: a file, its labels and the agent's `meta`, checked before the file is read."""

import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, cast

import orjson
from django.conf import settings

from benchdash_agent.passwords import MASK, names_a_password, remove_from_command, remove_passwords
from runs import metrics
from runs.dimensions import FIELDS, KEY, LABEL_FIELDS
from runs.jsontext import storable
from runs.limits import MIB, Limits
from runs.memory import Budget, decoded_size, parsed_json_size
from runs.metrics import Direction
from runs.models import Project, Upload
from runs.problems import Busy, LimitExceeded, Notice, Refusal
from runs.profiles.reading import read_profile
from runs.readers import tables
from runs.readers.archives import unpacks_beyond
from runs.readers.parsed import ReadOptions
from runs.readers.scrub import scrub, scrub_attachment
from runs.slots import Slots

#: The options that say how to read an upload, each with its help.
OPTIONS: Mapping[str, str] = {
    "metric": "NAME:higher or NAME:lower declares a table's column as a metric.",
    "pattern": "Turns paths into labels, as in {kernel}/{workload}.t{threads}.log. "
    "Repeat it for several: the first that fits a path is used.",
    "pattern_depth": "How many folders of each path come before the pattern, or any.",
    "labels_from": "NAME or NAME:KEY,KEY is a JSON or KEY=VALUE file in the archive that labels "
    "the runs in and below its folder. In *.json, * is the log's name without its ending.",
    "tables": "1 reads the tables inside an archive too.",
    "replaces": "The id of an upload that this one corrects. Runs that only it has are deleted.",
    **tables.OPTIONS,
}
SNAPSHOTS = ("snapshot", "client_snapshot")
_JSON_PARTS = (*SNAPSHOTS, "db", "samples")


@dataclass(frozen=True, slots=True)
class Delivery:
    content: bytes
    #: The file's name or relative path, where it is known.
    name: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)
    #: By the names in `OPTIONS`.
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: The agent's account of the execution.
    meta: Mapping[str, Any] = field(default_factory=dict)
    #: What came beside the file: `snapshot`, `client_snapshot`, `db`, `samples`, `log.*`, others.
    parts: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, upload: Upload) -> "Delivery":
        parts = {part.name: part.blob.content for part in upload.parts.select_related("blob")}
        content = parts.pop("file")
        return cls(content, upload.name, upload.labels, upload.options, upload.meta, parts)

    def cleaned(self, limits: Limits) -> "Delivery":
        """What may be stored: checked, and without passwords."""
        Budget(limits).check(2 * len(self.content) + self._parts_memory())
        return replace(
            self,
            content=scrub(self.content, limits),
            name=remove_passwords(storable(self.name)[: limits.value_length]),
            labels=checked_labels(self.labels, limits),
            options=storable({name: values for name, values in self.options.items() if values}),
            meta=_without_passwords(self.meta),
            parts={name: _scrubbed(name, part, limits) for name, part in self.parts.items()},
        )

    def option(self, name: str) -> str:
        return next(reversed(self.options.get(name, ())), "")

    def digest_input(self, part_keys: Mapping[str, bytes]) -> bytes:
        """Everything that makes it this upload and not another. A name only counts in a pattern."""
        name = self.name if self.option("pattern") else ""
        parts = {part: key.hex() for part, key in part_keys.items()}
        everything = [name, self.labels, self.options, self.meta, parts]
        return orjson.dumps(everything, option=orjson.OPT_SORT_KEYS)

    def read_options(self, project: Project, limits: Limits) -> ReadOptions:
        declared = dict(_declaration(text) for text in self.options.get("metric", ()))
        wants_tables = self.options.get("tables", ["0"])[-1].lower() not in ("0", "false", "no")
        answers = {name: self.options[name] for name in tables.OPTIONS if name in self.options}
        return ReadOptions(
            metrics={**project.metrics, **declared},
            pattern="\n".join(self.options.get("pattern", ())),
            pattern_depth=self.option("pattern_depth"),
            labels_from=[name for name in self.options.get("labels_from", ()) if name],
            tables=wants_tables,
            table={**answers, "metric": self.options.get("metric", ())},
            limits=limits,
            memory_taken=self._parts_memory(),
        )

    def _parts_memory(self) -> int:
        """Each part as sent and as stored, and the objects that those in JSON become."""
        parsed = [part for name, part in self.parts.items() if name in _JSON_PARTS]
        objects = sum(parsed_json_size(part) + 3 * decoded_size(part) for part in parsed)
        return 2 * sum(map(len, self.parts.values())) + objects


def _declaration(text: str) -> tuple[str, Direction]:
    name, _, direction = (piece.strip() for piece in text.rpartition(":"))
    if not name or direction not in ("higher", "lower"):
        raise Refusal(
            "bad-metric",
            f"metric={text[:100]} must say which way is better: NAME:higher or NAME:lower.",
        )
    if (known := metrics.describe(name)) and known.direction != direction:
        raise Refusal(
            "bad-metric",
            f"{name} is built in, and {known.direction} is better. Give the column another name.",
        )
    return name, cast(Direction, direction)


def _scrubbed(name: str, part: bytes, limits: Limits) -> bytes:
    if name == "profile":
        # Only the names of functions are kept, and those may look like `password=`.
        with suppress(Refusal):
            return read_profile(part, limits).folded()
    if name not in _JSON_PARTS and not name.startswith("log."):
        return scrub_attachment(part, limits)
    repeats = name in SNAPSHOTS and len(part) < MIB
    return (_scrub_cached if repeats else scrub)(part, limits)


# Every run of a batch comes with the same snapshot.
_scrub_cached = lru_cache(maxsize=32)(scrub)


#: Unpacked, since a file may shrink to a thousandth when it is compressed.
_LARGE_BYTES = 2 * MIB
#: A table of short rows needs far more memory than its bytes suggest.
_PER_LINE = 40

# A web process has sixteen threads, so this leaves some for everything else.
large_upload_slots = Slots(settings.LIMITS.large_uploads_at_once, may_wait=8)


def is_large(delivery: Delivery) -> bool:
    return unpacks_beyond((delivery.content, *delivery.parts.values()), _LARGE_BYTES, _PER_LINE)


@contextmanager
def upload_slot(delivery: Delivery) -> Iterator[None]:
    """Limits the large uploads in progress: reading one needs many times its size in memory."""
    if not is_large(delivery):
        yield
        return
    with large_upload_slots.take() as has_slot:
        if not has_slot:
            raise Busy(
                "busy",
                "Too many large uploads are waiting for their turn. Try again shortly, or ask the "
                "administrator to raise BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE.",
                limit="BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE",
                retry_after=10,
            )
        yield


_META_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Execution:
    id: str = ""
    command: tuple[str, ...] = ()
    exit_status: int | None = None
    interrupted: bool = False
    started_at: datetime | None = None
    finished_at: datetime | None = None
    #: With `experiment`, `batch` and `repetition`.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: What the agent knows where neither the output nor the command says: `threads`, `workload`.
    facts: Mapping[str, str] = field(default_factory=dict)
    #: Set when the agent timed the command itself.
    elapsed_s: float | None = None
    warnings: tuple[Notice, ...] = ()

    @property
    def duration_s(self) -> float | None:
        if self.started_at and self.finished_at:
            return (self.finished_at - self.started_at).total_seconds()
        return self.elapsed_s

    @property
    def was_killed(self) -> bool:
        """Python reports a signal as a negative status, and a shell as 128 plus the signal."""
        status = self.exit_status or 0
        return self.interrupted or status < 0 or 128 < status < 160


def read_execution(meta: Mapping[str, Any], limits: Limits) -> Execution:
    """Keys that are not known are left for later releases, since the whole of `meta` is kept."""
    if not meta:
        return Execution()
    if meta.get("format", _META_FORMAT) != _META_FORMAT:
        raise _bad_meta(
            "format", f"{_META_FORMAT}. If the agent is newer than this server, upgrade the server"
        )
    elapsed = _typed(meta, "elapsed_s", int | float, "a number")
    if elapsed is not None and not (math.isfinite(elapsed) and elapsed >= 0):
        raise _bad_meta("elapsed_s", "a number of seconds")
    labels = _typed(meta, "labels", dict, "an object") or {}
    return Execution(
        id=_typed(meta, "execution_id", str, "text") or "",
        command=tuple(_argv(meta.get("command"))),
        exit_status=_typed(meta, "exit_status", int, "a whole number"),
        interrupted=bool(_typed(meta, "interrupted", bool, "true or false")),
        started_at=_time(meta, "started_at"),
        finished_at=_time(meta, "finished_at"),
        labels=checked_labels({**_present(meta, LABEL_FIELDS), **labels}, limits),
        facts=checked_labels(_present(meta, ("threads", "workload")), limits),
        elapsed_s=elapsed,
        warnings=tuple(
            Notice(str(warning.get("code", "agent")), str(warning.get("message", "")))
            for warning in _typed(meta, "warnings", list, "a list") or ()
            if isinstance(warning, dict)
        ),
    )


def _without_passwords(meta: Mapping[str, Any]) -> dict[str, Any]:
    cleaned = _masked({key: value for key, value in meta.items() if key != "command"})
    if meta.get("command"):
        cleaned["command"] = remove_from_command(_argv(meta["command"]))
    return cleaned


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: MASK if names_a_password(key) else _masked(item) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return remove_passwords(value) if isinstance(value, str) else value


def _argv(command: Any) -> list[str]:
    if isinstance(command, str):
        try:
            return shlex.split(command)
        except ValueError:
            return command.split()
    if command is None or (
        isinstance(command, list) and all(isinstance(word, str) for word in command)
    ):
        return command or []
    raise _bad_meta("command", "a list of words, or one line of text")


def _present(meta: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: meta[key] for key in keys if meta.get(key) not in (None, "")}


def _typed(meta: Mapping[str, Any], key: str, kind: Any, expected: str) -> Any:
    value = meta.get(key)
    if value is not None and not isinstance(value, kind):
        raise _bad_meta(key, expected)
    return value


def _time(meta: Mapping[str, Any], key: str) -> datetime | None:
    expected = "a time such as 2026-01-31T14:00:00Z, or null"
    if not (text := _typed(meta, key, str, expected)):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise _bad_meta(key, expected) from None


def _bad_meta(key: str, expected: str) -> Refusal:
    return Refusal("bad-meta", f"In the part `meta`, {key} must be {expected}.")


_LONGEST_KEY = 200


def parse_labels(texts: Iterable[str]) -> dict[str, str]:
    """Labels written as KEY=VALUE."""
    labels: dict[str, str] = {}
    for text in texts:
        key, sign, value = (piece.strip() for piece in text.partition("="))
        if not sign:
            raise _bad_label(
                f"The label {text[:100]!r} has no value. Write KEY=VALUE, such as pti=on."
            )
        if labels.setdefault(key, value) != value:
            raise _bad_label(
                f"The label {key[:100]} is given twice, with different values. Give one."
            )
    return labels


def checked_labels(labels: Mapping[str, Any], limits: Limits) -> dict[str, str]:
    """The labels as text and without passwords, or a refusal that names the faulty one."""
    if len(labels) > limits.dimensions_per_run:
        raise LimitExceeded("dimensions_per_run", limits.dimensions_per_run, "The number of labels")
    return {checked_key(key): _checked_value(key, value, limits) for key, value in labels.items()}


def checked_key(key: str) -> str:
    if key in FIELDS and key not in LABEL_FIELDS:
        raise _bad_label(f"{key} is a field of a run and cannot be a label. Choose another key.")
    if not KEY.fullmatch(key) or len(key) > _LONGEST_KEY:
        tidy = re.sub(r"[^a-z0-9_.]+", "_", key.lower())[:_LONGEST_KEY].strip("_")
        raise _bad_label(
            f"{key[:100]!r} cannot be a label's key. A key starts with a lower-case letter and has "
            "only lower-case letters, digits, dots and underscores."
            + (f" Try {tidy}." if KEY.fullmatch(tidy) else "")
        )
    return key


def _checked_value(key: str, value: Any, limits: Limits) -> str:
    if isinstance(value, bool):
        value = str(value).lower()
    if not isinstance(value, str | int | float):
        raise _bad_label(f"The value of the label {key} must be text or a number.")
    text = storable(str(value)).strip()
    if not text:
        raise _bad_label(f"The label {key} is empty. Give it a value, or leave it out.")
    if len(text) > limits.value_length:
        raise LimitExceeded("value_length", limits.value_length, f"The length of the label {key}")
    return MASK if names_a_password(key) else remove_passwords(text)


def _bad_label(message: str) -> Refusal:
    return Refusal("bad-label", message)
