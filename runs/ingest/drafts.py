"""A run on its way into the database, or out of it to be changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import blake2b
from typing import Any, TypedDict, cast

import orjson

from runs.dimensions import HOST_FACTS, LABEL_FIELDS, resolve
from runs.jsontext import storable
from runs.problems import Notice
from runs.readers.merging import gives_way, merged_fields
from runs.readers.parsed import ParsedRun, split_fields

_RATES = ("tps", "eps", "tpm", "qps")


class Detail(TypedDict, total=False):
    """The JSON of `RunDetail`, which describes each key."""

    series: dict[str, Sequence[Any]]
    host_series: dict[str, Any]
    histogram: list[list[float]]
    procedures: dict[str, dict[str, float]]
    queries: dict[str, float]
    error: str
    path: str
    lines: list[int]
    counters: dict[str, float]
    snapshot: str
    client_snapshot: str
    evidence: dict[str, str]
    execution: str
    job_id: str
    query_sets: list[dict[str, float]]
    sent_host: str
    profile: dict[str, Any]
    filled_from: list[list[Any]]


def only(detail: Detail, *keys: str) -> Detail:
    return cast(Detail, {key: value for key, value in detail.items() if key in keys})


def without(detail: Detail, *keys: str) -> Detail:
    return cast(Detail, {key: value for key, value in detail.items() if key not in keys})


@dataclass(slots=True)
class Draft:
    """Drafts share their mappings with one another, so replace those and never change them."""

    key: bytes
    position: int
    status: str
    facts: Mapping[str, str]
    #: Without `experiment`, `batch` and `repetition`, which are in `fields` in that order.
    labels: Mapping[str, str]
    fields: tuple[str, ...]
    metrics: Mapping[str, float]
    n: int
    sd: Mapping[str, float]
    started_at: datetime | None
    notices: Sequence[Notice]
    detail: Detail
    #: As the reader gave it; None for a draft made from a stored run.
    parsed: ParsedRun | None = None
    #: Its further identities, as (key, shape).
    aliases: frozenset[tuple[bytes, str]] = frozenset()
    excluded: bool = False
    curation: Mapping[str, Any] | None = None
    #: (key, length, digest) of its unfinished log, kept by `partial_logs.without_file_text`.
    open_log: tuple[bytes, int, bytes] | None = None

    @property
    def dimensions(self) -> dict[str, str]:
        return resolve(self.facts, self.labels)

    @property
    def all_labels(self) -> dict[str, str]:
        named = {key: value for key, value in zip(LABEL_FIELDS, self.fields, strict=True) if value}
        return {**self.labels, **named}

    @all_labels.setter
    def all_labels(self, labels: Mapping[str, str]) -> None:
        self.labels, self.fields = split_fields(labels)

    @property
    def warnings(self) -> list[dict[str, Any]]:
        """The notices as the JSON that is stored and sent."""
        return storable([notice.as_json() for notice in self.notices])

    @property
    def is_row(self) -> bool:
        """Whether it was just read from a table."""
        return bool(self.parsed and self.parsed.from_table)

    @property
    def shapes(self) -> set[str]:
        return {shape for _, shape in self.aliases if shape}

    @property
    def interval_count(self) -> int:
        return len(self.detail["series"]["seconds"]) if "series" in self.detail else 0

    @property
    def has_measured(self) -> bool:
        return bool(self.interval_count or self.metrics)

    @property
    def first_interval(self) -> int | None:
        """`Run.first_interval`. It is stored, so it must never change."""
        if not (series := self.detail.get("series")):
            return None
        # Only the throughput: other columns may begin later, or be cut off with their line.
        rate = next((series[name][0] for name in _RATES if name in series), None)
        report = f"{series['seconds'][0]:.3f} {rate or 0:.3f}".encode()
        return int.from_bytes(blake2b(report, digest_size=8).digest(), "little", signed=True)

    def apply_curation(self) -> None:
        """Makes what people did to the run hold over whatever was read since."""
        if "profile" in self.detail:
            # A profiler slows a run, so it is never a sample.
            self.metrics, self.excluded = {}, True
        if not self.curation:
            return
        self.all_labels = edited(self.all_labels, self.curation.get("labels", {}))
        if self.curation.get("detached"):
            self.facts = without_host_facts(self.facts)

    def as_run(self, run: "Draft") -> "Draft":
        """This content under a stored run's key, with what people did to that run."""
        aliases = self.aliases | ({(self.key, "")} - {(run.key, "")})
        return replace(
            self, key=run.key, aliases=aliases, excluded=run.excluded, curation=run.curation
        )

    def fill(self, duplicate: "Draft") -> bool:
        """Adds what it lacks and the duplicate has. Whether there was anything."""
        before = self._content()
        other = replace(duplicate, detail=without(duplicate.detail, "path", "lines"))
        if "snapshot" in self.detail:
            # Two snapshots may be of two hosts, and half of each describes neither.
            other.facts = without_host_facts(other.facts)
        if "host" in self.labels:
            other.detail.pop("sent_host", None)
        if self.status == "ok" and duplicate._is_cut_off():
            # A log that ends just after an error looks failed, though its run went on.
            other.status = "ok"
            other.detail.pop("error", None)
        elif self.status == "incomplete":
            # Only `complete` finishes a run, since it takes the longer output's results too.
            other.status = "incomplete"
        if gives_way(self.shapes, other.shapes):
            self.facts = {**self.facts, **without_host_facts(other.facts)}
            self.metrics = {**self.metrics, **other.metrics}
            self.detail = self.detail | only(other.detail, "query_sets")
        for name, value in merged_fields(self, other).items():
            setattr(self, name, value)
        self.fields = tuple(a or b for a, b in zip(self.fields, other.fields, strict=True))
        self.detail = other.detail | self.detail
        self.aliases |= other.as_run(self).aliases
        self.apply_curation()
        return self._content() != before

    def complete(self, longer: "Draft") -> None:
        """Takes the results of a longer output of the same run. Id, labels and curation stay."""
        kept = only(self.detail, "snapshot", "client_snapshot", "sent_host")
        log_facts = without_host_facts(longer.facts) if "snapshot" in kept else longer.facts
        self.facts = {**self.facts, **log_facts}
        self.detail = without(longer.detail, "sent_host") | kept
        self.status, self.metrics, self.notices = longer.status, longer.metrics, longer.notices
        self.position, self.parsed, self.open_log = longer.position, longer.parsed, longer.open_log
        self.fill(longer)

    def note_source(self, upload_id: str, position: int) -> None:
        """Records the duplicate that added to it, for a re-read to take from that again."""
        sources = [*self.detail.get("filled_from", ()), [upload_id, position]]
        self.detail = {**self.detail, "filled_from": sources}

    def goes_further(self, stored: "Draft") -> bool:
        """Whether it is the stored execution, sent again with more of its output."""
        if stored.status == "failed" and "execution" not in stored.detail:
            return self.status == "ok" and not stored.metrics
        return stored.status == "incomplete" and (
            self.status != "incomplete" or self.interval_count > stored.interval_count
        )

    def may_be_start_of(self, longer: "Draft") -> bool:
        """Before its first measurement, all runs' outputs are alike, so the labels must agree."""
        theirs = longer.all_labels
        ours = self.all_labels.items()
        return self.has_measured or all(theirs.get(key, value) == value for key, value in ours)

    def content_as_json(self) -> dict[str, Any]:
        """In this form, a run as it was read and as it was stored compare equal."""
        return orjson.loads(orjson.dumps(self._content(), option=orjson.OPT_NON_STR_KEYS))

    def _content(self) -> dict[str, Any]:
        """All that a reader or a duplicate can change about a run."""
        return {
            "status": self.status,
            "facts": self.facts,
            "labels": self.all_labels,
            "metrics": self.metrics,
            "n": self.n,
            "sd": self.sd,
            "started_at": self.started_at,
            "warnings": self.warnings,
            "detail": self.detail,
        }

    def _is_cut_off(self) -> bool:
        is_open = self.parsed and self.parsed.is_open and not self.parsed.result_key
        return bool(is_open) and "execution" not in self.detail


def edited(labels: Mapping[str, str], edits: Mapping[str, str | None]) -> dict[str, str]:
    """The labels with the edits merged in; None removes."""
    return {key: value for key, value in {**labels, **edits}.items() if value is not None}


def without_host_facts(facts: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in facts.items()
        if key not in HOST_FACTS and not key.startswith("mitigation.")
    }
