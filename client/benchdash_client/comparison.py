"""A stored comparison. Every figure here is the server's: the client computes none."""

from __future__ import annotations

import os
import time
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pandas as pd

from benchdash_client import frames
from benchdash_client.errors import BenchdashError
from benchdash_client.frames import Record, name_of
from benchdash_client.server import Server

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_NUMBER, _COUNT = "float64", "int64"
_CELL = {
    "baseline_mean": _NUMBER, "mean": _NUMBER, "ratio": _NUMBER, "ci_low": _NUMBER,
    "ci_high": _NUMBER, "verdict": "text", "p": _NUMBER, "q": _NUMBER, "speedup": _NUMBER,
    "baseline_n": _COUNT, "n": _COUNT, "baseline_cv": _NUMBER, "cv": _NUMBER, "sample": "text",
    "within_margin": "boolean", "runs_needed": "Int64", "flags": "object", "reasons": "object",
    "noise": _NUMBER, "noise_from": "text", "noise_origin": "text", "smallest_loss": _NUMBER,
    "provisional": "bool",
}  # fmt: skip
_UNMATCHED = {
    "missing": "text", "n": _COUNT, "mean": _NUMBER, "cv": _NUMBER, "failed": _COUNT,
    "incomplete": _COUNT,
}  # fmt: skip
_OVERALL = {
    "cells": _COUNT, "geomean": _NUMBER, "ci_low": _NUMBER, "ci_high": _NUMBER, "median": _NUMBER,
    "min": _NUMBER, "max": _NUMBER, "worse_count": _COUNT, "better_count": _COUNT,
}  # fmt: skip
#: What every comparison's document has, finished or not.
COMPARISON_KEYS = ("id", "url", "status")
_FORMATS = ("csv", "md", "txt", "html", "svg")


def wait_until_done(server: Server, document: dict[str, Any], wait: float) -> Comparison:
    """Waits for the worker, at most `wait` seconds."""
    deadline, pause_s = time.monotonic() + wait, 0.05
    with server.progress_bar(bar_format="Waiting for the comparison: {elapsed}") as bar:
        while document["status"] == "pending":
            if time.monotonic() >= deadline:
                raise BenchdashError(
                    f"The comparison is still pending after {wait:g} s. Check that a worker is "
                    f"running. comparison({document['url']!r}) gets it once it is done.",
                    "pending",
                    details={"id": document["id"], "url": document["url"]},
                )
            time.sleep(pause_s)
            pause_s = min(pause_s * 1.5, 2)
            bar.update()
            document = server.json("GET", f"comparisons/{document['id']}/", keys=COMPARISON_KEYS)
    if document["status"] == "failed":
        raise BenchdashError.from_json(document["error"])
    return Comparison(server, document)


class Comparison:
    """Jupyter shows it as the coloured grid, and `print` as a grid of text."""

    def __init__(self, server: Server, document: dict[str, Any]) -> None:
        self._server, self._path = server, f"comparisons/{document['id']}/"
        #: The server's whole reply.
        self.document = document
        self.id: str = document["id"]
        #: The permalink.
        self.url: str = document["url"]
        self.finding: str = document["finding"]
        #: What was asked, with every default filled in.
        self.spec: dict[str, Any] = document["spec"]
        self.baseline: dict[str, str] = document["variants"][0]["variant"]
        #: Each has a `code` and a `message`. The most serious come first.
        self.warnings: list[dict[str, Any]] = document["warnings"]
        #: Whether the runs had changed since it was made, when it was fetched.
        self.outdated: bool = document["outdated"]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell with runs on both sides."""
        return self._frame("cells", _CELL, self._place_keys)

    @cached_property
    def unmatched(self) -> pd.DataFrame:
        """A row for each cell with good runs on one side only."""
        return self._frame("unmatched", _UNMATCHED, self._place_keys)

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """A row for each metric and variant."""
        return self._frame("summaries", {**_OVERALL, "finding": "text"}, [])

    @cached_property
    def subtotals(self) -> pd.DataFrame:
        """The summaries again, for each value of the spec's `subtotal`."""
        return self._frame("subtotals", _OVERALL, list(filter(None, [self.spec["subtotal"]])))

    def grid(self, value: str = "ratio") -> pd.DataFrame:
        """One column of `cells`, laid out as on the page.

        The metric and the variant are levels of the columns only where there are several.
        """
        if value not in _CELL:
            raise ValueError(f"A cell has no {value!r}. Choose from: {', '.join(_CELL)}.")
        cells = self._frame("cells", _CELL, self._place_keys)
        return _grid(self.document, cells, value, {"metric", *_CELL})

    def runs(self) -> pd.DataFrame:
        """The runs behind the grid, as they were when the comparison was made."""
        found = self._server.results(
            f"{self._path}runs/", count=lambda: self.document["counts"]["runs"]
        )
        return frames.runs(list(found), {"id": "text"}, {"n": _COUNT})

    def profile(self, cell: int) -> pd.DataFrame:
        """The functions whose own CPU time changed most in the cell at this place in `cells`."""
        reply = self._server.json("GET", f"{self._path}cells/{cell:d}/profile/", keys=["functions"])
        figures = ("baseline_share", "share", "baseline_us_per_op", "us_per_op")
        kinds = {"name": "text", "kernel": "bool", **dict.fromkeys(figures, _NUMBER)}
        return frames.table(reply["functions"], kinds)

    def charts(self, *, metric: str | None = None) -> pd.DataFrame:
        """The name, the title and the caption of each chart that suits this comparison."""
        reply = self._server.json(
            "GET", f"{self._path}charts/", {"metric": metric}, keys=["results"]
        )
        return frames.table(reply["results"], dict.fromkeys(("name", "title", "caption"), "text"))

    def figure(self, name: str | None = None, *, metric: str | None = None) -> Figure:
        """One of the page's `charts` for one metric. By default, the first of each."""
        # Imported here, since it is slow and many scripts draw nothing.
        from plotly.graph_objects import Figure

        if name is None:
            charts = self.charts(metric=metric)
            if charts.empty:
                raise BenchdashError(f"There is nothing to draw. {self.finding}", "no-chart")
            name = charts["name"][0]
        path = f"{self._path}charts/{quote(name, safe='')}/"
        reply = self._server.json("GET", path, {"metric": metric}, keys=["data", "layout"])
        # The server's Plotly may be newer than this one.
        return Figure(reply, skip_invalid=True).update_layout(template="plotly_white")

    def export(self, format: str, *, brief: bool = False) -> str:
        """As `csv`, `md`, `txt`, `html` or `svg`. `brief` shortens `md` and `txt`."""
        if format not in _FORMATS:
            raise ValueError(f"There is no format {format!r}. Choose from: {', '.join(_FORMATS)}.")
        return self._server.export(f"{self._path}export.{format}", {"brief": 1} if brief else {})

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes the export that the file's extension names."""
        file = Path(path).expanduser()
        file.write_bytes(self.export(file.suffix[1:].lower()).encode())
        return file

    def edit(
        self,
        *,
        title: str | None = None,
        notes: str | None = None,
        shared: bool | None = None,
        listed: bool | None = None,
        pinned: bool | None = None,
    ) -> None:
        """Sets its title or its notes, or who finds it.

        `shared` opens it to anyone with the link, `listed` puts it in the project's lists, and
        `pinned` shows it on the home page and the overview.
        """
        given = {
            "title": title,
            "notes": notes,
            "shared": shared,
            "listed": listed,
            "pinned": pinned,
        }
        body = {name: value for name, value in given.items() if value is not None}
        self.document = self._server.json(
            "PATCH", self._path, body=body, repeatable=True, keys=COMPARISON_KEYS
        )

    def refresh(self, *, wait: float = 600) -> Comparison:
        """A new comparison that asks the same of today's runs."""
        reply = self._server.json("POST", f"{self._path}refresh/", keys=COMPARISON_KEYS)
        return wait_until_done(self._server, reply, wait)

    def __repr__(self) -> str:
        return f"<Comparison {self.url}: {self.finding}>"

    def __str__(self) -> str:
        return self.export("txt", brief=True).rstrip()

    def _repr_html_(self) -> str:
        return self._server.export(f"{self._path}export.html", {"fragment": 1})

    @property
    def _place_keys(self) -> list[str]:
        return [*self.spec["rows"], *self.spec["columns"]]

    def _frame(self, part: str, kinds: Mapping[str, str], keys: Sequence[str]) -> pd.DataFrame:
        records = self.document[part]
        if "provisional" in kinds:
            records = [{**one, "provisional": "provisional" in one["flags"]} for one in records]
        places = [
            {
                **one.get("row", {}),
                **one.get("column", {}),
                **one.get("group", {}),
                **one["variant"],
            }
            for one in records
        ]
        return pd.DataFrame(
            frames.fields(records, {"metric": "text"})
            | frames.dimensions(places, [*keys, *self.spec["by"]], {"metric", *kinds})
            | frames.fields(records, kinds)
        )


def _grid(document: Record, cells: pd.DataFrame, value: str, taken: Container[str]) -> pd.DataFrame:
    """In the document's order. `pivot` would sort `5.10` before `5.7`, and `10` before `9`."""
    if cells.empty:
        return pd.DataFrame()
    spec, found = document["spec"], document["cells"]
    rows, columns, by = (
        [name_of(key, taken) for key in spec[part]] for part in ("rows", "columns", "by")
    )
    metrics = [metric["name"] for metric in document["metrics"]]
    variants = [entry["variant"] for entry in document["variants"]]
    levels = ["metric"] if len(metrics) > 1 else []
    levels += [*by, *columns] if len(variants) > 2 or not columns else columns

    down = _positions([cell["row"] for cell in found], document["rows"])
    in_variants = _positions([cell["variant"] for cell in found], variants)
    in_columns = _positions([cell["column"] for cell in found], document["columns"])
    across = [
        (metrics.index(cell["metric"]) * len(variants) + variant) * len(document["columns"])
        + column
        for cell, variant, column in zip(found, in_variants, in_columns)
    ]
    grid = cells[value].set_axis(pd.MultiIndex.from_arrays([down, across])).unstack()
    grid.index = _labels(cells[rows], down) if rows else pd.Index(["all"])
    grid.columns = _labels(cells[levels], across)
    return grid


def _positions(places: Sequence[Record], order: Sequence[Record]) -> list[int]:
    known = {frozenset(place.items()): position for position, place in enumerate(order)}
    return [known[frozenset(place.items())] for place in places]


def _labels(keys: pd.DataFrame, positions: list[int]) -> pd.Index[Any]:
    """For each distinct position in order, the keys of a cell that has it."""
    placed = keys.set_axis(positions)
    distinct = placed[~placed.index.duplicated()].sort_index()
    return distinct.set_index(list(keys.columns)).index
