"""What a report of a comparison says, and in which order, whatever its format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Final

from runs.analysis import wording
from runs.analysis.document import (
    Cell,
    Document,
    FactorRatio,
    Overall,
    Summary,
    Values,
    place_keys,
    reference_name,
)
from runs.compare.procedure import Procedure
from runs.compare.spec import read_spec
from runs.reports import noise
from runs.reports.blocks import (
    Block,
    Bullets,
    DimensionLine,
    Environment,
    Figure,
    Item,
    Linked,
    Paragraph,
    Pivot,
    ReportSection,
    Subsection,
    Tabular,
    Verbatim,
    change_figure,
    limited_table,
    part,
    place_name,
)
from runs.reports.flat_grid import MANY_VARIANTS, caption_of, flat_grids, short_names
from runs.reports.grid import variant_index
from runs.reports.reproduce import reproduction
from runs.reports.steps import steps_table
from runs.reports.view import Links
from runs.reports.why import why_blocks
from runs.stats.estimate import REASONABLE_RUNS

OUTDATED = "The runs have changed since this comparison was made. Its figures have not."
_ROLES = {"mixed": "mixed within a cell"}


@dataclass(frozen=True, slots=True)
class Report:
    """A document, and what its comparison holds besides: all that a writer takes."""

    document: Document
    url: str
    given_title: str = ""
    notes: str = ""
    is_outdated: bool = False
    #: Markdown and text then end after the grid.
    is_brief: bool = False
    procedure: Procedure | None = None
    #: False for a reader who has only a shared link.
    may_see_procedure: bool = True

    @property
    def title(self) -> str:
        return wording.title_of(self.given_title, self.document["spec"]["by"])

    @property
    def warnings(self) -> list[str]:
        return [one["message"] for one in self.document["warnings"]] + [OUTDATED] * self.is_outdated

    @property
    def filters(self) -> str:
        filters = self.document["spec"]["filter"]
        return f"Filters: {'; '.join(filters)}" if filters else ""

    def sections(self) -> list[ReportSection]:
        """The answer, the notes, the evidence, and the figures that the page has in its cells."""
        document, warnings = self.document, self.warnings
        outline = _Outline(document, Links(), is_written=True)
        baseline = ", ".join(filter(None, (outline.baseline, noise.baseline_builds(document))))
        if document["spec"]["against"] == "previous":
            baseline = reference_name(document)
        opening = [document["headline"], document["finding"], f"Baseline: {baseline}", self.filters]
        sections = [
            ReportSection("finding", self.title, [*map(Paragraph, filter(None, opening))]),
            ReportSection("warnings", "Warnings", [Bullets(warnings)] if warnings else []),
            ReportSection("steps", "Largest steps", [] if self.is_brief else steps_table(document)),
            ReportSection("grid", f"Change from {_reference(document)}", list(outline.grids())),
        ]
        if not self.is_brief:
            notes = Verbatim(self.notes.strip("\r\n").splitlines(), is_markdown=True)
            sections += [
                ReportSection("notes", "Notes", [notes] if self.notes.strip() else []),
                *outline.evidence(),
                reproduction(document, self.procedure, self.may_see_procedure),
                ReportSection("cells", "Cells", list(outline.cells()), is_detail=True),
            ]
        return [section for section in sections if section.blocks]


def evidence_of(document: Document, links: Links) -> list[ReportSection]:
    """The sections after the grid and the notes, in every format."""
    return _Outline(document, links).evidence()


def verdicts_of(document: Document) -> list[tuple[str, str, str]]:
    """Each verdict that some cell has, with its symbol and its meaning."""
    found = {cell["verdict"] for cell in document["cells"]}
    return [
        (verdict, symbol, wording.VERDICTS[verdict].replace("the baseline", _reference(document)))
        for verdict, symbol in wording.SYMBOLS.items()
        if verdict in found
    ]


def _reference(document: Document) -> str:
    return reference_name(document) if document["spec"]["against"] == "previous" else "the baseline"


def legend_of(document: Document) -> list[str]:
    return [
        f"{symbol} {meaning}" if meaning.startswith(verdict) else f"{symbol} {verdict} ({meaning})"
        for verdict, symbol, meaning in verdicts_of(document)
    ] + [f"{noise.PROVISIONAL} {noise.PROVISIONAL_MEANING}"] * noise.has_provisional(document)


@dataclass(frozen=True, slots=True)
class _Outline:
    """The blocks of each section."""

    document: Document
    links: Links
    #: For Markdown and text, which are read from top to bottom.
    is_written: bool = False

    def evidence(self) -> list[ReportSection]:
        sections = [
            ReportSection("overall", "Overall", list(self.overall())),
            ReportSection("factors", "Two factors", list(self.factors())),
            ReportSection("concurrency", "Concurrency", list(self.concurrency())),
            ReportSection("why", "Why", list(why_blocks(self.document))),
            ReportSection("differences", "What else differs", [self.environment()], is_detail=True),
            ReportSection("next", "What to do next", list(self.suggestions())),
            ReportSection("method", "Method", list(self.method())),
        ]
        if self.is_written and self.has_many:
            sections = [replace(one, blocks=_unfolded(one.blocks)) for one in sections]
        return [section for section in sections if section.blocks]

    @property
    def has_many(self) -> bool:
        return len(self.document["variants"]) >= MANY_VARIANTS

    @property
    def baseline(self) -> str:
        return self.document["variants"][0]["name"]

    @property
    def subject_headings(self) -> list[str]:
        return ["variant", "metric"][: 1 + (len(self.document["metrics"]) > 1)]

    def subject(self, variant: Values, metric: str) -> list[str]:
        name = wording.variant_name(variant, self.document["spec"]["by"])
        return [name, metric][: len(self.subject_headings)]

    def change(self, metric: str, ratio: float | None, *interval: float | None) -> Figure:
        metrics = self.document["metrics"]
        direction = next(one["direction"] for one in metrics if one["name"] == metric)
        return change_figure(ratio, direction, *interval)

    def geomean(self, one: Overall) -> Figure:
        return self.change(one["metric"], one["geomean"], one["ci_low"], one["ci_high"])

    def tally(self, summary: Summary) -> str:
        verdicts = summary["verdicts"]
        text = ", ".join(f"{verdicts[one]:,} {one}" for one in wording.SYMBOLS if verdicts.get(one))
        provisional = sum(
            (cell["variant"], cell["metric"]) == (summary["variant"], summary["metric"])
            for cell in filter(noise.is_provisional, self.document["cells"])
        )
        return f"{text} ({provisional:,} provisional)" if provisional else text

    def grids(self) -> Iterator[Block]:
        """One table for each metric."""
        for grid in flat_grids(self.document):
            rows: list[list[Item]] = [
                [*row.labels, *(Figure(entry.with_symbol()) for entry in row.entries)]
                for row in grid.rows
            ]
            yield Paragraph(grid.caption)
            yield Tabular([*grid.label_headings, *grid.headings], rows)
        if legend := legend_of(self.document):
            yield Paragraph(f"Key: {'; '.join(legend)}. {noise.noise_summary(self.document)}")

    def overall(self) -> Iterator[Block]:
        def figures(one: Overall) -> list[Figure]:
            spread = (Figure(wording.change(one[key])) for key in ("median", "min", "max"))
            worse = Figure(f"{one['worse_count']:,} of {one['cells']:,}")
            return [self.geomean(one), *spread, worse]

        headings = [*self.subject_headings, "geomean", "median", "min", "max", "measured worse"]
        summaries = self.document["summaries"]
        rows: list[list[Item]] = [
            [*self.subject(one["variant"], one["metric"]), *figures(one), self.tally(one)]
            for one in summaries
        ]
        reasons = dict.fromkeys(reason for one in summaries for reason in one["reasons"])
        note = "These describe the cells and prove nothing: cells run together share their noise."
        findings = [] if self.has_many else [one["finding"] for one in summaries]
        yield from part(
            "",
            limited_table([*headings, "verdicts"], rows, "Each variant as a whole"),
            " ".join([note, *(wording.REASONS[reason] for reason in reasons)]),
            [finding for finding in findings if finding not in self.document["finding"]],
        )
        key = self.document["spec"]["subtotal"] or ""
        rows = []
        for one in self.document["subtotals"]:
            group = one["group"][key] or wording.NO_VALUE
            rows.append([group, *self.subject(one["variant"], one["metric"]), *figures(one)])
        table = limited_table([key, *headings], rows, "Subtotals")
        yield from part(f"By {key}", table, is_folded=self.has_many)

    def factors(self) -> Iterator[Block]:
        factors = self.document["factors"]
        named: list[tuple[str, FactorRatio]] = [
            (
                f"{one['dimension']}: {one['reference'] or wording.NO_VALUE} → "
                f"{one['level'] or wording.NO_VALUE}, with {wording.variant_name(one['at'])}",
                one,
            )
            for one in factors["effects"]
        ]
        named += [
            (f"interaction at {self.subject(one['variant'], '')[0]}", one)
            for one in factors["interactions"]
        ]
        rows: list[list[Item]] = [
            [
                name,
                one["metric"],
                self.change(one["metric"], one["ratio"], one["ci_low"], one["ci_high"]),
                Figure(f"{len(one['cells']):,}"),
            ]
            for name, one in named
        ]
        headings = ["effect", "metric", "change", "cells"]
        yield from part(
            "",
            limited_table(headings, rows, "Effects and interactions"),
            "An interaction of zero means that the two changes simply add up.",
            [one["finding"] for one in factors["interactions"]],
        )
        by_cell = Pivot(["cell"])
        for name, one in named:
            title = f"{one['metric']}, {name}" if len(self.document["metrics"]) > 1 else name
            for cell in one["cells"]:
                figure = self.change(one["metric"], cell["ratio"], cell["ci_low"], cell["ci_high"])
                by_cell.put(
                    [place_name(self.document, cell["row"] | cell["column"])], title, figure
                )
        yield from part("In each cell", by_cell.table("Effects in each cell"), is_folded=True)

    def concurrency(self) -> Iterator[Block]:
        changes = Pivot(self.subject_headings)
        title_at = cache(lambda threads: wording.place_name({"threads": threads}))
        for one in self.document["concurrency"]["changes"]:
            title = title_at(one["threads"])
            changes.put(self.subject(one["variant"], one["metric"]), title, self.geomean(one))
        note = "The geometric mean over all rows."
        yield from part("Change at each concurrency", changes.table(), note)
        peaks = Pivot(["row", *self.subject_headings[1:]])
        efficiency = Pivot(["row", *self.subject_headings])
        for curve in self.document["concurrency"]["scaling"]:
            row = place_name(self.document, curve["row"])
            variant, *metric = self.subject(curve["variant"], curve["metric"])
            where = f"at {curve['peak_threads']}{'+' * curve['still_rising']}"
            threads = "thread" if where == "at 1" else "threads"
            note = f"{where} {threads}, {_share(curve['efficiency'])} efficient"
            peaks.put([row, *metric], variant, Figure(wording.number(curve["peak"]), note))
            for point in curve["points"]:
                title = title_at(point["threads"])
                efficiency.put([row, variant, *metric], title, Figure(_share(point["efficiency"])))
        yield from part(
            "Peaks",
            peaks.table(),
            "The highest mean, its number of threads, and the scaling efficiency there. "
            "+ marks a peak at the highest concurrency measured: the true one may lie beyond.",
            is_folded=self.has_many,
        )
        places = (*self.document["columns"], *self.document["rows"])
        in_order = [wording.place_name(place, ["threads"]) for place in places]
        note = "Throughput per thread, as a share of that at the lowest concurrency."
        yield from part("Scaling efficiency", efficiency.table("", in_order), note, is_folded=True)

    def environment(self) -> Environment:
        lines = []
        for entry in self.document["environment"]:
            if entry["role"] == "same":  # These are under "How to reproduce".
                continue
            values = wording.value_lists(entry["values"], entry["more"])
            is_odd = entry["role"] in ("differs", "mixed")
            is_suspect = is_odd and not entry["acknowledged"]
            role = _ROLES.get(entry["role"], entry["role"]) + ", expected" * (is_odd != is_suspect)
            values = values[:1] if len(set(values)) == 1 else values
            lines.append(DimensionLine(entry["dimension"], role, is_suspect, values))
        return Environment([one["name"] for one in self.document["variants"]], lines)

    def suggestions(self) -> Iterator[Block]:
        if not (suggestions := self.document["suggestions"]):
            return
        ask = self.links.ask
        yield Bullets(
            [
                Linked(one["message"], ask(read_spec(one["spec"])) if one["spec"] else "")
                for one in suggestions
            ]
        )
        rows: list[list[Item]] = []
        for index, cell in enumerate(self.document["cells"]):
            if needed := cell["runs_needed"]:
                place = Linked(
                    place_name(self.document, cell["row"] | cell["column"]), self.links.cell(index)
                )
                interval = wording.interval(cell["ci_low"], cell["ci_high"])
                figures = [
                    Figure(wording.change(cell["ratio"]), interval),
                    Figure(f"{min(cell['n'], cell['baseline_n']):,}"),
                    Figure(f"{needed:,}", "batches" if cell["sample"] == "batch" else "runs")
                    if needed <= REASONABLE_RUNS
                    else Figure("too noisy", wording.QUIETEN.lower()),
                ]
                rows.append([place, *self.subject(cell["variant"], cell["metric"]), *figures])
        headings = ["cell", *self.subject_headings, "change", "has, a side", "needs, a side"]
        table = limited_table(headings, rows, "Runs needed")
        yield from part("Runs needed in each inconclusive cell", table, is_folded=True)

    def method(self) -> Iterator[Block]:
        document = self.document
        version = f"Method version {document['method_version']}."
        baseline = f"The baseline is {reference_name(document)}."
        yield Paragraph(f"{document['method']} {baseline} {version}", "prose")
        remarks: list[Block] = []
        if any(cell["verdict"] == "inconclusive" for cell in document["cells"]):
            remarks.append(Paragraph(wording.INTERVAL_NOTE))
        yield Subsection("", remarks, is_text_only=True)
        states: Final = ("failed", "incomplete", "excluded")
        rows: list[list[Item]] = [
            [one["name"], Figure(f"{one['runs']:,}"), *(Figure(f"{one[key]:,}") for key in states)]
            for one in document["variants"]
        ]
        table = Tabular(["variant", "in the grid", *states], rows, "Runs of each variant")
        has_others = any(document["counts"][key] for key in states)
        if has_others:
            yield table
        else:
            total = wording.count(document["counts"]["runs"], "run")
            summary = Paragraph(f"The grid has {total}. No run failed or was excluded.")
            yield Subsection("", [summary if self.has_many else table], is_text_only=True)

    def cells(self) -> Iterator[Block]:
        document = self.document
        if self.has_many:
            yield Paragraph("The CSV export has each cell's means, interval and test.")
            return
        keys, by, variant = place_keys(document), document["spec"]["by"], variant_index(document)
        interval = f"{wording.confidence(document['spec']['alpha'])} interval"
        with_noise = document["spec"]["test"] == "auto"
        headings = ["baseline", "mean", "n", "change", interval, "q", *["noise"] * with_noise]
        names, is_several = short_names(document), len(document["variants"]) > 2
        subject = f"Each {', '.join(by)}" if is_several else document["variants"][-1]["name"]
        for metric in document["metrics"]:
            rows = [
                [*[names[variant(one["variant"])]] * is_several, *_cell_row(one, keys, with_noise)]
                for one in document["cells"]
                if one["metric"] == metric["name"]
            ]
            if rows:
                yield Paragraph(caption_of(document, metric, subject))
                yield Tabular([*[", ".join(by)] * is_several, *keys, *headings], rows)


def _unfolded(blocks: Sequence[Block]) -> list[Block]:
    return [one for one in blocks if not (isinstance(one, Subsection) and one.is_folded)]


def _cell_row(cell: Cell, keys: Sequence[str], with_noise: bool) -> list[Item]:
    place = cell["row"] | cell["column"]
    figures = [
        wording.number(cell["baseline_mean"]),
        wording.number(cell["mean"]),
        f"{cell['baseline_n']}/{cell['n']}",
        noise.marked_change(cell),
        wording.interval(cell["ci_low"], cell["ci_high"]) or wording.NO_FIGURE,
        wording.probability(cell["q"]),
    ]
    if with_noise:
        figures.append(noise.noise_of(cell) or wording.NO_FIGURE)
    return [*(place[key] or wording.NO_VALUE for key in keys), *map(Figure, figures)]


def _share(value: float | None) -> str:
    return wording.NO_FIGURE if value is None else f"{value:.0%}"
