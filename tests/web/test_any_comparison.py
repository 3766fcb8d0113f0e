"""Whatever the runs and the question, every way of showing the answer works."""

import csv
import html
import io
import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from runs.analysis import wording
from tests.support.api import accepted, refused
from tests.support.people import signed_in
from tests.support.tables_of_runs import table

KEYS = ["pti", "malloc", "workload", "threads"]
NUMBERS = st.sampled_from([0, 1e-9, 1, 1, 90, 100, 101, 1e200])
RUN = st.fixed_dictionaries(
    {
        "pti": st.sampled_from(["off", "on", "absent"]),
        "malloc": st.sampled_from(["glibc", "=a|b, <c>", ""]),
        "workload": st.sampled_from(["read", "write"]),
        "threads": st.sampled_from(["1", "8", ""]),
        "repetition": st.integers(1, 2),
        "status": st.sampled_from(["ok", "ok", "ok", "failed"]),
        "qps": NUMBERS,
        "latency_p95_ms": NUMBERS | st.just(""),
    }
)
VIEWS = ("", "?show=value&layout=stacked", "?show=ratio&order=worst&layout=inside")
NONSENSE = "<zz>'"
ODD_TEXT = ["", "\0", "x" * 300, "-1", "1e999", "pti", "pti=on", "qps", "a,b", "9" * 30]
#: By page, the parameters in which nonsense is refused, and those in which it does no harm.
PARAMETERS = {
    "compare/": (
        "by baseline metric rows columns filter alpha test pair_by subtotal warmup_s show",
        "pick automatic shown_rows preview only plot",
    ),
    "history/": ("metric over split filter per margin limit", "pick"),
    "runs/": ("filter cursor", "column sort expand search"),
    "values/": ("filter pick", "key control baseline search.pick."),
    "runs/edit/": ("filter", ""),
    "hosts/": ("host", ""),
    "import/": ("replaces", ""),
    "uploads/": ("cursor", ""),
}


@st.composite
def specs(draw):
    keys = draw(st.permutations(KEYS))
    factors = draw(st.integers(1, 2))
    by, (row, column, *_) = keys[:factors], keys[factors:]
    optional = {
        "rows": st.sampled_from([[], [row]]),
        "columns": st.sampled_from([[], [column]]),
        "metric": st.just(["qps", "latency_p95_ms"]),
        "test": st.just("paired"),
        "subtotal": st.just(row),
    }
    return draw(st.fixed_dictionaries({"by": st.just(by)}, optional=optional))


@pytest.mark.slow
@pytest.mark.one_database
def test_any_answer_shows_the_documents_figures_in_every_form(api):
    viewer, cell_counts = signed_in("viewer", api.project), []

    @settings(max_examples=30, phases=[Phase.generate])
    @given(runs=st.lists(RUN, min_size=8, max_size=40), spec=specs())
    def check(runs, spec):
        accepted(api.post("~/runs/delete/", {"filter": []}))
        # Both sides of one cell are always there, so that most questions have an answer.
        good = {"status": "ok", "threads": "1", "malloc": "glibc", "latency_p95_ms": 1}
        first = runs[0] | good
        others = {"pti": "other", "malloc": "other", "workload": "other", "threads": "2"}
        api.upload(table([first, first | {spec["by"][0]: others[spec["by"][0]]}, *runs]))
        if (asked := api.post("~/comparisons/", spec)).status_code == 400:
            assert "subtotal" in refused(asked)["message"]
            assert spec["subtotal"] not in spec.get("rows", ())
            return
        cell_counts.append(len(asked.json()["cells"]))
        assert_shown(api, viewer, accepted(asked))

    check()
    assert sum(count > 0 for count in cell_counts) >= 15


def assert_shown(api, viewer, comparison):
    own, cells = f"comparisons/{comparison['id']}/", comparison["cells"]
    charts = [one["name"] for one in api.get(f"{own}charts/").json()["results"]]
    pages = [*VIEWS, *(f"/charts/{name}.json?narrow=1" for name in charts)]
    pages += ["/cells/0/", "/cells/0/dots.json"] if cells else []
    replies = {page: viewer.get(comparison["url"] + page) for page in pages}
    for kind in ("csv", "md", "txt", "svg", "html?fragment=1"):
        replies[kind] = api.get(f"{own}export.{kind}")

    for reply in replies.values():
        assert reply.status_code == 200
        assert not {"nan", "inf", "None"} & set(re.split(r"[\s<>]", reply.text))
    for kind in (*VIEWS, "html?fragment=1"):
        assert "<c>" not in replies[kind].text
    for view, write in zip(VIEWS, (wording.change, wording.number, wording.ratio), strict=True):
        shown = re.findall(r'/cells/(\d+)/" title=.*?<b>(.*?)</b>', replies[view].text)
        figure = "mean" if write is wording.number else "ratio"
        assert {int(index): text for index, text in shown} == {
            index: write(cell[figure]) for index, cell in enumerate(cells)
        }
    for cell in cells:
        text = f"{wording.change(cell['ratio'])} {wording.SYMBOLS[cell['verdict']]}"
        assert all(text in replies[kind].text for kind in ("md", "txt", "html?fragment=1"))
    lines = list(csv.DictReader(io.StringIO(replies["csv"].text)))
    assert [float(line["mean"]) for line in lines[: len(cells)]] == [one["mean"] for one in cells]
    assert len(lines) == len(cells) + len(comparison["unmatched"])


def error_in(reply):
    """The message of an error page or of a page's error notice, or "" if there is none."""
    pattern = r'class="notice error"[^>]*>(.*?)</(?:p|div)>'
    if not (found := re.search(pattern, reply.text, re.S)) and reply.status_code != 200:
        found = re.search(r"</h1>\s*<p>(.*?)</p>", reply.text, re.S)
    return html.unescape(found[1]) if found else ""


@pytest.mark.slow
@pytest.mark.parametrize("page", PARAMETERS)
def test_an_odd_parameter_gives_the_page_or_an_error_that_names_it(api, page):
    api.upload("pti,host,started_at,qps\noff,a,2026-01-01T00:00Z,1\non,a,2026-01-02T00:00Z,2\n")
    editor = signed_in("editor", api.project)
    strict, harmless = map(str.split, PARAMETERS[page])

    def error_for(query):
        reply = editor.get(f"/p/lab/{page}", {"by": "pti", **query}, follow=True)
        assert reply.status_code in ((200, 400, 404) if error_in(reply) else (200,)), query
        assert "<zz>" not in reply.text
        return error_in(reply)

    assert not error_for({})
    for name in strict + harmless:
        message = error_for({name: NONSENSE})
        assert bool(message) == (name in strict), name
        assert not message or name in message or "<zz>" in message
        for index, text in enumerate(ODD_TEXT):
            # A submitted form has `form` too. Each parameter gets half of its texts that way.
            is_form = page in ("compare/", "history/") and (index + len(name)) % 2
            error_for({name: text} | ({"form": 1} if is_form else {}))
