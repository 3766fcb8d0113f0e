"""The largest steps between ordered variants, as a table for any writer."""

from runs.analysis import wording
from runs.analysis.document import Document
from runs.analysis.names import dimension_title
from runs.analysis.series_text import is_series, largest_steps, level, place_of, proof_of
from runs.reports.blocks import Block, Figure, Item, limited_table
from runs.reports.grid import shade_of


def steps_table(document: Document, metric: str = "") -> list[Block]:
    """Largest first. Nothing unless the comparison is a series."""
    rows: list[list[Item]] = [
        [
            f"{level(step['previous'])} → {level(step['variant'])}",
            Figure(
                wording.change(step["ratio"]),
                step["shape"] or "",
                shade_of(step["speedup"], step["verdict"]),
            ),
            place_of(document, step) or "all runs",
            Figure(wording.change(step["geomean"])),
            proof_of(step),
        ]
        for step in (largest_steps(document, metric) if is_series(document) else ())
    ]
    key = dimension_title(document["spec"]["by"][0])
    return limited_table(
        [key, "largest change", "at", "geomean", "verdicts"], rows, "Largest steps"
    )
