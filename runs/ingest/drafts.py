"""A run on its way into the database, or out of it to be changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from hashlib import blake2b
from typing import Any

from runs.dimensions import HOST_FACTS, LABEL_FIELDS, resolve
from runs.readers.parsed import ParsedRun

_RATES = ("tps", "eps", "tpm", "qps")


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
    warnings: list[dict[str, Any]]
    #: The content of `RunDetail`.
    detail: Mapping[str, Any]
    #: As the reader gave it; None for a draft made from a stored run.
    parsed: ParsedRun | None = None
    #: Its further identities, as (key, shape).
    aliases: frozenset[tuple[bytes, str]] = frozenset()
    excluded: bool = False
    curation: Mapping[str, Any] | None = None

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
    def is_row(self) -> bool:
        """Whether it was just read from a table. A row has no identity but its key."""
        return bool(self.parsed and self.parsed.from_table)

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

    def honour_curation(self) -> None:
        """Makes what people did to the run hold over whatever was read since."""
        if not self.curation:
            return
        self.all_labels = edited(self.all_labels, self.curation.get("labels", {}))
        if self.curation.get("detached"):
            self.facts = without_host_facts(self.facts)


def split_fields(labels: Mapping[str, str]) -> tuple[dict[str, str], tuple[str, ...]]:
    rest = dict(labels)
    return rest, (rest.pop("experiment", ""), rest.pop("batch", ""), rest.pop("repetition", ""))


def edited(labels: Mapping[str, str], edits: Mapping[str, str | None]) -> dict[str, str]:
    """The labels with the edits merged in; None removes."""
    return {key: value for key, value in {**labels, **edits}.items() if value is not None}


def without_host_facts(facts: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in facts.items()
        if key not in HOST_FACTS and not key.startswith("mitigation.")
    }
