"""What follows the charts: every further figure of the document, as sentences and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.utils.safestring import SafeString

from runs.analysis import wording
from runs.analysis.document import Document, FactorRatio, Overall, Values, place_keys
from runs.reports.sheet import Figure, Item, Link, Sheet, change_figure, sheet
from runs.reports.view import Links


@dataclass(frozen=True, slots=True)
class Part:
    heading: str
    table: SafeString
    note: str = ""
    findings: Sequence[str] = ()
    is_folded: bool = False


@dataclass(frozen=True, slots=True)
class Section:
    anchor: str
    heading: str
    parts: Sequence[Part]


def sections_of(document: Document) -> list[Section]:
    writer = _Writer(document)
    sections = (
        ("overall", "Overall", writer.overall()),
        ("factors", "Two factors", writer.factors()),
        ("concurrency", "Concurrency", writer.concurrency()),
        ("why", "Why", writer.why()),
    )
    return [
        Section(anchor, heading, kept)
        for anchor, heading, parts in sections
        if (kept := [part for part in parts if part.table])
    ]


def runs_needed(document: Document, links: Links) -> SafeString:
    writer = _Writer(document)
    rows: list[list[Item]] = [
        [
            Link(writer.place(cell["row"] | cell["column"]), links.cell(index)),
            *writer.subject(cell["variant"], cell["metric"]),
            Figure(
                wording.change(cell["ratio"]), wording.interval(cell["ci_low"], cell["ci_high"])
            ),
            Figure(f"{min(cell['n'], cell['baseline_n']):,}"),
            Figure(f"{cell['runs_needed']:,}", "batches" if cell["sample"] == "batch" else "runs"),
        ]
        for index, cell in enumerate(document["cells"])
        if cell["runs_needed"]
    ]
    headings = ["cell", *writer.subject_headings, "change", "has, a side", "needs, a side"]
    return sheet("Runs needed", headings, rows)


@dataclass(frozen=True, slots=True)
class _Writer:
    document: Document

    @property
    def subject_headings(self) -> list[str]:
        return ["variant", "metric"][: 1 + (len(self.document["metrics"]) > 1)]

    def subject(self, variant: Values, metric: str) -> list[str]:
        name = wording.variant_name(variant, self.document["spec"]["by"])
        return [name, metric][: len(self.subject_headings)]

    def place(self, values: Values) -> str:
        return wording.place_name(values, place_keys(self.document)) or "all runs"

    def change(self, metric: str, ratio: float | None, *interval: float | None) -> Figure:
        metrics = self.document["metrics"]
        direction = next(one["direction"] for one in metrics if one["name"] == metric)
        return change_figure(ratio, direction, *interval)

    def geomean(self, one: Overall) -> Figure:
        return self.change(one["metric"], one["geomean"], one["ci_low"], one["ci_high"])

    def overall(self) -> Iterator[Part]:
        def figures(one: Overall) -> list[Figure]:
            return [
                self.geomean(one),
                *(
                    Figure(wording.change(ratio))
                    for ratio in (one["median"], one["min"], one["max"])
                ),
                Figure(f"{one['worse_count']:,} of {one['cells']:,}"),
            ]

        headings = [*self.subject_headings, "geomean", "median", "min", "max", "measured worse"]
        summaries = self.document["summaries"]
        rows: list[list[Item]] = [
            [*self.subject(one["variant"], one["metric"]), *figures(one), _tally(one["verdicts"])]
            for one in summaries
        ]
        reasons = dict.fromkeys(reason for one in summaries for reason in one["reasons"])
        note = (
            "These describe the cells and prove nothing: cells measured together share their luck."
        )
        yield Part(
            "",
            sheet("Each variant as a whole", [*headings, "verdicts"], rows),
            " ".join([note, *(wording.REASONS[reason] for reason in reasons)]),
            [one["finding"] for one in summaries if one["finding"] not in self.document["finding"]],
        )
        key = self.document["spec"]["subtotal"] or ""
        rows = [
            [
                one["group"][key] or wording.NO_VALUE,
                *self.subject(one["variant"], one["metric"]),
                *figures(one),
            ]
            for one in self.document["subtotals"]
        ]
        yield Part(f"By {key}", sheet("Subtotals", [key, *headings], rows))

    def factors(self) -> Iterator[Part]:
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
        yield Part(
            "",
            sheet("Effects and interactions", ["effect", "metric", "change", "cells"], rows),
            "An interaction of zero means that the two changes simply add up.",
            [one["finding"] for one in factors["interactions"]],
        )
        by_cell = Sheet(["cell"])
        for name, one in named:
            title = f"{one['metric']}, {name}" if len(self.document["metrics"]) > 1 else name
            for cell in one["cells"]:
                figure = self.change(one["metric"], cell["ratio"], cell["ci_low"], cell["ci_high"])
                by_cell.put([self.place(cell["row"] | cell["column"])], title, figure)
        yield Part("In each cell", by_cell.html("Effects in each cell"), is_folded=True)

    def concurrency(self) -> Iterator[Part]:
        changes = Sheet(self.subject_headings)
        for one in self.document["concurrency"]["changes"]:
            title = wording.place_name({"threads": one["threads"]})
            changes.put(self.subject(one["variant"], one["metric"]), title, self.geomean(one))
        yield Part(
            "Change at each concurrency",
            changes.html("Change at each concurrency"),
            "The geometric mean over all rows.",
        )
        peaks = Sheet(["row", *self.subject_headings[1:]])
        efficiency = Sheet(["row", *self.subject_headings])
        for curve in self.document["concurrency"]["scaling"]:
            row = self.place(curve["row"])
            variant, *metric = self.subject(curve["variant"], curve["metric"])
            where = f"at {curve['peak_threads']}{'+' * curve['still_rising']}"
            note = f"{where} threads, {_share(curve['efficiency'])} efficient"
            peaks.put([row, *metric], variant, Figure(wording.number(curve["peak"]), note))
            for point in curve["points"]:
                title = wording.place_name({"threads": point["threads"]})
                efficiency.put([row, variant, *metric], title, Figure(_share(point["efficiency"])))
        yield Part(
            "Peaks",
            peaks.html("Peaks"),
            "The highest mean, its number of threads, and the scaling efficiency there. "
            "+ marks a peak at the highest concurrency measured: the true one may lie beyond.",
        )
        yield Part(
            "Scaling efficiency",
            efficiency.html("Scaling efficiency", in_order=self._threads()),
            "Throughput per thread, as a share of that at the lowest concurrency.",
            is_folded=True,
        )

    def why(self) -> Iterator[Part]:
        why, first = self.document["why"], self.document["metrics"][0]["name"]
        rows: list[list[Item]] = [
            [
                cost["metric"],
                self.subject(cost["variant"], "")[0],
                Figure(wording.number(cost["baseline_mean"])),
                Figure(wording.number(cost["mean"]), cost["unit"]),
                change_figure(cost["geomean"], "lower"),
                Figure(f"{cost['confirmed_count']:,} of {cost['cells']:,}"),
                Figure(f"{cost['agreeing_count']:,} of {cost['cells']:,}"),
                "yes" if cost["moved_with_result"] else "no",
            ]
            for cost in why["costs"]
            if cost["baseline_mean"] or cost["mean"]
        ]
        headings = ["cost", "variant", "baseline", "mean", "change", "proven in", "agrees in"]
        yield Part(
            "Cost per operation",
            sheet("Cost per operation", [*headings, f"moved with {first}"], rows),
            f"A cost agrees in a cell if it rose where {first} got worse, or fell where it got "
            "better. That points to a cause; it does not prove one.",
        )
        added: list[list[Item]] = []
        predicted: list[list[Item]] = []
        for cost in why["syscalls"]:
            names = [self.subject(cost["variant"], "")[0], self.place(cost["row"] | cost["column"])]
            ends = (wording.number(end) for end in (cost["ci_low"], cost["ci_high"]))
            interval = "" if cost["ci_low"] is None else " to ".join(ends)
            added.append([*names, Figure(wording.number(cost["added_ns"]), interval)])
            predicted += [
                [
                    *names,
                    "given" if one["source"] == "given" else self.place(one["row"] | one["column"]),
                    Figure(wording.number(one["syscalls_per_s"])),
                    Figure(wording.percent(one["overhead"])),
                ]
                for one in cost["predictions"]
            ]
        yield Part(
            "Cost of a system call",
            sheet("Cost of a system call", ["variant", "cell", "added ns a call"], added),
            findings=[cost["finding"] for cost in why["syscalls"][:8]],
        )
        headings = ["variant", "cell", "rate", "calls a second", "share of one core"]
        yield Part("Predicted overhead", sheet("Predicted overhead", headings, predicted))

    def _threads(self) -> list[str]:
        places = (*self.document["columns"], *self.document["rows"])
        return [wording.place_name(place, ["threads"]) for place in places]


def _tally(verdicts: dict[str, int]) -> str:
    return ", ".join(f"{verdicts[name]:,} {name}" for name in wording.SYMBOLS if verdicts.get(name))


def _share(value: float | None) -> str:
    return wording.NO_FIGURE if value is None else f"{value:.0%}"
