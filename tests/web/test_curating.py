import pytest

from runs.models import Change
from tests.support.api import accepted
from tests.support.forms import form_in, strict
from tests.support.samples import SYSBENCH, TABLE, meta, snapshot


@pytest.fixture
def editor(api):
    return strict("editor", api.project)


def submit(client, form, **typed):
    return client.post(form.action, {**form, **typed}, follow=True)


def from_hosts(api, **kernels):
    for host, kernel in kernels.items():
        accepted(api.send_form(SYSBENCH, meta=meta(host), snapshot=snapshot(host, kernel)))


def hosts(api):
    return [run["dimensions"]["host"] for run in api.runs()]


def test_a_runs_page_lists_the_bulk_changes_that_it_was_part_of_and_no_others(api, editor):
    api.upload(TABLE)
    api.post("~/runs/edit/", {"filter": ["threads=1"], "excluded": True, "reason": "too idle"})
    api.post("~/runs/edit/", {"filter": [], "excluded": False})

    pages = [editor.get(f"/r/{run['id']}").text for run in api.runs()]

    for words in ("Excluded: too idle", "Included again"):
        assert [words in page for page in pages] == [True, False, True, False, False]


def test_excluding_from_two_pages_logs_once_and_says_that_nothing_changed(api, editor):
    api.upload(TABLE)
    forms = [form_in(editor.get("/p/lab/runs/edit/"), "exclude") for _ in range(2)]

    first, second = (submit(editor, form, reason="noisy").text for form in forms)

    assert "Excluded 5 runs" in first and "nothing to change" in second
    assert Change.objects.count() == 1


def test_relabelling_says_where_a_captured_fact_stands(api, editor):
    from_hosts(api, db1="6.1")
    reply = submit(editor, form_in(editor.get("/p/lab/runs/edit/"), "relabel"), labels="kernel=4")
    assert reply.status_code == 409 and "kernel was captured in this run, as 6.1" in reply.text

    api.upload(TABLE)
    reply = submit(editor, form_in(editor.get("/p/lab/runs/edit/"), "relabel"), labels="kernel=4")
    assert "Relabelled 5 of the 6 runs" in reply.text and "captured in 1 of the 6" in reply.text


@pytest.mark.parametrize(
    ("action", "field", "newer"),
    [("notes", "notes", {}), ("exclude", "reason", {"excluded": True})],
)
def test_a_stale_form_overwrites_newer_words_only_when_told_to(api, editor, action, field, newer):
    api.upload(TABLE)
    id = api.runs()[0]["id"]
    form = form_in(editor.get(f"/r/{id}"), action)
    api.patch(f"runs/{id}/", {**newer, field: "their words"})

    reply = submit(editor, form, **{field: "my words"})

    assert reply.status_code == 409 and api.runs()[0][field] == "their words"
    again = form_in(reply, "conflict")
    submit(editor, again, **again.buttons["Save mine"])
    assert api.runs()[0][field] == "my words"


def test_a_stale_page_does_not_rename_a_host_that_was_renamed_since(api, editor):
    from_hosts(api, a="6.1")
    form = form_in(editor.get("/p/lab/hosts/?host=a"), "rename/?host")
    api.post("~/hosts/rename/", {"host": "a", "name": "theirs"})

    reply = submit(editor, form, name="mine")

    assert reply.status_code == 409 and "renamed to theirs" in reply.text
    assert hosts(api) == ["theirs"]


def test_the_log_shows_what_was_deleted_as_text(api, editor):
    api.upload("build,qps\n<i>old,1\n", name="<b>night.csv")
    api.post("~/runs/delete/", {"filter": []})

    page = editor.get("/p/lab/changes/").text

    assert "&lt;b&gt;night.csv (1 run)" in page and "&lt;i&gt;old" in page


def test_deleting_an_upload_first_says_what_it_does_and_does_only_that(api, editor):
    first = api.upload(TABLE, name="night.csv")["id"]
    address = f"/u/{first}/delete/"
    stale = editor.get(address)
    assert "5 runs deleted" in stale.text
    api.upload(TABLE[: TABLE.index("write")])

    assert submit(editor, form_in(stale, address)).status_code == 409
    assert len(api.runs(upload=first)) == 5

    reply = submit(editor, form_in(editor.get(address), address))
    assert "Deleted the upload: 1 run deleted, 4 runs kept" in reply.text
    assert len(api.runs()) == 4 and "night.csv" in Change.objects.get().description
