"""A comparison as HTML: the body of its page, and the page as one file that needs no server."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import orjson
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from runs.analysis import wording
from runs.analysis.document import Document, MetricEntry, reference_name
from runs.analysis.names import metric_title
from runs.analysis.series_text import has_many_variants, is_broad, is_series, largest_steps
from runs.compare.procedure import Procedure
from runs.compare.profiles import CellProfile
from runs.compare.switched import can_switch
from runs.reports import noise
from runs.reports.blocks import (
    Block,
    Bullets,
    Environment,
    Figure,
    Item,
    Linked,
    Paragraph,
    Subsection,
    Tabular,
    Verbatim,
)
from runs.reports.charts import theme
from runs.reports.charts.comparison import Chart, charts_of, figure_of
from runs.reports.grid import ROOMY_VARIANTS, STEPS
from runs.reports.notes import render_markdown
from runs.reports.outline import OUTDATED, Report, evidence_of, verdicts_of
from runs.reports.page_grid import FLAG, MARKED_FLAGS, PAGE_SYMBOLS, GridTable, grid_table
from runs.reports.page_lead import lead_of
from runs.reports.page_map import map_table
from runs.reports.profiles import exported
from runs.reports.reproduce import reproduction
from runs.reports.view import Links, View

#: Warnings that limit what the figures show, but do not put them in doubt.
_MILD = ("single-run", "unmatched", "noisy", "outlier", "several-experiments")
_SHOWN = {"change": "Change", "ratio": "Ratio", "value": "Values"}
_LAYOUTS = {"across": "Side by side", "inside": "Interleaved", "stacked": "Stacked"}
_AGAINST = {"baseline": "Against the baseline", "previous": "Against the previous"}
#: They have a line or a column for each variant, so they start folded where there are many.
_LONG_SECTIONS = ("overall", "factors", "concurrency", "differences")
#: A heat map of more variants than this scrolls sideways.
_WIDEST_MAP = 36
_LEFT_OUT = {key: key for key in ("failed", "incomplete", "excluded")}
_LEFT_OUT |= {"without_variant": "in no variant", "without_metric": "without the metric"}


@dataclass(frozen=True, slots=True)
class Body:
    #: The headline, the warnings, the grid and the main chart.
    answer: SafeString
    #: The charts and everything after them. A page puts its notes between the two.
    evidence: SafeString
    #: The anchor and the heading of each section of `evidence`.
    index: Sequence[tuple[str, str]]
    has_grid: bool


@dataclass(frozen=True, slots=True)
class Switch:
    """One choice of the view. Each option is its text, its address and whether it is chosen."""

    name: str
    label: str
    options: Sequence[tuple[str, str, bool]]
    #: Whether its options stay on the same page, which then need not be loaded whole.
    is_boosted: bool = True


def write(report: Report, profiles: Iterable[CellProfile] = ()) -> str:
    def inline_figure(metric: str, chart: Chart) -> str:
        figure = orjson.dumps(figure_of(report.document, chart.name, metric))
        return f"data:application/json;base64,{b64encode(figure).decode()}"

    context = {
        "title": report.title,
        "url": report.url,
        "notes": render_markdown(report.notes),
        "outdated": report.is_outdated and OUTDATED,
        "body": body_of(
            report.document,
            View(length="all"),
            Links(),
            inline_figure,
            report.procedure,
            report.may_see_procedure,
        ),
        "styles": [_asset("benchdash.css"), _asset("grid.css"), _asset("answer.css")],
        "profiles": exported(report.document, profiles),
        "flame": {"style": _asset("flame.css"), "script": _asset("flame.js")},
        "plotly": _asset("plotly/plotly.min.js"),
        "charts": _asset("charts.js"),
    }
    return render_to_string("comparison/report.html", context)


def body_of(
    document: Document,
    view: View,
    links: Links,
    chart_address: Callable[[str, Chart], str],
    procedure: Procedure | None = None,
    may_see_procedure: bool = True,
) -> Body:
    """`chart_address` says where the figure of a metric's chart is."""
    names = [metric["name"] for metric in document["metrics"]]
    first = view.only if view.only in names else names[0]
    plotted = view.plot if view.plot in names else first
    shown = [plotted] if links.page else names
    charts = {metric: _charts(document, metric) for metric in dict.fromkeys([first, *shown])}
    main = _main_chart(document, charts[first])
    others = [(one, metric) for metric in shown for one in charts[metric] if one is not main]
    options = [(name, view.address(links.page, plot=name), name == plotted) for name in names]
    sections = [*evidence_of(document, links), reproduction(document, procedure, may_see_procedure)]
    context = {
        "links": links,
        "charts": [(chart, chart_address(metric, chart)) for chart, metric in others],
        "switch": len(names) > 1 and links.page and Switch("plot", "Metric to chart", options),
        "sections": [(one, _blocks(one.blocks, links, document)) for one in sections],
        "folded": _LONG_SECTIONS if has_many_variants(document) else (),
    }
    return Body(
        answer_of(document, view, links, (main, chart_address(first, main)) if main else None),
        render_to_string("comparison/sections.html", context),
        [("charts", "Charts")] * bool(others) + [(one.anchor, one.heading) for one in sections],
        bool(document["cells"] or document["unmatched"]),
    )


def _charts(document: Document, metric: str) -> list[Chart]:
    """For many variants the heat map shows the changes, which these two could not."""
    left_out = ("change", "forest") if has_many_variants(document) else ()
    return [chart for chart in charts_of(document, metric) if chart.name not in left_out]


def _main_chart(document: Document, charts: Sequence[Chart]) -> Chart | None:
    wanted = ("trend",) if is_series(document) else ("change", "forest")
    wanted = ("means",) if len(document["variants"]) == 1 else wanted
    return next((chart for name in wanted for chart in charts if chart.name == name), None)


def answer_of(
    document: Document, view: View, links: Links, chart: tuple[Chart, str] | None = None
) -> SafeString:
    """`chart` is the main one, with the address of its figure."""
    is_map = view.layout == "map" or (view.layout == "auto" and has_many_variants(document))
    is_map = is_map and view.show != "value"
    grid = (map_table if is_map else grid_table)(document, view, links)
    count, reference = len(document["variants"]), f"the {document['spec']['against']}"
    metrics = [one for one in document["metrics"] if one["name"] == view.only]
    found = {cell["verdict"] for cell in document["cells"]}
    flags = {flag for cell in document["cells"] for flag in cell["flags"]}
    counts: dict[str, Any] = dict(document["counts"])
    has_intervals = any(cell["ci_low"] is not None for cell in document["cells"])
    context = {
        "document": document,
        "links": links,
        "baseline": reference_name(document),
        "lead": lead_of(document, links),
        "chart": chart and chart[0],
        "address": chart and chart[1],
        "is_chart_first": count == 1 or is_series(document),
        "is_map": is_map,
        "is_map_wide": count > _WIDEST_MAP,
        "is_map_dense": is_map and count > ROOMY_VARIANTS,
        "has_steps": is_map and any(map(is_broad, largest_steps(document))),
        "has_largest": is_map and bool(largest_steps(document)),
        "warnings": [
            {**one, "is_mild": one["code"] in _MILD}
            for one in document["warnings"]
            # Beside the curve of a lone variant, that nothing is compared is no fault.
            if not (count == 1 and chart and one["code"] == "unmatched")
        ],
        "grid": grid,
        "view": view,
        "whole_grid": links.page and view.address(links.page, length="all"),
        "switches": list(_switches(document, view, links, grid)) if links.page else [],
        "metrics": wording.listing(map(_metric, metrics or document["metrics"]), 8),
        "confidence": has_intervals and wording.confidence(document["spec"]["alpha"]),
        "legend": [
            (one, PAGE_SYMBOLS[one], text.replace("the baseline", reference))
            for one, _, text in verdicts_of(document)
        ],
        "has_proof": bool(found & {"better", "worse"}),
        "steps": [(depth, f"{100 * step:g}%") for depth, step in enumerate(STEPS, 1)],
        "provisional": noise.has_provisional(document)
        and (noise.PROVISIONAL, noise.PROVISIONAL_MEANING),
        "noise": noise.noise_summary(document),
        "baseline_builds": noise.baseline_builds(document),
        "flag": FLAG,
        "flags": " or ".join(flag for flag in MARKED_FLAGS if flag in flags),
        "interval_note": "inconclusive" in found and wording.INTERVAL_NOTE,
        "left_out": [f"{counts[key]:,} {text}" for key, text in _LEFT_OUT.items() if counts[key]],
    }
    return render_to_string("comparison/answer.html", context)


def _metric(metric: MetricEntry) -> str:
    return f"{metric_title(metric)}, {metric['direction']} is better"


def _switches(document: Document, view: View, links: Links, grid: GridTable) -> Iterator[Switch]:
    def switch(name: str, label: str, texts: dict[str, str], chosen: str) -> Switch:
        options = [
            (text, view.address(links.page, **{name: value}), value == chosen)
            for value, text in texts.items()
        ]
        return Switch(name, label, options)

    if can_switch(document) and (links.asked_against or links.question):
        chosen = document["spec"]["against"]
        options = [
            (text, view.address(links.page if one == chosen else links.against(one)), one == chosen)
            for one, text in _AGAINST.items()
        ]
        yield Switch("against", "Compare", options, is_boosted=bool(links.asked_against))
    yield switch("show", "Figures to show", _SHOWN, view.show)
    if len(document["rows"]) > 1:
        yield switch("order", "Order", {"name": "By name", "worst": "Worst first"}, view.order)
    layouts = {"map": "Heat map"} if has_many_variants(document) and view.show != "value" else {}
    layouts |= _LAYOUTS if grid.has_layouts else {"across": "Table"}
    if len(layouts) > 1:
        yield switch("layout", "Layout", layouts, grid.layout)
    if len(document["metrics"]) > 1:
        names = {metric["name"]: metric["name"] for metric in document["metrics"]}
        only = view.only if view.only in names else ""
        yield switch("only", "Metrics to show", {"": "All metrics", **names}, only)


def _blocks(
    blocks: Iterable[Block], links: Links, document: Document, heading: str = ""
) -> SafeString:
    return mark_safe("\n".join(_block(block, links, document, heading) for block in blocks))


def _block(block: Block, links: Links, document: Document, heading: str) -> str:
    match block:
        case Paragraph(text, style):
            return f'<p class="{style}">{escape(text)}</p>' if style else f"<p>{escape(text)}</p>"
        case Bullets(items):
            return f'<ul class="prose">{"".join(map(_bullet, items))}</ul>'
        case Verbatim(lines):
            return '<pre class="card verbatim">' + escape("\n".join(lines)) + "</pre>"
        case Tabular():
            return _table(block, escape(block.label or heading))
        case Environment(variants, lines):
            context = {
                "links": links,
                "variants": list(zip(variants, theme.variant_colours(document), strict=False)),
                "lines": lines,
                "has_suspects": any(line.is_suspect for line in lines),
            }
            return render_to_string("comparison/environment.html", context)
        case Subsection(is_text_only=True):
            return ""
        case Subsection():
            title, body = (
                escape(block.heading),
                _blocks(block.blocks, links, document, block.heading),
            )
            if block.is_folded:
                return f'<details class="part"><summary>{title}</summary>\n{body}\n</details>'
            return f'<div class="part">{title and f"<h3>{title}</h3>"}\n{body}\n</div>'


def _bullet(item: str | Linked) -> str:
    link = ""
    if isinstance(item, Linked) and item.address:
        link = f' <a class="no-print" href="{escape(item.address)}" rel="nofollow">Try it</a>'
    return f"<li>{escape(str(item))}{link}</li>"


def _table(table: Tabular, label: str) -> str:
    """It scrolls by itself on a narrow screen."""
    head = "".join(
        f'<th scope="col"{" class=number" * is_figure}>{escape(text)}</th>'
        for text, is_figure in zip(table.header, table.figure_columns, strict=True)
    )
    body = "".join(f"<tr>{''.join(map(_item, row))}</tr>" for row in table.rows)
    return (
        f'<div class="table-wrap sheet" tabindex="0" role="group" aria-label="{label}">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _item(item: Item) -> str:
    if isinstance(item, Figure):
        note = f" <small>{escape(item.note)}</small>" if item.note else ""
        return f'<td class="number {item.shade or ""}">{escape(item.text)}{note}</td>'
    if isinstance(item, Linked) and item.address:
        return f'<td><a href="{escape(item.address)}">{escape(item.text)}</a></td>'
    return f"<td>{escape(str(item))}</td>"


def _asset(path: str) -> SafeString:
    text = Path(str(finders.find(path))).read_text(encoding="utf-8")
    return mark_safe(text.replace("</script", r"<\/script"))
