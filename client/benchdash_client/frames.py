"""Converts the API's JSON to DataFrames, and Python values to the API's parameters."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
from pandas.api.types import is_bool, is_float, is_list_like

Record = Mapping[str, Any]
Columns = dict[str, "pd.Series[Any]"]

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")


def is_version(key: str) -> bool:
    return key.rpartition(".")[2] == "kernel" or key.endswith("version")


def dimension(key: str, values: Sequence[str | None]) -> pd.Series[Any]:
    """Numbers only if every value can be written back as it was: `5.10` and `007` cannot."""
    texts = [value or None for value in values]
    distinct = set(filter(None, texts))
    if distinct and not is_version(key):
        if all(map(_WHOLE.fullmatch, distinct)):
            wholes = [None if text is None else int(text) for text in texts]
            return pd.Series(wholes, dtype="Int64" if None in texts else "int64")
        if all(map(_is_float, distinct)) and len(set(map(float, distinct))) == len(distinct):
            return pd.Series([text and float(text) for text in texts], dtype="float64")
    return column(texts, "text")


def _is_float(text: str) -> bool:
    is_number = _WHOLE.fullmatch(text) or _FRACTION.fullmatch(text)
    return bool(is_number) and repr(float(text)) in (text, f"{text}.0")


def column(values: Sequence[Any], kind: str) -> pd.Series[Any]:
    """`kind` is `text`, `time` or one of pandas's dtypes."""
    if kind == "time":
        return pd.to_datetime(pd.Series(values, dtype=object), utc=True, format="ISO8601")
    if kind == "text":
        return pd.Series(values) if any(values) else pd.Series(values, dtype=object)
    return pd.Series(values, dtype=kind)


def fields(records: Sequence[Record], kinds: Mapping[str, str]) -> Columns:
    return {name: column([one.get(name) for one in records], kind) for name, kind in kinds.items()}


def keys_of(mappings: Sequence[Record]) -> list[str]:
    """Every key, in the order first met."""
    layouts = dict.fromkeys(map(tuple, mappings))
    return list(dict.fromkeys(key for layout in layouts for key in layout))


def dimensions(places: Sequence[Record], keys: Sequence[str], taken: Container[str]) -> Columns:
    """A label may be called `n` or `mean`, like a column that is `taken`."""
    return {
        name_of(key, taken): dimension(key, [place.get(key) for place in places]) for key in keys
    }


def name_of(key: str, taken: Container[str]) -> str:
    return f"label:{key}" if key in taken else key


def table(records: Sequence[Record], kinds: Mapping[str, str], nested: str = "") -> pd.DataFrame:
    """The fields in `kinds`, and then the dimensions under the field `nested`."""
    places = [record[nested] for record in records] if nested else []
    return pd.DataFrame(fields(records, kinds) | dimensions(places, keys_of(places), kinds))


def runs(
    records: Sequence[Record], lead: Mapping[str, str], rest: Mapping[str, str]
) -> pd.DataFrame:
    """The fields in `lead`, the dimensions, the metrics, and then the `rest`."""
    numbers: Columns = {}
    for part, suffix in (("metrics", ""), ("sd", "_sd")):
        values = [record[part] for record in records]
        found = fields(values, dict.fromkeys(sorted(keys_of(values)), "float64"))
        numbers |= {name + suffix: one for name, one in found.items()}
    places = [record["dimensions"] for record in records]
    keys = sorted(
        keys_of(places), key=lambda key: (key != "workload", key != "threads", "." in key, key)
    )
    repetitions = [None if (one := run["repetition"]) is None else str(one) for run in records]
    return pd.DataFrame(
        {
            **fields(records, lead),
            **dimensions(places, keys, {*lead, *rest, *numbers}),
            **numbers,
            **fields(records, {"experiment": "text", "batch": "text"}),
            "repetition": dimension("repetition", repetitions),
            **fields(records, rest),
        }
    )


def history(document: Record) -> pd.DataFrame:
    """A row for each point. The first point after a step says what the step was."""
    points, places = [], []
    for series in document["series"]:
        steps = {step["index"]: step for step in series["change_points"]}
        points += [{**steps.get(at, {}), **point} for at, point in enumerate(series["points"])]
        places += [series["series"]] * len(series["points"])
    kinds = {"mean": "float64", "cv": "float64", "n": "int64", "run": "text"}
    kinds |= {"ratio": "float64", "verdict": "text", "finding": "text"}
    over, positions = document["over"], [point["at"] for point in points]
    frame = pd.DataFrame(
        {
            **dimensions(places, document["split"], kinds),
            name_of(over, kinds): (
                column(positions, "time") if over == "started_at" else dimension(over, positions)
            ),
            **fields(points, kinds),
        }
    )
    frame.attrs["metric"] = document["metric"]
    return frame


def listed(value: Any) -> list[Any]:
    return list(value) if is_list_like(value) else [value]


def as_text(key: str, value: Any) -> str:
    """One value of a dimension. It is empty for a missing one."""
    if pd.isna(value):
        return ""
    if is_bool(value):
        return str(value).lower()
    if is_float(value) and is_version(key):
        raise TypeError(f"Give {key} as text, in quotes: as a number, 5.10 would be 5.1.")
    return value.isoformat() if isinstance(value, date) else str(value)


def filters_of(written: Iterable[Any], exact: Mapping[str, Any]) -> list[str]:
    """`written` are in the filter language, singly or in lists. `exact` values mean themselves."""
    filters = [text for item in written for text in listed(item)]
    if not all(isinstance(text, str) for text in filters) or any(
        isinstance(item, Mapping) for item in written
    ):
        raise TypeError('A filter is text, such as "pti=on", or a keyword, such as pti="on".')
    for key, values in exact.items():
        quoted = [as_text(key, value).replace('"', '""') for value in listed(values)]
        if not quoted:
            raise ValueError(f"{key} has an empty list of values, which no run could match.")
        filters.append(f"{key}=" + ",".join(f'"{text}"' for text in quoted))
    return filters


def id_of(thing: Any, kind: str) -> str:
    """From an id, a link, or anything with an `id`, such as a row of a DataFrame."""
    text = thing.get("id") if isinstance(thing, Mapping) else getattr(thing, "id", thing)
    path = urlsplit(text.strip()).path if isinstance(text, str) else ""
    found = re.search(rf"(?:^|/{kind[0]}/|/{kind}s/)([0-9a-z]+)(?:/|$)", path)
    if not found:
        raise ValueError(f"Name one {kind} by its id or its link, not by {thing!r:.100}.")
    return found[1]


def as_query(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """None leaves a parameter out, and an empty list sends it bare, which asks for none."""
    return {
        name: [str(int(item) if is_bool(item) else item) for item in listed(value)] or [""]
        for name, value in options.items()
        if value is not None
    }
