from django.test import Client

from runs.compare import lifecycle
from runs.demo import load_demo
from runs.models import Comparison, Project, Run
from runs.models.watch import Watch
from tests.support.api import Api, accepted
from tests.support.shared import SHARED, needs_shared
from tests.support.tables_of_runs import STUDIES


def test_each_study_is_public_with_titled_comparisons_and_credit(db):
    projects = load_demo()
    assert len(projects) == 8
    for project in projects:
        listed = accepted(Client().get(f"/api/v1/projects/{project.slug}/comparisons/"))["results"]
        assert [entry["pinned"] for entry in listed] == [True] + [False] * (len(listed) - 1)
        credit = project.description.rpartition("\n")[2]
        for entry in listed:
            found = accepted(Client().get(f"/api/v1/comparisons/{entry['id']}/"))
            assert found["title"] and found["cells"] and not found["outdated"]
            assert found["notes"].endswith(credit)
    assert "lower in 44 of 48 cells" in lifecycle.headlines(projects[0])[0].finding

    alerts = accepted(Client().get("/api/v1/projects/nightly/alerts/"))["results"]
    [alert] = [one for one in alerts if one["kind"] == "step" and one["state"] != "cleared"]
    assert (alert["at"], alert["state"], alert["direction"]) == ("23", "confirmed", "worse")
    assert next(iter(alert["changed"].items())) == ("setting.query_cache_type", ["ON", "OFF"])
    assert alert["url"].removeprefix("http://testserver") in Client().get("/p/nightly/").text
    changes = accepted(Client().get("/api/v1/projects/nightly/history/?over=build"))["changes"]
    [step] = [one for one in changes if one["kind"] == "step"]
    assert (step["at"], len(step["series"])) == (alert["at"], len(alert["cells"]))


def test_loading_again_adds_nothing_and_spares_a_project_with_the_same_name(db):
    mine = Api("percona")
    mine.upload("pti,qps\non,1\n")
    load_demo()
    edited, deleted = Comparison.objects.all()[:2]
    lifecycle.describe(edited, title="My title")
    lifecycle.delete(deleted)
    Watch.objects.all().delete()
    before = [model.objects.count() for model in (Project, Run, Comparison, Watch)]

    load_demo()
    assert [model.objects.count() for model in (Project, Run, Comparison, Watch)] == before
    assert not Project.objects.get(slug="percona").is_public
    assert len(mine.runs()) == 1
    assert Project.objects.get(demo="percona").slug == "percona-demo"


@needs_shared
def test_the_shipped_tables_are_the_studies_unchanged():
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.glob("*.csv")}

    assert contents(STUDIES) == contents(SHARED / "studies")
