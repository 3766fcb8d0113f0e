"""Wherever frozen figures are shown, the page says if their runs have changed."""

from tests.support.api import accepted
from tests.support.experiments import PTI
from tests.support.people import signed_in


def test_every_page_of_a_comparison_says_that_runs_were_excluded_or_deleted(api):
    api.upload(PTI)
    _, comparison = (api.compare(by=["pti"], title=title) for title in ("Older", "Newer"))
    api.patch(f"comparisons/{comparison['id']}/", {"shared": True})
    viewer, url = signed_in("viewer", api.project), comparison["url"]
    notices = [
        ("/p/lab/", 'id="outdated"'),
        ("/p/lab/", ">outdated<"),
        ("/p/lab/comparisons/", ">outdated<"),
        (f"{url}/embed/", 'id="outdated"'),
        (f"{url}/cells/0/", "excluded since"),
        (f"{url}/cells/0/", "deleted since"),
    ]
    assert not [page for page, notice in notices if notice in viewer.get(page).text]

    accepted(api.post("~/runs/edit/", {"filter": ["repetition=1"], "excluded": True}))
    accepted(api.post("~/runs/delete/", {"filter": ["repetition=2", "pti=on"]}))

    assert [viewer.get(page).text.count(notice) for page, notice in notices] == [1, 1, 2, 1, 2, 1]
