import csv
import gzip
import html
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
from django.test import Client
from markdown_it import MarkdownIt

from runs.analysis import wording
from runs.analysis.geomeans import parse_document
from runs.compare import procedure
from runs.models import Comparison, Upload
from runs.reports import markdown, picture, reproduce, text
from runs.reports.flat_grid import flat_grids
from runs.reports.markdown_notes import rewritten
from runs.reports.outline import Report
from runs.reports.stylesheet import light_theme
from tests.reports.conftest import ODD
from tests.support.api import accepted
from tests.support.people import signed_in
from tests.support.releases import RELEASES
from tests.support.samples import SYSBENCH, meta, snapshot
from tests.support.tables_of_runs import design, table

ELEVEN = Path(__file__).parents[1] / "fixtures/faults/eleven-versions.csv"
URL = "https://example.test/c/1"
#: As a forge reads it: with HTML and pictures.
rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
NOTES = """\
We **doubled** the _pool_, see [the bug](https://example.test/a_b?c=1&d=2 "Bug") and `a<b`.
Also https://example.test/x_y#z, ~~not~~ this.

3. First
   - nested *one*
   - two
4. Second

> Quoted
> twice

| a | b |
| :-- | --: |
| x \\| y | 2 |

```ini
size = <8G>
```"""


def exported(api, document, extension, **query):
    return api.get(f"comparisons/{document['id']}/export.{extension}", **query).text


def texts_in(svg):
    return [one.text for one in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_eleven_versions_share_one_table_in_a_short_report(api):
    api.upload(ELEVEN)
    document = api.compare(by=["db_version"])
    versions = [one["variant"]["db_version"] for one in document["variants"][1:]]
    workloads = {line["workload"] for line in csv.DictReader(ELEVEN.read_text().splitlines())}

    for extension in ("md", "txt"):
        lines = exported(api, document, extension).replace("|", " ").splitlines()
        assert len(lines) <= 160
        assert sum(line.split()[-10:] == versions for line in lines) == 1
        rows = [line for line in lines if line.count("%") == 10 and workloads & set(line.split())]
        assert len(rows) == 40
    assert {*versions, *workloads} <= set(texts_in(exported(api, document, "svg")))
    stepwise = api.compare(by=["db_version"], against="previous")
    for extension in ("md", "txt", "svg"):
        assert "against the previous db_version" in exported(api, stepwise, extension)


def test_each_variants_change_is_in_its_own_column_and_its_cases_row(document):
    lines = markdown.write(Report(document, URL, is_brief=True)).replace("\\|", "/").splitlines()
    header, _, *rows = (
        [cell.strip() for cell in one.split("|")[1:-1]] for one in lines if "| " in one
    )
    column = header.index("on, glibc")

    changes = {tuple(row[:2]): round(float(row[column].partition("%")[0])) for row in rows}

    assert header[:2] == ["workload", "threads"]
    assert (changes["read", "1"], changes["write", "8"], changes["geomean", "8"]) == (-10, -30, -30)


def test_many_variants_have_a_row_for_each_case_and_one_mean(api):
    runs = design(
        lambda run: {"qps": 100 + run["build"]},
        noise=0,
        build=range(1, 6),
        workload="ab",
        threads=[1, 8],
    )
    api.upload(table(runs))

    (grid,) = flat_grids(api.compare(by=["build"]))

    assert [" ".join(row.labels) for row in grid.rows] == [
        "a 1",
        "a 8",
        "b 1",
        "b 8",
        "geomean all",
    ]
    assert [entry.text() for entry in grid.rows[-1].entries] == ["+1.0%", "+2.0%", "+3.0%", "+4.0%"]


def test_the_picture_of_28_variants_is_narrow_and_marks_their_step(api):
    def level(run):
        return 700 if run["build"] > 9 else 1000

    api.upload(table(design(level, noise=0, build=range(1, 29), workload="ab")))
    svg = exported(api, api.compare(by=["build"]), "svg")
    root = ElementTree.fromstring(svg)

    [rule] = [one for one in root.iter() if one.get("width") == "2" and one.get("x")]
    figures = [float(one.get("x")) for one in root.iter() if one.text == "-30"]
    assert int(root.get("width")) < 1200 and len(figures) == 3 * 19
    assert 0 < min(figures) - float(rule.get("x")) < 20


def test_notes_are_as_they_were_written(document):
    report = Report(document, URL, notes=NOTES)

    assert NOTES in markdown.write(report) and NOTES in text.write(report)


@pytest.mark.parametrize(
    "notes",
    [
        "<img src=x> <!-- open", "![a](https://example.test/a.png)", "```\nnever closed",
        "[a](javascript&amp;#58;x)", "a\n/close", "- /close", "hi @team, #12", "# Large",
        "`` ` `` <img> `", "https://example.test/<img>", "a\n\\===",
    ],
)  # fmt: skip
def test_notes_cannot_act_or_change_the_report_around_them(notes):
    written = rewritten(notes)
    markup = rendered(f"{written}\n\n### After")

    assert markup.endswith("<h3>After</h3>\n")
    assert not [one for one in ("<img", "<!--", "<h1", 'href="javascript:') if one in markup]
    assert not [one for one in ("\n/close", " /close", "@team", "#12") if one in written]


def test_every_short_form_names_the_filters(api, document):
    filtered = api.compare(by=["pti"], filter=["malloc=glibc"])

    for extension, query in (("md", {"brief": 1}), ("txt", {"brief": 1}), ("svg", {})):
        assert "Filters: malloc=glibc" in exported(api, filtered, extension, **query)


def test_the_picture_has_the_pages_colours_and_keeps_text_as_text(document):
    svg = picture.write(Report(document, URL, given_title=f"{ODD}\x1b", is_outdated=True))
    texts = texts_in(svg)

    assert texts[0] == f"{ODD}?" and f"on, {ODD}" in texts and URL in texts
    assert document["headline"] in " ".join(texts) and "runs have changed" in " ".join(texts)
    # Four cells lose 30%, and the legend has one more.
    assert svg.count(light_theme()["var(--loss-5)"]) == 5


@pytest.fixture
def measured(api):
    def report(id, command):
        plan = [{"title": "load", "text": command}]
        body = {"id": id, "process": "p", "name": "night", "sequence": 0, "state": "running"}
        accepted(api.post("~/experiments/", {**body, "host": "db1", "total": 2, "plan": plan}))

    report("earlier", "an abandoned plan")
    report("ours", "load.sh --mysql-password=hunter2")
    for engine in "ab":
        command = ["sysbench", "oltp_read_only", f"--mysql-db=my {engine}", "run"]
        labels = {"engine": engine, "experiment": "night"}
        sent = meta(engine, command=command, labels=labels)
        accepted(api.send_form(SYSBENCH, meta=sent, snapshot=snapshot()))
    report("later", "a plan with no runs yet")
    for upload in Upload.objects.all():  # As if an earlier release had missed it.
        upload.meta["command"].append("--mysql-password=hunter2")
        upload.save()


def test_the_commands_and_plan_are_frozen_without_passwords(api, measured):
    document = api.compare(by=["engine"])
    for upload in Upload.objects.all():
        assert api.delete(f"uploads/{upload.public_id}/").status_code < 300

    forms = [exported(api, document, extension) for extension in ("md", "txt")]
    pages = (
        exported(api, document, "html"),
        signed_in("viewer", api.project).get(document["url"]).text,
    )
    for form in (*forms, *(html.unescape(page.partition("</main>")[0]) for page in pages)):
        section = form.rpartition("How to reproduce")[2]
        for part in ("'--mysql-db=my a' run", "'--mysql-db=my b' run", "load.sh", "host=db1"):
            assert part in section
        assert not [one for one in ("hunter2", "abandoned", "no runs yet") if one in section]


def test_a_shared_link_shows_neither_commands_nor_plan(api, measured):
    document = api.compare(by=["engine"])
    path = f"comparisons/{document['id']}/"
    accepted(api.patch(path, {"shared": True}))
    assert "load.sh" in signed_in("viewer", api.project).get(document["url"]).text

    ends = ("", "export.md", "export.html")
    seen = {end: Client().get(f"/api/v1/{path}{end}").text for end in ends}
    seen["page"] = Client().get(document["url"]).text

    for form in ("export.md", "page"):
        assert reproduce.NOT_SHARED in html.unescape(seen[form]) and "host=db1" in seen[form]
    assert not [end for end, body in seen.items() if "load.sh" in body or "--mysql-db" in body]


def test_the_report_says_when_commands_are_left_out_or_were_never_kept(api, measured, monkeypatch):
    monkeypatch.setattr(procedure, "MOST_SIDES", 1)
    document = api.compare(by=["engine"])

    written = exported(api, document, "md")
    assert written.count("sysbench oltp_read_only") == 1 and "may have other commands" in written
    Comparison.objects.update(frozen_procedure=None)
    assert reproduce.NOT_KEPT in exported(api, document, "md")


def test_the_permalinks_of_the_first_release_still_export(tmp_path):
    packed = (RELEASES / "0.1.0/benchdash.sqlite3.gz").read_bytes()
    (file := tmp_path / "old.sqlite3").write_bytes(gzip.decompress(packed))
    with closing(sqlite3.connect(file)) as database:
        stored = database.execute("SELECT document FROM runs_comparison WHERE document NOT NULL")
        reports = [Report(parse_document(document), URL) for (document,) in stored]

    assert reports
    for report in reports:
        change = wording.change(report.document["cells"][0]["ratio"])
        forms = markdown.write(report), text.write(report), str(texts_in(picture.write(report)))
        assert all(change in form for form in forms) and reproduce.NOT_KEPT in forms[0]
