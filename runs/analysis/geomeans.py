"""The geometric means that the grid and the charts show, computed once for the document.

Release 0.1.0 stored none, so `parse_document` adds them to its permalinks. Those figures must
never change: a new way to average needs a new function, with `geomeans_v1` left as it is.
"""

import math
from collections import defaultdict
from typing import Any

import orjson

from runs.analysis.document import Document, Geomean
from runs.analysis.headline import headline_of


def parse_document(stored: bytes | memoryview) -> Document:
    """A stored document of any release, with every field of today's."""
    document: Document = orjson.loads(stored)
    if "geomeans" not in document.keys():  # noqa: SIM118  # The type says that it is always there.
        document["geomeans"] = geomeans_v1(document)
    if "baseline_builds" not in document.keys():  # noqa: SIM118
        _add_noise_fields(document)
    if "headline" not in document.keys():  # noqa: SIM118
        _add_headline(document)
    return document


def _add_headline(document: Any) -> None:
    """Steps are tests of the runs, which a stored document cannot be given."""
    document["spec"]["against"] = "baseline"
    document["compared_with"] = [None, *[0] * (len(document["variants"]) - 1)]
    document |= {"order": [], "steps": [], "trends": []}
    document["headline"] = headline_of(document)


def _add_noise_fields(document: Any) -> None:
    document["baseline_builds"] = []
    document["spec"] |= {"noise": None, "sequential": False, "last": None, "over": None}
    for cell in document["cells"]:
        cell |= dict.fromkeys(("noise", "noise_from", "noise_origin", "smallest_loss"))


def geomeans_v1(document: Document) -> list[Geomean]:
    """Of the cells' ratios. A group that holds a ratio of zero has no geometric mean."""
    by, groupings = document["spec"]["by"], _groupings(document)
    ratios: dict[tuple[str, tuple[str, ...], int, tuple[str, ...]], list[float]] = defaultdict(list)
    for cell in document["cells"]:
        if (ratio := cell["ratio"]) is not None:
            place = cell["row"] | cell["column"]
            variant = tuple([cell["variant"][key] for key in by])
            for index, keys in enumerate(groupings):
                values = tuple([place[key] for key in keys])
                ratios[cell["metric"], variant, index, values].append(ratio)
    directions = {metric["name"]: metric["direction"] for metric in document["metrics"]}
    return [
        {
            "metric": metric,
            "variant": dict(zip(by, variant, strict=True)),
            "at": dict(zip(groupings[index], values, strict=True)),
            "ratio": (mean := math.exp(math.fsum(map(math.log, group)) / len(group))),
            "speedup": mean if directions[metric] == "higher" else 1 / mean,
        }
        for (metric, variant, index, values), group in ratios.items()
        if min(group) > 0
    ]


def _groupings(document: Document) -> list[tuple[str, ...]]:
    """The dimensions that the cells of a group share: none for the total, then those of a column,
    a row, a subtotal, and each that a chart can have along its x axis."""
    spec = document["spec"]
    rows, columns = spec["rows"] or [], spec["columns"] or []
    groupings = [[], columns, *([key] for key in columns)]
    if len(document["columns"]) > 1:
        groupings.append(rows)
    if subtotal := spec["subtotal"]:
        groupings += [[subtotal], [subtotal, *columns]]
    if "threads" in rows:
        groupings.append(["threads"])
    return list(dict.fromkeys(map(tuple, groupings)))
