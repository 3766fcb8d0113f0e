"""What a sender hands over, before any of it is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, cast

import orjson

from benchdash_agent.passwords import remove_passwords
from runs import metrics
from runs.ingest.execution import without_passwords
from runs.ingest.labels import checked_labels
from runs.jsontext import storable
from runs.limits import MIB, Limits
from runs.memory import Budget, decoded_size, parsed_json_size
from runs.metrics import Direction
from runs.models import Project, Upload
from runs.problems import Refusal
from runs.readers import tables
from runs.readers.parsed import ReadOptions
from runs.readers.scrub import scrub

#: The options that say how to read an upload, each with its help.
OPTIONS: Mapping[str, str] = {
    "metric": "NAME:higher or NAME:lower declares a table's column as a metric.",
    "pattern": "Turns paths into labels, as in {kernel}/{workload}.t{threads}.log.",
    "tables": "1 reads the tables inside an archive too.",
    "replaces": "The id of an upload that this one corrects. Its runs make way.",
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
            meta=without_passwords(self.meta),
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
            pattern=self.option("pattern"),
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
    repeats = name in SNAPSHOTS and len(part) < MIB
    return (_scrub_remembered if repeats else scrub)(part, limits)


# Every run of a batch comes with the same snapshot.
_scrub_remembered = lru_cache(maxsize=32)(scrub)
