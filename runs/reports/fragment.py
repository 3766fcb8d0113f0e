"""The finding and the coloured grid as a piece of HTML for someone else's page.

Notebooks, wikis and mail programs drop or share style sheets, so every style is inline.
"""

from html import escape

from runs.analysis import wording
from runs.analysis.document import reference_name
from runs.reports.grid import STEPS, Grid, GridEntry, lay_out
from runs.reports.noise import noise_of, noise_summary, verdict_of
from runs.reports.outline import Report, legend_of

# Translucent, so that the host page's own text stays legible, in a light theme or a dark one.
_HUES = {"gain": "33,113,205", "loss": "230,120,20"}
_BOX = "padding:3px 10px;white-space:nowrap;"
_RULED = _BOX + "border-bottom:1px solid #8888;"


def write(report: Report) -> str:
    document, warnings = report.document, report.warnings
    metrics = wording.listing(map(wording.metric_name, document["metrics"]))
    caption = f"Change from {reference_name(document)}: {metrics}"
    legend = filter(None, [*legend_of(document), noise_summary(document)])
    parts = [
        f'<p><a href="{escape(report.url)}"><b>{escape(report.title)}</b></a></p>',
        f"<p>{escape(document['finding'])}</p>",
        f"<p>{escape(report.filters)}</p>" if report.filters else "",
        f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in warnings)}</ul>" if warnings else "",
        f"<p>{escape(caption)}</p>",
        _table(lay_out(document)),
        f"<p><small>{'<br>'.join(map(escape, legend))}</small></p>",
    ]
    # Jupyter would read text between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>\n'


def _table(grid: Grid) -> str:
    lines = []
    for line in grid.header:
        is_last = line is grid.header[-1]
        keys = [
            _label(key if is_last else "", _RULED if is_last else _BOX) for key in grid.row_keys
        ]
        style = f"{_RULED}text-align:{'right' if is_last else 'center'}"
        headings = [
            f'<th colspan="{one.span}" style="{style}">{escape(one.text)}</th>' for one in line
        ]
        lines.append(keys + headings)
    for row in grid.rows:
        style = _BOX + ("font-weight:normal;" if row.kind == "cells" else "")
        lines.append([*(_label(text, style) for text in row.labels), *map(_entry, row.entries)])
    body = "".join(f'<tr style="background:none">{"".join(line)}</tr>' for line in lines)
    return f'<table style="border-collapse:collapse;margin-left:0">{body}</table>'


def _label(text: str, style: str) -> str:
    return f'<th style="{style}text-align:left">{escape(text)}</th>'


def _entry(entry: GridEntry) -> str:
    style, hint = _BOX + "text-align:right;font-variant-numeric:tabular-nums;", ""
    if cell := entry.cell:
        interval = wording.interval(cell["ci_low"], cell["ci_high"])
        means = f"{wording.number(cell['baseline_mean'])} → {wording.number(cell['mean'])}"
        noise = noise_of(cell) and f"noise {noise_of(cell)}"
        hint = "; ".join(filter(None, (verdict_of(cell), means, interval, noise)))
    if (shade := entry.shade).hue:
        hue, size = _HUES[shade.hue], shade.depth / len(STEPS)
        if shade.kind == "proven":
            style += f"font-weight:bold;background-color:rgba({hue},{0.1 + 0.5 * size:.2f})"
        else:
            style += f"border-bottom:2px dotted rgba({hue},{0.25 + 0.75 * size:.2f})"
    return f'<td style="{style}" title="{escape(hint)}">{escape(entry.with_symbol())}</td>'
