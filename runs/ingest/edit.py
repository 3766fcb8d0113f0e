"""What a person can change about a run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runs.dimensions import LABEL_FIELDS, conflicts
from runs.ingest.drafts import edited, without_host_facts
from runs.ingest.labels import checked_key, checked_labels
from runs.ingest.ledger import Kind
from runs.jsontext import storable
from runs.limits import Limits
from runs.problems import LimitExceeded, Refusal


@dataclass(frozen=True, slots=True)
class Edit:
    """What is None stays as it is."""

    excluded: bool | None = None
    reason: str | None = None
    #: Merged into the run's own; a value of None removes the label.
    labels: Mapping[str, Any] = field(default_factory=dict)
    notes: str | None = None
    #: Removes the facts that came from the snapshot of the database's host.
    detach_snapshot: bool = False
    #: Whether a run that is excluded already gives up its reason for this one.
    replaces_reason: bool = False
    #: The label `host` follows `Project.host_names`, and is not a person's word on this run.
    renames_host: bool = False

    def checked(self, limits: Limits) -> "Edit":
        if self.reason and self.excluded is None:
            raise Refusal("invalid", 'A reason goes with an exclusion: send "excluded": true too.')
        given = {key: value for key, value in self.labels.items() if value is not None}
        labels = {**dict.fromkeys(map(checked_key, self.labels)), **checked_labels(given, limits)}
        reason = storable(self.reason or "").strip()
        return replace(self, labels=labels, reason=reason, notes=storable(self.notes))

    def description(self) -> str:
        """Empty for an edit that changes nothing."""
        acts = []
        if self.excluded is not None:
            act = "Excluded" if self.excluded else "Included again"
            acts.append(f"{act}: {self.reason}" if self.reason else act)
        if self.labels:
            words = [
                f"{key}={value}" if value else f"no {key}" for key, value in self.labels.items()
            ]
            acts.append(f"Relabelled: {', '.join(words)}")
        if self.notes is not None:
            acts.append("Changed the notes")
        if self.detach_snapshot:
            acts.append("Detached the snapshot")
        return ". ".join(acts)

    def overruled_in(self, kind: Kind) -> dict[str, str]:
        """The captured facts that would stand against its labels, or outlast their removal."""
        facts, labels = self._facts_of(kind), dict(kind.labels)
        given = {key: value for key, value in self.labels.items() if value}
        removed = [key for key in self.labels.keys() - given.keys() if key not in labels]
        return {key: facts[key] for key in (*conflicts(facts, given), *removed) if key in facts}

    def fitted_to(self, kind: Kind) -> "Edit":
        """Without the parts that would have no effect on such runs."""
        overruled = self.overruled_in(kind)
        labels = {key: value for key, value in self.labels.items() if key not in overruled}
        has_host_facts = self._facts_of(kind) != dict(kind.facts)
        return replace(self, labels=labels, detach_snapshot=has_host_facts)

    def applied_to(self, kind: Kind, limits: Limits) -> Kind:
        dimensions = {key: value for key, value in self.labels.items() if key not in LABEL_FIELDS}
        labels, facts = edited(dict(kind.labels), dimensions), self._facts_of(kind)
        if self.renames_host and labels["host"] == facts.get("host"):
            del labels["host"]
        if len(labels) + len(facts) > limits.dimensions_per_run:
            what = "A run's number of dimensions"
            raise LimitExceeded("dimensions_per_run", limits.dimensions_per_run, what)
        excluded = kind.excluded if self.excluded is None else self.excluded
        return kind._replace(
            facts=tuple(facts.items()), labels=tuple(labels.items()), excluded=excluded
        )

    def fields(self) -> dict[str, str]:
        """The run's own columns that it sets."""
        return {key: self.labels[key] or "" for key in LABEL_FIELDS if key in self.labels}

    def noted_in(self, curation: Mapping[str, Any], present: Collection[str]) -> dict[str, Any]:
        """A run's `curation` after the edit. `present` has the keys of the labels that it had."""
        labels = dict(curation.get("labels", {}))
        if "host" in labels or not self.renames_host:
            labels |= {key: value for key, value in self.labels.items() if value or key in present}
        noted = {**curation, "labels": labels}
        if self.excluded is False:
            noted["reason"] = ""
        elif self.reason and (self.replaces_reason or not curation.get("reason")):
            noted["reason"] = self.reason
        if self.notes is not None:
            noted["notes"] = self.notes
        if self.detach_snapshot:
            noted["detached"] = True
        return {key: value for key, value in noted.items() if value}

    def _facts_of(self, kind: Kind) -> dict[str, str]:
        facts = dict(kind.facts)
        return without_host_facts(facts) if self.detach_snapshot else facts
