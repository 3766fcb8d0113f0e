"""A comparison as one HTML file that needs no server and no network."""

from base64 import b64encode
from pathlib import Path

import orjson
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from runs.analysis.document import Document
from runs.analysis.wording import title_of
from runs.reports.body import body_of
from runs.reports.charts.comparison import Chart, figure_of
from runs.reports.view import Links, View


def report_html(
    document: Document, *, url: str, title: str = "", notes: str = "", outdated: bool = False
) -> str:
    """`notes` is escaped unless it is marked safe, as rendered Markdown is."""

    def inline_figure(metric: str, chart: Chart) -> str:
        figure = orjson.dumps(figure_of(document, chart.name, metric))
        return f"data:application/json;base64,{b64encode(figure).decode()}"

    context = {
        "title": title_of(title, document["spec"]["by"]),
        "url": url,
        "notes": notes,
        "outdated": outdated,
        "body": body_of(document, View(length="all"), Links(), inline_figure),
        "styles": [_asset("benchdash.css"), _asset("grid.css")],
        "plotly": _asset("plotly/plotly.min.js"),
        "charts": _asset("charts.js"),
    }
    return render_to_string("comparison/report.html", context)


def _asset(path: str) -> SafeString:
    text = Path(str(finders.find(path))).read_text(encoding="utf-8")
    return mark_safe(text.replace("</script", r"<\/script"))
