"""What a comparison's page opens on: a large figure or a small table, and a bar of verdicts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runs.analysis import wording
from runs.analysis.document import Document, Summary, VariantEntry
from runs.analysis.headline import ranked_summaries
from runs.analysis.names import metric_title
from runs.analysis.series_text import GRADUAL, is_series, largest_steps, level, place_of, trends_of
from runs.reports.charts.theme import variant_colours
from runs.reports.grid import shade_of, variant_index
from runs.reports.view import Links

#: Of more variants than this, the table has the worst and the best.
MOST_RANKED = 8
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
    return lead | {"listed": variants[:1], "ranked": lines, "hidden": hidden, "gap_after": half}


def _variant(entry: VariantEntry, colour: str, links: Links, may_swap: bool) -> dict[str, Any]:
    may_swap = may_swap and bool(entry["runs"]) and not entry["is_baseline"]
    swap = links.vary(baseline=entry["variant"]) if may_swap else ""
    return {**entry, "colour": colour, "swap": swap}


def _bar(verdicts: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(name, verdicts[name]) for name in _BAR_ORDER if verdicts.get(name)]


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
        counts = Counter(worse=step["worse"], better=step["better"])
        rest = "untested" if step["verdict"] == "untested" else "other"
        bar = [
            ("worse", step["worse"]),
            (rest, step["cells"] - counts.total()),
            ("better", step["better"]),
        ]
        lines.append(
            {
                "at": level(step["variant"]),
                "previous": level(step["previous"]),
                "change": wording.change(step["ratio"]),
                "shade": shade_of(step["speedup"], step["verdict"]),
                "shape": step["shape"] or "",
                "place": place_of(document, step),
                "bar": [part for part in bar if part[1]],
            }
        )
    return {"steps": lines, "figure": _course(document)}


def _course(document: Document) -> LargeFigure | None:
    """The figure that the headline opens on: a gradual change, or else the largest step."""
    title = metric_title(document["metrics"][0])
    whole, steps = next(iter(trends_of(document)), None), largest_steps(document)
    if steps and not (whole and whole["shape"] in GRADUAL):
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
