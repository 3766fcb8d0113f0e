"""Both databases accept and refuse the same things. Each pass of the suite meets the same table."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from itertools import count, product
from urllib.parse import quote

import psycopg
import pytest
from django.db import transaction
from django.test import Client

from runs.catalog.filters import MOST_CONDITIONS
from tests.support.api import accepted, refused
from tests.support.people import signed_in
from tests.support.releases import RELEASES
from tests.support.site import Site

FORM = "application/x-www-form-urlencoded"
# Not one character repeated, which PostgreSQL would compress until it fitted an index.
CJK = "".join(chr(0x4E00 + number * 7919 % 20_000) for number in range(1000))
VALUES = ["a\0b", "a\ud800b", CJK, 1e22, 2**31, 2**63]


class Sender:
    """Sends each value with a table that is new, so that nothing is dropped as a duplicate."""

    def __init__(self, api):
        self.api, self.browser, self._numbers = api, signed_in("owner", api.project), count(1)
        api.client.raise_request_exception = self.browser.raise_request_exception = False
        api.upload("host,pti,qps\na,on,1\na,on,2\na,off,3\na,off,4\n")
        self.run = api.runs()[0]["id"]

    def table(self):
        return f"pti,qps\non,{next(self._numbers)}.5\n"

    def new_name(self):
        return f"name{next(self._numbers)}"

    def sign_in(self, name):
        body = f"username={_quoted(name)}&password=wrong"
        return Client(raise_request_exception=False).post(
            "/sign-in/", body, FORM, REMOTE_ADDR=f"127.0.0.{next(self._numbers)}"
        )

    def cell(self, header, value):
        return self.api.send(_bytes(f"{header},pti,tps\n{value},on,{next(self._numbers)}\n"))

    def header(self, value):
        return self.api.send(_bytes(f"{value},qps\nx,{next(self._numbers)}\n"))

    def row(self, **row):
        return self.api.send(json.dumps([{"pti": "on", "tps": next(self._numbers), **row}]))

    def option(self, name, value):
        return self.api.send(self.table(), **{name: _bytes(value)})

    def part(self, name, content):
        return self.api.send_form(self.table(), **{name: content})

    def edit(self, **body):
        return self.api.patch(f"runs/{self.run}/", body)

    def compare(self, **spec):
        return self.api.post("~/comparisons/", {"by": ["pti"], **spec})

    def form(self, path, **fields):
        body = "&".join(f"{name}={_quoted(value)}" for name, value in fields.items())
        return self.browser.post(path, body, FORM)


def _bytes(value):
    return str(value).encode(errors="surrogatepass")


def _quoted(value):
    return quote(_bytes(value))


#: For each place, the first digit of the status that each of `VALUES` gets, and how it is sent.
PLACES = {
    "meta": ("242222", lambda s, v: s.part("meta", {"later": [v, {str(v): v}]})),
    "meta's labels": ("242222", lambda s, v: s.part("meta", {"batch": v, "labels": {"note": v}})),
    "meta's warnings": (
        "242222",
        lambda s, v: s.part("meta", {"warnings": [{"code": v, "message": v}]}),
    ),
    "meta's command": (
        "242222",
        lambda s, v: s.part("meta", {"command": [str(v)], "execution_id": str(v)}),
    ),
    "exit status": ("444422", lambda s, v: s.part("meta", {"command": ["true"], "exit_status": v})),
    "elapsed time": ("444222", lambda s, v: s.part("meta", {"command": ["true"], "elapsed_s": v})),
    "snapshot": (
        "242444",
        lambda s, v: s.part("snapshot", {"format": 1, "hostname": v, "files": {"a": v}}),
    ),
    "experiment": ("222222", lambda s, v: s.option("label", f"experiment={v}")),
    "file name": ("222222", lambda s, v: s.option("name", v)),
    "metric option": ("222222", lambda s, v: s.option("metric", f"{v}:higher")),
    "pattern": ("444444", lambda s, v: s.option("pattern", v)),
    "replaces": ("444444", lambda s, v: s.option("replaces", v)),
    "header": ("222222", lambda s, v: s.header(v)),
    "dimension cell": ("222222", lambda s, v: s.cell("host", v)),
    "batch cell": ("222222", lambda s, v: s.cell("batch", v)),
    "metric cell": ("444222", lambda s, v: s.cell("qps", v)),
    "count cell": ("222444", lambda s, v: s.cell("n", v)),
    "time cell": ("444424", lambda s, v: s.cell("started_at", v)),
    "status cell": ("222222", lambda s, v: s.cell("status", v)),
    "JSON row": ("222222", lambda s, v: s.row(experiment=v, storage=v)),
    "relabel": ("242222", lambda s, v: s.edit(labels={"experiment": v, "note": v})),
    "reason": ("242222", lambda s, v: s.edit(excluded=True, reason=v, notes=v)),
    "expected count": (
        "444444",
        lambda s, v: s.api.post("~/runs/delete/", {"filter": [], "expected_count": v}),
    ),
    "host name": ("242222", lambda s, v: s.api.post("~/hosts/rename/", {"host": v, "name": "b"})),
    "project title": ("244222", lambda s, v: s.api.patch("~/", {"title": v, "description": v})),
    "comparison title": ("244222", lambda s, v: s.compare(title=v, notes=v)),
    "baseline": ("444444", lambda s, v: s.compare(baseline={"pti": v})),
    "spec's filter": ("242222", lambda s, v: s.compare(filter=[f"batch!={v}"])),
    "spec's number": ("444424", lambda s, v: s.compare(syscalls_per_s=v)),
    "filter": ("422222", lambda s, v: s.api.get("~/runs/", filter=_bytes(f"experiment={v}"))),
    "time filter": ("444444", lambda s, v: s.api.get("~/runs/", filter=_bytes(f"started_at<={v}"))),
    "upload filter": ("444444", lambda s, v: s.api.get("~/runs/", filter=_bytes(f"upload={v}"))),
    "cursor": ("444424", lambda s, v: s.api.get("~/runs/", cursor=_bytes(v))),
    "uploads' cursor": ("444424", lambda s, v: s.api.get("~/uploads/", cursor=_bytes(v))),
    "user name": ("222222", lambda s, v: s.sign_in(v)),
    "token's name": (
        "232333",
        lambda s, v: s.form("/p/lab/settings/", action="token", name=v, scope="read", days=1),
    ),
    "new project": (
        "232333",
        lambda s, v: s.form("/projects/new/", slug=s.new_name(), title=v, is_public="False"),
    ),
    "notes form": ("333333", lambda s, v: s.form(f"/r/{s.run}/edit/", action="notes", notes=v)),
    "pasted table": (
        "343333",
        lambda s, v: s.form("/p/lab/import/confirm/", text=f"batch,qps\n{v},1\n"),
    ),
    "/p/{}/": ("444444", lambda s, v: s.browser.get(f"/p/{_quoted(v)}/")),
    "/r/{}": ("444444", lambda s, v: s.browser.get(f"/r/{_quoted(v)}")),
    "/u/{}": ("444444", lambda s, v: s.browser.get(f"/u/{_quoted(v)}")),
    "/c/{}": ("444444", lambda s, v: s.browser.get(f"/c/{_quoted(v)}")),
    "/welcome/?key={}": ("444444", lambda s, v: s.browser.get(f"/welcome/?key={_quoted(v)}")),
    "/p/lab/runs/?cursor={}": (
        "444424",
        lambda s, v: s.browser.get(f"/p/lab/runs/?cursor={_quoted(v)}"),
    ),
    "/p/lab/hosts/?host={}": (
        "444444",
        lambda s, v: s.browser.get(f"/p/lab/hosts/?host={_quoted(v)}"),
    ),
    "/p/lab/import/?replaces={}": (
        "444444",
        lambda s, v: s.browser.get(f"/p/lab/import/?replaces={_quoted(v)}"),
    ),
}


def test_an_awkward_value_is_stored_and_listed_or_else_refused(api):
    sender, outcomes = Sender(api), dict.fromkeys(PLACES, "")
    for (place, (_, send)), value in product(PLACES.items(), VALUES):
        with transaction.atomic():
            status = send(sender, value).status_code
            transaction.set_rollback(status >= 500)
        outcomes[place] += str(status)[0]

    assert outcomes == {place: expected for place, (expected, _) in PLACES.items()}
    for path in ("", "uploads/?limit=1000", "runs/", "dimensions/", "changes/", "comparisons/"):
        accepted(api.get(f"~/{path}"))


def test_a_large_number_reads_back_as_it_was_sent(api):
    numbers = [1e22, -1e308, 5e-324, 2**63, 0.1]
    upload = accepted(api.send_form("pti,qps\non,1\n", meta={"later": numbers}))

    assert accepted(api.get(f"uploads/{upload['id']}/"))["meta"] == {"later": numbers}


def test_so_does_one_that_postgresql_wrote_out_in_a_backup(api):
    api.upload("pti,qps\non,1\n")
    api.project.uploads.update(meta={"later": 10**22})

    assert accepted(api.get("~/uploads/"))["results"][0]["meta"] == {"later": 1e22}


def test_long_names_that_the_first_release_kept_in_sqlite_restore_on_postgresql(
    postgresql, tmp_path
):
    (tmp_path / "data").mkdir()
    database = tmp_path / "data" / "benchdash.sqlite3"
    database.write_bytes(gzip.decompress((RELEASES / "0.1.0/benchdash.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as old, old:
        runs = old.execute("UPDATE runs_run SET experiment = ?, batch = ?", [CJK, CJK]).rowcount
    url = postgresql.new_database()

    Site(tmp_path).run("backup", "backup.zip")
    Site(tmp_path, DATABASE_URL=url).run("restore", "backup.zip")

    with psycopg.connect(url) as new:
        assert (
            new.execute("SELECT experiment, batch FROM runs_run").fetchall() == [(CJK, CJK)] * runs
        )


@pytest.mark.parametrize("field", ["experiment", "batch"])
def test_filters_find_long_and_short_names_alike(api, field):
    names = ["short", CJK[:600], CJK[:601], CJK]
    api.upload(f"{field},qps\n" + "".join(f"{name},1\n" for name in names))

    def found(condition):
        return sorted(run[field] for run in api.runs(field + condition))

    assert [found(f"={name}") for name in names] == [[name] for name in names]
    assert found(f"={CJK[:3]}*") == found("!=short") == names[1:]
    assert found(f"=short,{CJK}") == ["short", CJK]


def count_of(api, filters):
    return api.post("~/runs/edit/", {"filter": filters, "dry_run": True})


def test_long_lists_in_filters_select_the_right_runs(api):
    upload = api.upload("started_at,qps\n2020-01-01,1\n2023-01-01T12:00Z,2\n2030-01-01,3\n,4\n")
    other = api.upload("batch,qps\n2020-01-02,5\n")
    days = [str(date(2020, 1, 1) + timedelta(number)) for number in range(1200)]
    for filters, expected in [
        ([f"started_at={','.join(days)}"], 2),
        ([f"started_at!={','.join(days)}"], 3),
        ([f"batch!={day}" for day in days], 4),
        ([f"upload={upload['id']},{other['id']}"], 5),
        ([f"upload!={upload['id']},{other['id']}"], 0),
        ([f"upload={','.join([upload['id']] * 1200)}"], 4),
    ]:
        assert accepted(count_of(api, filters))["run_count"] == expected

    too_many = f"started_at={','.join(['2020-01-01'] * (MOST_CONDITIONS + 1))}"
    assert refused(count_of(api, [too_many]))["code"] == "bad-filter"
