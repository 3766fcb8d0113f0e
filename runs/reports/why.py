"""The section "Why": the costs that go with a change, and the cost of a system call."""

from collections.abc import Iterator

from runs.analysis import wording
from runs.analysis.costs import WHOLE_MACHINE
from runs.analysis.document import (
    Document,
)
from runs.reports.blocks import (
    Block,
    Figure,
    Item,
    Paragraph,
    change_figure,
    limited_table,
    part,
    place_name,
)


def why_blocks(document: Document) -> Iterator[Block]:
    why, first = document["why"], document["metrics"][0]["name"]
    yield from _costs(document, first) if "explanations" in why else _costs_v1(document, first)
    added: list[list[Item]] = []
    predicted: list[list[Item]] = []
    for cost in why["syscalls"]:
        names = [
            wording.variant_name(cost["variant"], document["spec"]["by"]),
            place_name(document, cost["row"] | cost["column"]),
        ]
        ends = (wording.number(end) for end in (cost["ci_low"], cost["ci_high"]))
        interval = "" if cost["ci_low"] is None else " to ".join(ends)
        added.append([*names, Figure(wording.number(cost["added_ns"]), interval)])
        predicted += [
            [
                *names,
                "given"
                if one["source"] == "given"
                else place_name(document, one["row"] | one["column"]),
                Figure(wording.number(one["syscalls_per_s"])),
                Figure(wording.percent(one["overhead"])),
            ]
            for one in cost["predictions"]
        ]
    table = limited_table(["variant", "cell", "added ns a call"], added)
    findings = [cost["finding"] for cost in why["syscalls"][:8]]
    yield from part("Cost of a system call", table, findings=findings)
    headings = ["variant", "cell", "rate", "calls a second", "share of one core"]
    yield from part("Predicted overhead", limited_table(headings, predicted))


def _costs(document: Document, first: str) -> Iterator[Block]:
    why = document["why"]
    rows: list[list[Item]] = [
        [
            cost["metric"] + " (whole machine)" * bool(WHOLE_MACHINE.fullmatch(cost["metric"])),
            wording.variant_name(cost["variant"], document["spec"]["by"]),
            Figure(wording.number(cost["supporting_baseline_mean"])),
            Figure(wording.number(cost["supporting_mean"]), cost["unit"]),
            Figure(f"{cost['supporting_count']:,} of {cost['changed_count']:,}"),
        ]
        for cost in why["costs"]
        if cost["moved_with_result"]
    ]
    headings = ["cost", "variant", "baseline", "mean", "changed cells"]
    findings = [
        f"{wording.variant_name(one['variant'])}. {one['finding']}"
        for one in why["explanations"][:8]
    ]
    if why["costs"] and not rows:
        findings.append(f"No cost per operation is shown to go with a change in {first}.")
    if not rows:
        yield from map(Paragraph, findings)
    yield from part(
        "What the change goes with",
        limited_table(headings, rows),
        f"Costs that are proven to rise where {first} is proven worse, or to fall where it is "
        "better, with their means in those cells and the strongest first. That points to a "
        "cause; it does not prove one.",
        findings,
    )


def _costs_v1(document: Document, first: str) -> Iterator[Block]:
    """A permalink made by 0.1.0 shows what it showed."""
    rows: list[list[Item]] = [
        [
            cost["metric"],
            wording.variant_name(cost["variant"], document["spec"]["by"]),
            Figure(wording.number(cost["baseline_mean"])),
            Figure(wording.number(cost["mean"]), cost["unit"]),
            change_figure(cost["geomean"], "lower"),
            Figure(f"{cost['confirmed_count']:,} of {cost['cells']:,}"),
            Figure(f"{cost['agreeing_count']:,} of {cost['cells']:,}"),
            "yes" if cost["moved_with_result"] else "no",
        ]
        for cost in document["why"]["costs"]
        if cost["baseline_mean"] or cost["mean"]
    ]
    headings = ["cost", "variant", "baseline", "mean", "change", "proven in", "agrees in"]
    yield from part(
        "Cost per operation",
        limited_table([*headings, f"moved with {first}"], rows),
        f"A cost agrees in a cell if it rose where {first} got worse, or fell where it got "
        "better. That points to a cause; it does not prove one.",
    )
