"""What a written report of a comparison says, apart from how Markdown or plain text sets it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from runs.analysis import wording
from runs.analysis.document import Cell, Document, MetricEntry, Values, place_keys
from runs.reports.blocks import Block, Bullets, Paragraph, Section, Table
from runs.reports.grid import Entry, lay_out
from runs.reports.notes import blocks_of


@dataclass(frozen=True, slots=True)
class Cover:
    """What lies outside the frozen document."""

    url: str
    title: str = ""
    notes: str = ""
    outdated: bool = False


_OUTDATED = "The runs have changed since this comparison was made. Its figures have not."
_ROLES = {"compared": "compared", "differs": "differs between the sides", "mixed": "mixed"}


def title_of(document: Document, cover: Cover) -> str:
    return wording.title_of(cover.title, document["spec"]["by"])


def warnings_of(document: Document, cover: Cover) -> list[str]:
    messages = [warning["message"] for warning in document["warnings"]]
    return [*messages, _OUTDATED] if cover.outdated else messages


def legend_of(document: Document) -> list[str]:
    found = {cell["verdict"] for cell in document["cells"]}
    return [
        f"{wording.SYMBOLS[verdict]} "
        + (meaning if meaning.startswith(verdict) else f"{verdict} ({meaning})")
        for verdict, meaning in wording.VERDICTS.items()
        if verdict in found
    ]


def entry_text(entry: Entry) -> str:
    return (
        f"{entry.text()} {wording.SYMBOLS[entry.cell['verdict']]}" if entry.cell else entry.text()
    )


def outline_of(document: Document, cover: Cover, *, brief: bool = False) -> list[Section]:
    """The finding, the warnings and the grid; then, unless `brief`, the evidence."""
    warnings = warnings_of(document, cover)
    baseline = Paragraph(f"Baseline: {document['variants'][0]['name']}")
    sections = [
        Section(title_of(document, cover), [Paragraph(document["finding"]), baseline]),
        Section("Warnings", [Bullets(warnings)] if warnings else []),
        Section("Change from the baseline", list(_grids(document))),
    ]
    if not brief:
        sections += [
            Section("Overall", list(_overall(document))),
            Section("Notes", blocks_of(cover.notes)),
            Section("Method", list(_method(document))),
            Section("Cells", list(_cells(document)), is_detail=True),
            Section("Environment", list(_environment(document)), is_detail=True),
        ]
    return [section for section in sections if section.blocks]


def _grids(document: Document) -> Iterator[Block]:
    """A table for each metric and variant, since text cannot scroll sideways."""
    for metric in document["metrics"]:
        grid = lay_out(document, metrics=[metric["name"]])
        if not grid.columns:
            continue
        titles = [heading.text for heading in grid.header[-1] for _ in range(heading.span)]
        for variant, group in groupby(enumerate(grid.columns), lambda pair: pair[1].variant):
            places = [place for place, _ in group]
            yield Paragraph(_caption(document, metric, document["variants"][variant]["variant"]))
            yield Table(
                [*grid.row_keys, *(titles[place] for place in places)],
                [
                    [*row.labels, *(entry_text(row.entries[place]) for place in places)]
                    for row in grid.rows
                ],
                len(grid.row_keys),
            )
    if legend := legend_of(document):
        yield Paragraph(f"Key: {'; '.join(legend)}.")


def _caption(document: Document, metric: MetricEntry, variant: Values) -> str:
    name = wording.variant_name(variant, document["spec"]["by"])
    return f"{name} against {document['variants'][0]['name']}: {wording.metric_name(metric)}"


def _overall(document: Document) -> Iterator[Block]:
    rows = [
        [
            wording.variant_name(summary["variant"], document["spec"]["by"]),
            summary["metric"],
            f"{summary['cells']:,}",
            wording.change(summary["geomean"]),
            wording.interval(summary["ci_low"], summary["ci_high"]) or wording.NO_FIGURE,
            *map(wording.change, (summary["median"], summary["min"], summary["max"])),
        ]
        for summary in document["summaries"]
    ]
    if rows:
        header = ["variant", "metric", "cells", "geomean", "interval", "median", "min", "max"]
        yield Table(header, rows, 2)
    findings = [
        *(effect["finding"] for effect in document["factors"]["effects"]),
        *(interaction["finding"] for interaction in document["factors"]["interactions"]),
        *(cost["finding"] for cost in document["why"]["syscalls"]),
    ]
    if findings:
        yield Bullets(findings)


def _method(document: Document) -> Iterator[Block]:
    yield Paragraph(document["method"])
    if any(cell["verdict"] == "inconclusive" for cell in document["cells"]):
        yield Paragraph(wording.INTERVAL_NOTE)
    if filters := document["spec"]["filter"]:
        yield Paragraph(f"Filters: {'; '.join(filters)}")
    rows = [
        [
            one["name"],
            *(f"{n:,}" for n in (one["runs"], one["failed"], one["incomplete"], one["excluded"])),
        ]
        for one in document["variants"]
    ]
    yield Table(["variant", "runs", "failed", "incomplete", "excluded"], rows, 1)


def _cells(document: Document) -> Iterator[Block]:
    spec = document["spec"]
    keys = place_keys(document)
    interval = f"{wording.confidence(spec['alpha'])} interval"
    header = [*keys, "baseline", "mean", "n", "change", interval, "q"]
    grouped: dict[tuple[str, ...], list[Cell]] = {}
    for cell in document["cells"]:
        grouped.setdefault(
            (cell["metric"], *map(cell["variant"].__getitem__, spec["by"])), []
        ).append(cell)
    metrics = {metric["name"]: metric for metric in document["metrics"]}
    for cells in grouped.values():
        yield Paragraph(_caption(document, metrics[cells[0]["metric"]], cells[0]["variant"]))
        yield Table(header, [_cell_row(cell, keys) for cell in cells], len(keys))


def _cell_row(cell: Cell, keys: Sequence[str]) -> list[str]:
    place = cell["row"] | cell["column"]
    return [
        *(place[key] or wording.NO_VALUE for key in keys),
        wording.number(cell["baseline_mean"]),
        wording.number(cell["mean"]),
        f"{cell['baseline_n']}/{cell['n']}",
        f"{wording.change(cell['ratio'])} {wording.SYMBOLS[cell['verdict']]}",
        wording.interval(cell["ci_low"], cell["ci_high"]) or wording.NO_FIGURE,
        wording.probability(cell["q"]),
    ]


def _environment(document: Document) -> Iterator[Block]:
    lines = []
    for entry in document["environment"]:
        sharing: dict[str, list[str]] = {}
        listed = wording.value_lists(entry["values"], entry["more"])
        for variant, values in zip(document["variants"], listed, strict=True):
            sharing.setdefault(values, []).append(variant["name"])
        if entry["role"] == "compared" or len(sharing) == 1:
            text = ", ".join(sharing)
        else:
            text = "; ".join(f"{key} with {' and '.join(names)}" for key, names in sharing.items())
        remarks = [_ROLES.get(entry["role"]), "acknowledged" if entry["acknowledged"] else ""]
        remark = ", ".join(filter(None, remarks))
        lines.append(f"{entry['dimension']}{remark and f' ({remark})'}: {text}")
    if lines:
        yield Bullets(lines)
