"""What a comparison is asked to do, read from JSON or from a query string."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from dataclasses import fields as dataclass_fields
from itertools import combinations
from typing import Any, Literal
from urllib.parse import urlencode

from runs.analysis import fields
from runs.analysis.document import SpecDocument
from runs.problems import Refusal

DEFAULT_PAIR_BY = ("experiment", "repetition")
_LISTS = ("by", "baseline", "metric", "rows", "columns", "filter", "pair_by")


@dataclass(frozen=True, slots=True)
class Spec:
    by: tuple[str, ...]
    #: May name only some of `by`; the rest take their first value.
    baseline: Mapping[str, str] = field(default_factory=dict)
    metric: tuple[str, ...] = ()
    #: None asks for the default; an empty tuple asks for none.
    rows: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None
    filter: tuple[str, ...] = ()
    alpha: float = 0.05
    margin: float = 0.02
    test: Literal["welch", "paired"] = "welch"
    #: Empty unless the test is paired.
    pair_by: tuple[str, ...] = ()
    sample: Literal["auto", "run"] = "auto"
    #: A dimension whose values group the rows.
    subtotal: str | None = None
    #: Measure each run by its intervals after this many seconds, not by the tool's summary.
    warmup_s: float | None = None
    #: A rate of system calls at which to predict overhead from a microbenchmark.
    syscalls_per_s: float | None = None

    @classmethod
    def from_json(cls, document: Any) -> "Spec":
        """Raises a Refusal that names the field at fault. A null is the same as no field."""
        if not isinstance(document, Mapping):
            raise Refusal("invalid-spec", 'Send a JSON object, such as {"by": ["pti"]}.')
        fields.refuse_unknown(document, FIELDS)
        given = {key: value for key, value in document.items() if value is not None}
        by = fields.names("by", given.get("by", ()))
        if not by:
            raise fields.invalid("by", 'is required: the dimensions to compare, such as ["pti"].')
        parsed = {key: _READERS[key](key, value) for key, value in given.items() if key in _READERS}
        if parsed.get("pair_by") and parsed.setdefault("test", "paired") != "paired":
            raise fields.invalid("pair_by", "needs the paired test. Set 'test' to 'paired'.")
        if parsed.get("test") == "paired":
            parsed["pair_by"] = parsed.get("pair_by") or tuple(
                key for key in DEFAULT_PAIR_BY if key not in by
            )
        spec = cls(by=by, baseline=_baseline(given.get("baseline", {}), by), **parsed)
        spec._refuse_overlap()
        return spec

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> "Spec":
        """From `by=pti&baseline=pti=off&filter=...`. A bare `rows=` asks for no rows."""
        document: dict[str, Any] = {
            key: values if key in _LISTS else values[-1].strip() or None
            for key, values in fields.query_lists(query).items()
            if values
        }
        by = fields.names("by", document.get("by", ()))
        baseline = {}
        for entry in filter(None, document.pop("baseline", ())):
            key, equals, value = entry.partition("=")
            if len(by) == 1 and not (equals and key.strip().lower() == by[0]):
                key, value = by[0], entry
            baseline[key] = value
        return cls.from_json({**document, "baseline": baseline})

    def as_json(self) -> SpecDocument:
        return {
            "by": list(self.by),
            "baseline": dict(self.baseline) or None,
            "metric": self.metric[0] if len(self.metric) == 1 else list(self.metric) or None,
            "rows": None if self.rows is None else list(self.rows),
            "columns": None if self.columns is None else list(self.columns),
            "filter": list(self.filter),
            "alpha": self.alpha,
            "margin": self.margin,
            "test": self.test,
            "pair_by": list(self.pair_by),
            "sample": self.sample,
            "subtotal": self.subtotal,
            "warmup_s": self.warmup_s,
            "syscalls_per_s": self.syscalls_per_s,
        }

    def as_query(self) -> str:
        """The query string, without its `?` and without what is at its default."""
        defaults = Spec(by=())
        pairs: list[tuple[str, Any]] = []
        for name in FIELDS:
            value = getattr(self, name)
            if value == getattr(defaults, name):
                continue
            if name == "baseline":
                value = tuple(f"{key}={level}" for key, level in value.items())
            items = (value or ("",)) if isinstance(value, tuple) else (value,)
            pairs += [(name, item) for item in items]
        return urlencode(pairs)

    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """The keys that the spec names, by the field that names them."""
        return {
            "by": self.by,
            "rows": self.rows or (),
            "columns": self.columns or (),
            "pair_by": self.pair_by,
            "subtotal": (self.subtotal,) if self.subtotal else (),
        }

    def _refuse_overlap(self) -> None:
        for (first, keys), (second, others) in combinations(self.dimensions().items(), 2):
            if (first, second) == ("rows", "subtotal"):
                continue
            # Pairing by experiment and repetition still works within a row of one experiment.
            if first != "by" and "pair_by" in (first, second) and self.pair_by == DEFAULT_PAIR_BY:
                continue
            if shared := [key for key in keys if key in others]:
                raise fields.invalid(
                    second, f"names '{shared[0]}', which is in '{first}' too. Keep it in one."
                )


FIELDS = tuple(entry.name for entry in dataclass_fields(Spec))

_READERS: dict[str, Any] = {
    "metric": fields.names,
    "rows": fields.names,
    "columns": fields.names,
    "pair_by": fields.names,
    "subtotal": fields.name,
    "filter": lambda key, value: fields.texts(key, value, fields.MAX_FILTERS),
    "alpha": lambda key, value: fields.number(key, value, 1e-9, 0.49, "0.05"),
    "margin": lambda key, value: fields.number(key, value, 0, 0.99, "0.02 for 2%"),
    "test": lambda key, value: fields.choice(key, value, ("welch", "paired")),
    "sample": lambda key, value: fields.choice(key, value, ("auto", "run")),
    "warmup_s": lambda key, value: fields.number(key, value, 0, 1e9, "30"),
    "syscalls_per_s": lambda key, value: fields.number(key, value, 0, 1e12, "10000"),
}


def _baseline(given: Any, by: tuple[str, ...]) -> dict[str, str]:
    if not isinstance(given, Mapping):
        if len(by) > 1 or isinstance(given, list):
            raise fields.invalid("baseline", f'must be an object, such as {{"{by[0]}": "off"}}.')
        given = {by[0]: given}
    baseline = {}
    for key, value in given.items():
        dimension = fields.text("baseline", key).strip().lower()
        if dimension not in by:
            raise fields.invalid(
                "baseline", f"names '{key}', which is not compared. Use: {', '.join(by)}."
            )
        # A fraction is refused, since JSON cannot tell the version 5.10 from 5.1.
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise fields.invalid("baseline", f"must give the value of '{key}' as text, in quotes.")
        baseline[dimension] = fields.text("baseline", str(value)).strip()
    return baseline
