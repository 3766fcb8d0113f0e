"""Reading a comparison's spec from a request, and checking its names against the project."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from runs.analysis import wording
from runs.analysis.spec import DEFAULT_PAIR_BY, TESTS, Spec
from runs.catalog.columns import MISSING
from runs.catalog.index import Catalog
from runs.catalog.selection import Selection, select
from runs.compare.loading import DATE, FIELDS
from runs.dimensions import RECENCY
from runs.metrics import Metric, describe, headline
from runs.models import Project
from runs.problems import Refusal, did_you_mean
from runs.stats.arrays import combine

Choice = TypeVar("Choice", bound=str)

MAX_NAMES = 32
MAX_FILTERS = 100
MAX_LAST = 1000
_BY_IS_REQUIRED = 'is required: the dimensions to compare, such as ["pti"].'


class TextsField(serializers.ListField):
    """One text or a list of them, trimmed, without blanks or repeats."""

    child = serializers.CharField(allow_blank=True)
    most = MAX_FILTERS

    def to_internal_value(self, data: Any) -> Any:
        items = [data] if isinstance(data, str) else data
        if not isinstance(items, list | tuple) or not all(isinstance(one, str) for one in items):
            raise ValidationError("must be text, or a list of texts.")
        if len(items) > self.most:
            raise ValidationError(f"takes at most {self.most} entries, not {len(items)}.")
        return tuple(dict.fromkeys(filter(None, map(_storable, items))))


class NamesField(TextsField):
    """Keys or metrics. No name holds a comma, so `a,b` is two."""

    most = MAX_NAMES

    def to_internal_value(self, data: Any) -> Any:
        items = super().to_internal_value(data)
        return super().to_internal_value([p.lower() for item in items for p in item.split(",")])


class NameField(serializers.CharField):
    _names = NamesField(required=False)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        names = self._names.run_validation(data)
        if len(names) > 1:
            raise ValidationError(f"takes one name, not {len(names)}.")
        return names[0] if names else None


class NumberField(serializers.FloatField):
    def __init__(self, low: float, high: float, example: str) -> None:
        self.low, self.high = low, high
        message = f"must be a number from {low:g} to {high:g}, such as {example}."
        messages: Any = dict.fromkeys(serializers.FloatField.default_error_messages, message)
        super().__init__(min_value=low, max_value=high, required=False, error_messages=messages)

    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if isinstance(data, bool) or not self.low <= number <= self.high:
            self.fail("invalid")
        return number


class CountField(NumberField):
    def to_internal_value(self, data: Any) -> int:
        if not (number := super().to_internal_value(data)).is_integer():
            raise ValidationError("must be a whole number.")
        return int(number)


class OneOfField(serializers.ChoiceField):
    def __init__(self, *choices: str) -> None:
        messages: Any = {"invalid_choice": f"must be one of: {', '.join(choices)}."}
        super().__init__(choices, required=False, error_messages=messages)


class StrictSerializer(serializers.Serializer):
    """Its fields' messages continue a sentence that starts with the field's name."""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Raises a Refusal that names the field at fault. A null is the same as no field."""
        reader = _reader(cls)
        for name in given:
            if name not in reader.fields:
                remedy = did_you_mean(name, list(reader.fields))
                raise Refusal("unknown-field", f"There is no field '{name}'. {remedy}", field=name)
        try:
            return reader.run_validation({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            name, problems = next(iter(serializers.as_serializer_error(error).items()))
            raise _invalid(name, problems[0]) from None


@cache
def _reader(kind: type[StrictSerializer]) -> StrictSerializer:
    """One for all requests, since making its fields takes far longer than validating with them."""
    return kind()


class SpecSerializer(StrictSerializer):
    by = NamesField(error_messages={"required": _BY_IS_REQUIRED})
    baseline = serializers.JSONField(required=False)
    metric = NamesField(required=False)
    rows = NamesField(required=False)
    columns = NamesField(required=False)
    filter = TextsField(required=False)
    alpha = NumberField(1e-9, 0.49, "0.05")
    margin = NumberField(0, 0.99, "0.02 for 2%")
    test = OneOfField(*TESTS)
    pair_by = NamesField(required=False)
    sample = OneOfField("auto", "run")
    subtotal = NameField(required=False)
    warmup_s = NumberField(0, 1e9, "30")
    syscalls_per_s = NumberField(0, 1e12, "10000")
    noise = NumberField(1e-6, 0.99, "0.015 for 1.5%")
    sequential = serializers.BooleanField(
        required=False, error_messages={"invalid": "must be true or false."}
    )
    last = CountField(1, MAX_LAST, "10")
    over = NameField(required=False)
    against = OneOfField("baseline", "previous")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not (by := attrs["by"]):
            raise ValidationError({"by": _BY_IS_REQUIRED})
        pair_by = attrs.get("pair_by")
        for_auto = [name for name in ("last", "noise") if name in attrs]
        test = attrs.setdefault("test", "paired" if pair_by else "auto" if for_auto else "welch")
        if for_auto and test != "auto":
            raise ValidationError({for_auto[0]: "needs the auto test. Set 'test' to 'auto'."})
        if attrs.get("over") and "last" not in attrs:
            raise ValidationError({"over": "orders the builds for 'last'. Set 'last' too."})
        if attrs.get("against") == "previous":
            if len(by) > 1 or "last" in attrs:
                problem = "can be 'previous' only with one dimension in 'by', and without 'last'."
                raise ValidationError({"against": problem})
            attrs.pop("baseline", None)
        if TESTS[test].takes_pair_by:
            attrs["pair_by"] = pair_by or tuple(key for key in DEFAULT_PAIR_BY if key not in by)
        elif pair_by:
            raise ValidationError({"pair_by": "needs the paired test. Set 'test' to 'paired'."})
        try:
            attrs["baseline"] = _baseline(attrs.get("baseline", {}), by)
        except ValidationError as error:
            raise ValidationError({"baseline": error.detail}) from None
        _refuse_overlap(Spec(**attrs))
        return attrs


def read_spec(document: Any) -> Spec:
    if not isinstance(document, Mapping):
        raise Refusal("invalid-spec", 'Send a JSON object, such as {"by": ["pti"]}.')
    return Spec(**SpecSerializer.read(document))


def read_spec_query(query: Mapping[str, Any]) -> Spec:
    """From `by=pti&baseline=pti=off&filter=...`. A bare `rows=` asks for no rows."""
    document = query_document(
        query, ("by", "baseline", "metric", "rows", "columns", "filter", "pair_by")
    )
    entries, baseline = document.pop("baseline", ()), {}
    by = SpecSerializer.read({"by": document.get("by")})["by"]
    for entry in filter(None, entries):
        key, equals, value = entry.partition("=")
        if len(by) == 1 and not (equals and key.strip().lower() == by[0]):
            key, value = by[0], entry
        baseline[key] = value
    return read_spec({**document, "baseline": baseline})


def query_document(query: Mapping[str, Any], lists: Sequence[str]) -> dict[str, Any]:
    """Every value of the parameters in `lists`, and the last of each other, or None if blank.

    `query` is Django's QueryDict, or the result of `parse_qs`.
    """
    items = query.lists() if hasattr(query, "lists") else query.items()
    found = {key: [values] if isinstance(values, str) else list(values) for key, values in items}
    return {
        key: values if key in lists else values[-1].strip() or None
        for key, values in found.items()
        if values
    }


def choice(field: str, value: Any, choices: Sequence[Choice]) -> Choice:
    if value not in choices:
        raise _invalid(field, f"must be one of: {', '.join(choices)}.")
    return value


def _invalid(field: str, problem: str) -> Refusal:
    return Refusal("invalid-field", f"'{field}' {problem}", field=field)


def _storable(text: str) -> str:
    if "\0" in text or any("\ud800" <= character <= "\udfff" for character in text):
        raise ValidationError("holds a character that cannot be stored. Remove it.")
    return text.strip()


def _baseline(given: Any, by: tuple[str, ...]) -> dict[str, str]:
    if not isinstance(given, Mapping):
        if len(by) > 1 or isinstance(given, list):
            raise ValidationError(f'must be an object, such as {{"{by[0]}": "off"}}.')
        given = {by[0]: given}
    baseline = {}
    for key, value in given.items():
        if (dimension := _storable(key).lower()) not in by:
            raise ValidationError(f"names '{key}', which is not compared. Use: {', '.join(by)}.")
        # A fraction is refused, since JSON cannot tell the version 5.10 from 5.1.
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValidationError(f"must give the value of '{key}' as text, in quotes.")
        baseline[dimension] = _storable(str(value))
    return baseline


def _refuse_overlap(spec: Spec) -> None:
    for (first, keys), (second, others) in combinations(spec.dimensions().items(), 2):
        if (first, second) == ("rows", "subtotal"):
            continue
        # Pairing by experiment and repetition still works within a row of one experiment.
        if first != "by" and "pair_by" in (first, second) and spec.pair_by == DEFAULT_PAIR_BY:
            continue
        if shared := [key for key in keys if key in others]:
            problem = f"names '{shared[0]}', which is in '{first}' too. Keep it in one."
            raise ValidationError({second: problem})


#: The default rows and columns, which a form or a script may name whether or not runs have them.
_ALWAYS_KNOWN = ("workload", "threads")


def selection_for(project: Project, spec: Spec) -> Selection:
    """The runs that a comparison depends on: those that pass its filters and have a variant."""
    keys = [
        key
        for key in spec.by
        if spec.baseline.get(key) != "" and key not in (DATE, RECENCY, "upload")
    ]
    return select(project, [*spec.filter, *(f"{key}!=" for key in keys)])


def check_spec(project: Project, spec: Spec) -> None:
    filtered = select(project, spec.filter)
    catalog = filtered.catalog
    if not catalog.occupied.any():
        raise Refusal("no-runs", "This project has no runs yet. Upload some, then compare them.")
    check_keys(catalog, spec.dimensions())
    if spec.over and spec.over != "started_at":
        check_keys(catalog, {"over": [spec.over]})
    check_metrics(catalog, spec.metric)
    if not filtered.at_most():
        raise Refusal(
            "no-runs", f"No run passes {wording.listing(spec.filter)}. Loosen the filters."
        )
    for key in spec.by:
        if key in catalog.keys or key not in FIELDS:
            _check_values(filtered, key, spec.baseline.get(key))


def variants_beyond(project: Project, spec: Spec, most: int) -> int:
    """How many variants the good runs have, if that is over `most`; else 0. No run is loaded.

    Fields such as `experiment` are not counted, so there may be more.
    """
    selection = selection_for(project, spec)
    catalog = selection.catalog
    if len(selection.candidates) <= most:
        return 0
    places = selection.places[catalog.is_good[selection.places]]
    layouts = catalog.buckets["layout"][places]
    used = np.flatnonzero(np.bincount(layouts)).tolist()
    default = headline({name for at in used for name in catalog.layouts[at]})
    metrics = {*spec.metric} or {default or ""}
    places = places[np.array([not metrics.isdisjoint(one) for one in catalog.layouts])[layouts]]
    codes = [catalog.codes_of(key, places)[1] for key in spec.by]
    count = int(np.count_nonzero(np.bincount(codes[0] if len(codes) == 1 else combine(*codes)[0])))
    return count if count > most else 0


def check_keys(catalog: Catalog, named: Mapping[str, Iterable[str]]) -> None:
    """`named` has the keys by the field of the request that names them."""
    known = {*catalog.keys, *(key for key in FIELDS if key != RECENCY)}
    for field, keys in named.items():
        for key in keys:
            if key in known or key in _ALWAYS_KNOWN or (key == RECENCY and field == "by"):
                continue
            remedy = did_you_mean(key, known)
            if key in catalog.metrics:
                remedy = "It is a metric: name it in 'metric'."
            elif key == "started_at":
                remedy = f"Use '{DATE}', the day on which a run started."
            message = f"'{field}' names {key[:100]!r}, but no run has that dimension. {remedy}"
            raise Refusal("unknown-key", message, key=key[:100])


def check_metrics(catalog: Catalog, names: Iterable[str]) -> None:
    for name in names:
        if name not in catalog.metrics:
            remedy = did_you_mean(name, catalog.metrics)
            message = f"No run of this project has a metric {name[:100]!r}. {remedy}"
            raise Refusal("unknown-metric", message, metric=name[:100])


def metric_of(project: Project, name: str) -> Metric:
    if metric := describe(name, project.metrics):
        return metric
    raise Refusal(
        "unknown-direction",
        f"It is not known whether a higher {name} is better. Declare it in the project's metrics.",
    )


def _check_values(filtered: Selection, key: str, baseline: str | None) -> None:
    column, codes = filtered.catalog.codes_of(key, filtered.candidates)
    if (codes == MISSING).all():
        message = f"None of the selected runs has a value for {key}. Compare by another dimension."
        raise Refusal("no-runs", message)
    if baseline is not None and ((code := column.code_of(baseline)) is None or code not in codes):
        named, equals, value = baseline.partition("=")
        # A value may hold "=" itself, so the text is a key only where no value does.
        if equals and not column.containing("=").take(codes).any():
            remedy = f"Did you mean {f'{key}={value[:100]}'!r}?"
            message = f"'baseline' names {named[:100]!r}, which is not compared. {remedy}"
            raise Refusal("unknown-baseline", message)
        remedy = filtered.suggestion(key, baseline)
        message = f"No selected run has the baseline {key}={baseline[:100]}. {remedy}"
        raise Refusal("unknown-baseline", message)
