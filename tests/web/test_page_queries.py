"""No page makes more queries for more runs, hosts, uploads or comparisons."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.api import accepted
from tests.support.experiments import NIGHTLY, PTI, agent_runs
from tests.support.people import signed_in

#: At most so many for an owner, whose session, account and role are three of them.
QUERIES = {
    "/": 3,
    "/account/": 4,
    "/projects/new/": 2,
    "/p/lab/": 10,
    "/p/lab/compare/": 4,
    "/p/lab/compare/?by=pti": 5,
    "/p/lab/comparisons/": 5,
    "/p/lab/history/": 5,
    "/p/lab/runs/?filter=pti=on": 6,
    "/p/lab/runs/edit/": 6,
    "/p/lab/uploads/": 5,
    "/p/lab/changes/": 5,
    "/p/lab/hosts/": 5,
    "/p/lab/hosts/?host=db1": 11,
    "/p/lab/import/": 4,
    "/p/lab/settings/": 10,
    "{comparison}": 5,
    "{comparison}/cells/0/": 8,
    "{comparison}/embed/": 1,
    "{run}": 13,
    "{upload}": 10,
}


def test_a_page_makes_a_fixed_number_of_queries(api):
    owner = signed_in("owner", api.project)
    for parts in agent_runs():
        upload = accepted(api.send_form(parts.pop("file"), **parts))
    for number in range(3):
        api.upload(PTI, f"host=host{number}")
        api.upload(NIGHTLY, f"build={number}")
        api.post("~/runs/edit/", {"filter": [f"build={number}"], "notes": "Checked."})
        comparison = api.compare(by=["pti"])
    api.patch(f"comparisons/{comparison['id']}/", {"shared": True})
    urls = {"comparison": comparison["url"], "run": api.runs()[0]["url"], "upload": upload["url"]}

    for path, most in QUERIES.items():
        owner.get(path.format(**urls))
        with CaptureQueriesContext(connection) as queries:
            assert owner.get(path.format(**urls)).status_code == 200
        assert len(queries) <= most, "\n".join([path, *(query["sql"] for query in queries)])
