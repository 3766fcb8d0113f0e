"""A comparison as CSV: a row for each cell, with its figures at full precision.

A spreadsheet must show people's text and never run it. Fields are quoted here because `csv.writer`
cannot quote only those that hold a semicolon or a tab.
"""

import re
from collections.abc import Container, Iterator, Mapping
from typing import Any

from runs.analysis.document import Document, place_keys
from runs.reports.outline import Report

# Apostrophes that were already there count too, so that a reader can always strip exactly one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Where the decimal mark is a comma, spreadsheets split at semicolons.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_FIGURES = (
    "baseline", "direction", "baseline_n", "baseline_mean", "baseline_cv", "n", "mean", "cv",
    "sample", "ratio", "speedup", "ci_low", "ci_high", "p", "q", "verdict", "within_margin",
    "runs_needed", "flags",
)  # fmt: skip
#: These come last, and only under `auto`, so that the columns of other tests stay as released.
_NOISE = ("noise", "noise_from", "noise_origin", "smallest_loss")


def write(report: Report) -> str:
    document = report.document
    keys = [*place_keys(document), *document["spec"]["by"]]
    names = _FIGURES + _NOISE * (document["spec"]["test"] == "auto")
    headers = [dimension_header(key, ("metric", *names)) for key in keys]
    directions = {metric["name"]: metric["direction"] for metric in document["metrics"]}
    baseline = document["variants"][0]["name"]
    lines: list[list[Any]] = [["metric", *headers, *names]]
    for cell in _cells(document):
        place = {**cell["row"], **cell["column"], **cell["variant"]}
        figures = {**cell, "baseline": baseline, "direction": directions[cell["metric"]]}
        lines.append([cell["metric"], *map(place.get, keys), *map(figures.get, names)])
    return "".join(",".join(map(_field, line)) + "\n" for line in lines)


def text_field(text: str) -> str:
    if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def dimension_header(key: str, taken: Container[str]) -> str:
    """A label may be called `n` or `mean`, like one of the file's own columns."""
    return f"label:{key}" if key in taken else key


def _cells(document: Document) -> Iterator[Mapping[str, Any]]:
    """Cells with runs on one side only come last. Left out, a failure would go unseen."""
    yield from document["cells"]
    for lone in document["unmatched"]:
        present, absent = ("baseline_", "") if lone["missing"] == "variant" else ("", "baseline_")
        yield {
            "metric": lone["metric"],
            "row": lone["row"],
            "column": lone["column"],
            "variant": lone["variant"],
            f"{present}n": lone["n"],
            f"{present}mean": lone["mean"],
            f"{present}cv": lone["cv"],
            f"{absent}n": 0,
            "verdict": "unmatched",
            "flags": ["failed"] if lone["failed"] else [],
        }


def _field(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return " ".join(value)
    return text_field(value) if isinstance(value, str) else repr(value).lower()
