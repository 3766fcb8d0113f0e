"""What a comparison's page opens on: a large figure or a small table, and a bar of verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runs.analysis import wording
from runs.analysis.document import Document, Summary, VariantEntry
from runs.analysis.headline import ranked_summaries
from runs.analysis.names import metric_title
from runs.analysis.series_text import (
    course_of,
    is_gradual,
    is_series,
    largest_steps,
    last_summary,
    level,
    place_of,
    trends_of,
)
from runs.reports.charts.theme import variant_colours
from runs.reports.grid import shade_of, variant_index
from runs.reports.view import Links

#: Of more variants than this, the table has the worst and the best.
MOST_RANKED = 8
#: The steps and the groups' courses have room for so many lines together.
_SERIES_LINES = 7
_BAR_ORDER = ("worse", "inconclusive", "untested", "equivalent", "better")


@dataclass(frozen=True, slots=True)
class LargeFigure:
    text: str
    #: What it measures, and how well it is known.
    subject: str
    note: str
    #: `better` or `worse` where the tests support that; else empty.
    tone: str = ""


def lead_of(document: Document, links: Links) -> dict[str, Any]:
    """What `comparison/lead.html` takes. It is about the first metric, as the headline is."""
    ranked, colours = ranked_summaries(document), variant_colours(document)
    variants = [
        _variant(entry, colour, links, document["spec"]["against"] == "baseline")
        for entry, colour in zip(document["variants"], colours, strict=True)
    ]
    lead: dict[str, Any] = {"metric": metric_title(document["metrics"][0]), "listed": variants}
    if not ranked:
        return lead | {"figure": _peak(document)}
    if is_series(document):
        return lead | _series(document) | {"listed": variants[:1], "others": len(ranked)}
    if len(ranked) == 1:
        return lead | {"figure": _overall(document, ranked[0]), "bar": _bar(ranked[0]["verdicts"])}
    place, hidden = variant_index(document), max(len(ranked) - MOST_RANKED, 0)
    half = MOST_RANKED // 2
    lines = [
        {
            "variant": variants[place(one["variant"])],
            "figure": _overall(document, one),
            "interval": wording.interval(one["ci_low"], one["ci_high"]),
            "bar": _bar(one["verdicts"]),
        }
        for one in (ranked[:half] + ranked[-half:] if hidden else ranked)
    ]
    lead["has_intervals"] = any(line["interval"] for line in lines)
    return lead | {"listed": variants[:1], "ranked": lines, "hidden": hidden, "gap_after": half}


def _variant(entry: VariantEntry, colour: str, links: Links, may_swap: bool) -> dict[str, Any]:
    may_swap = may_swap and bool(entry["runs"]) and not entry["is_baseline"]
    swap = links.vary(baseline=entry["variant"]) if may_swap else ""
    return {**entry, "colour": colour, "swap": swap}


def _bar(verdicts: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(name, verdicts[name]) for name in _BAR_ORDER if verdicts.get(name)]


def _changes_bar(worse: int, better: int, cells: int, is_tested: bool) -> list[tuple[str, int]]:
    rest = ("other" if is_tested else "untested", cells - worse - better)
    return [part for part in (("worse", worse), rest, ("better", better)) if part[1]]


def _last_bar(summary: Summary) -> list[tuple[str, int]]:
    tally, cells = summary["verdicts"], summary["cells"]
    return _changes_bar(tally["worse"], tally["better"], cells, tally["untested"] < cells)


def _overall(document: Document, summary: Summary) -> LargeFigure | None:
    if (ratio := summary["geomean"]) is None:
        return None
    metric, cells = document["metrics"][0], summary["cells"]
    tone = "better" if (ratio > 1) == (metric["direction"] == "higher") else "worse"
    low, high = summary["ci_low"], summary["ci_high"]
    is_shown = summary["verdicts"][tone] and not (low and high and low <= 1 <= high)
    notes = [f"geometric mean of {cells:,} cells"] * (cells > 1)
    if interval := wording.interval(low, high):
        notes.insert(0, f"{wording.confidence(document['spec']['alpha'])} interval {interval}")
    else:
        notes.append("no interval")
    subject = metric_title(metric) + ", lower is better" * (metric["direction"] == "lower")
    return LargeFigure(wording.change(ratio), subject, "; ".join(notes), tone if is_shown else "")


def _peak(document: Document) -> LargeFigure | None:
    metric = document["metrics"][0]
    curves = [one for one in document["concurrency"]["scaling"] if one["metric"] == metric["name"]]
    if not (top := max(curves, key=lambda one: one["peak"], default=None)):
        return None
    place = wording.place_name(top["row"] | {"threads": top["peak_threads"]})
    return LargeFigure(
        wording.number(top["peak"]), metric_title(metric), f"the highest mean: {place}"
    )


def _series(document: Document) -> dict[str, Any]:
    steps, position = largest_steps(document), variant_index(document)
    steps.sort(key=lambda step: document["order"].index(position(step["variant"])))
    lines = []
    for step in steps:
        lines.append(
            {
                "at": level(step["variant"]),
                "previous": level(step["previous"]),
                "change": wording.change(step["ratio"]),
                "shade": shade_of(step["speedup"], step["verdict"]),
                "shape": step["shape"] or "",
                "place": place_of(document, step),
                "bar": _changes_bar(
                    step["worse"], step["better"], step["cells"], step["verdict"] != "untested"
                ),
            }
        )
    return {"steps": lines, "figure": _course(document), **_courses(document, len(lines))}


def _courses(document: Document, steps: int) -> dict[str, Any]:
    """From the first variant to the last: all cells, and the groups if there is room."""
    trends = [one for one in trends_of(document) if one["shape"]]
    trends = [
        one
        for one in trends
        if (one["first"], one["last"]) == (trends[0]["first"], trends[0]["last"])
    ]
    if not trends:
        return {}
    first, last, summary = trends[0]["first"], trends[0]["last"], last_summary(document)
    is_same = summary and (first, last) == (document["variants"][0]["variant"], summary["variant"])
    lines = [
        {
            "name": one["name"],
            "change": wording.change(one["ratio"]),
            "shape": course_of(one),
            "bar": summary and is_same and not one["group"] and _last_bar(summary),
        }
        for one in (trends if steps + len(trends) <= _SERIES_LINES else trends[:1])
    ]
    ends = [document["variants"][document["order"][at]]["variant"] for at in (0, -1)]
    span = "First to last" if [first, last] == ends else f"{level(first)} to {level(last)}"
    return {"courses": lines, "span": span}


def _course(document: Document) -> LargeFigure | None:
    """The figure that the headline opens on: a gradual change, or else the largest step."""
    title = metric_title(document["metrics"][0])
    whole, steps = next(iter(trends_of(document)), None), largest_steps(document)
    if steps and not (whole and is_gradual(whole)):
        step, place = steps[0], place_of(document, steps[0])
        note = f"the largest step, at {level(step['variant'])}{place and f': {place}'}"
        if interval := wording.interval(step["ci_low"], step["ci_high"]):
            note += f"; {wording.confidence(document['spec']['alpha'])} interval {interval}"
        tone = "" if step["verdict"] == "untested" else step["verdict"]
        return LargeFigure(wording.change(step["ratio"]), title, note, tone)
    if not whole or whole["ratio"] is None:
        return None
    note = f"geometric mean, from {level(whole['first'])} to {level(whole['last'])}; no interval"
    return LargeFigure(wording.change(whole["ratio"]), title, note)
