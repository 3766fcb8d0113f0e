from dataclasses import replace

import pytest
from django.test import Client
from drf_spectacular.generators import SchemaGenerator
from jsonschema import Draft4Validator

from runs.analysis.spec import Spec
from runs.compare import compute, lifecycle
from runs.compare.evidence import cell_evidence
from runs.compare.lifecycle import preview_of
from runs.models import Comparison, Project
from tests.support.api import Api, accepted, refused
from tests.support.tables_of_runs import STUDIES, design, measured, only, table

RUNS = table(
    measured([100, 101, 99], pti="off", workload="read", threads=8, batch="b")
    + measured([90, 91, 89], pti="on", workload="read", threads=8, batch="b")
)
MORE = "pti,workload,threads,qps\non,read,8,50\n"


@pytest.fixture
def made(api):
    api.upload(RUNS)
    return api.compare(by=["pti"])


def again(api, made, route=""):
    return accepted(api.get(f"comparisons/{made['id']}/{route}"))


def test_the_reply_is_the_result_with_every_default_filled_in(api, made):
    assert (made["status"], made["outdated"], made["method_version"]) == ("done", False, 2)
    assert made["url"] == f"http://testserver/c/{made['id']}"
    assert made["spec"] == {
        "by": ["pti"], "baseline": {"pti": "off"}, "metric": "qps", "rows": ["workload"],
        "columns": ["threads"], "filter": [], "alpha": 0.05, "margin": 0.02, "test": "welch",
        "pair_by": [], "sample": "auto", "subtotal": None, "warmup_s": None, "syscalls_per_s": None,
        "noise": None, "sequential": False, "last": None, "over": None,
        "against": "baseline",
    }  # fmt: skip
    assert again(api, made) == made
    assert api.compare(**made["spec"])["cells"] == made["cells"]


def test_a_slow_comparison_is_accepted_and_finished_later(api, monkeypatch):
    api.upload(RUNS)
    monkeypatch.setattr(compute, "start", lambda comparison: None)
    monkeypatch.setitem(lifecycle.create.__kwdefaults__, "wait_s", 0)
    response = api.post("~/comparisons/", {"by": ["pti"]})
    pending = response.json()
    assert (response.status_code, pending["status"], pending["cells"]) == (202, "pending", [])
    refused(api.get(f"comparisons/{pending['id']}/runs/"), 409)
    compute.COMPARISONS.work_on(Comparison.objects.get().pk)
    assert api.client.get(response["Location"]).json()["status"] == "done"


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        ({"by": ["pit"]}, "unknown-key", "Did you mean 'pti'?"),
        ({"by": ["qps"]}, "unknown-key", "It is a metric"),
        ({"rows": ["worklod"]}, "unknown-key", "Did you mean 'workload'?"),
        ({"filter": ["thread=8"]}, "unknown-key", "Did you mean 'threads'?"),
        ({"metric": "qsp"}, "unknown-metric", "Did you mean 'qps'?"),
        ({"baseline": {"pti": "of"}}, "unknown-baseline", "Did you mean 'off'?"),
        ({"filter": ["threads=64"]}, "no-runs", "threads=64"),
        ({"filter": ["experiment=none"]}, "no-runs", "Loosen the filters"),
        ({"metrics": "qps"}, "unknown-field", "Did you mean 'metric'?"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing_behind(api, spec, code, words):
    api.upload(RUNS)
    error = refused(api.post("~/comparisons/", {"by": ["pti"], **spec}))
    assert error["code"] == code
    assert words in error["message"]
    assert not Comparison.objects.exists()


def test_too_many_cells_are_refused_by_the_name_of_the_limit(api, settings):
    api.upload(STUDIES / "callaghan-sysbench.csv")
    settings.LIMITS = replace(settings.LIMITS, cells=95)
    assert refused(api.post("~/comparisons/", {"by": "pti"}), 413)["limit"] == "BENCHDASH_MAX_CELLS"
    settings.LIMITS = replace(settings.LIMITS, cells=96)
    assert len(api.compare(by="pti")["cells"]) == 96


CHANGES = {
    "upload": lambda api, run: api.send(MORE),
    "exclude": lambda api, run: api.patch(f"runs/{run}/", {"excluded": True, "reason": "noise"}),
    "relabel": lambda api, run: api.patch(f"runs/{run}/", {"labels": {"tuned": "yes"}}),
    "rebatch": lambda api, run: api.patch(f"runs/{run}/", {"labels": {"batch": "c"}}),
    "delete": lambda api, run: api.post("~/runs/delete/", {"filter": []}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_permalink_is_frozen_and_says_when_the_data_has_moved_on(api, made, change):
    runs = again(api, made, "runs/")
    accepted(CHANGES[change](api, api.runs()[0]["id"]))
    assert again(api, made) == {**made, "outdated": True}
    assert again(api, made, "runs/") == runs


def test_changes_that_leave_its_runs_as_they_were_do_not_outdate_it(api):
    api.upload(RUNS)
    made = api.compare(by=["pti"], filter=["workload=read"])
    api.upload("pti,workload,qps\non,write,5\n")
    api.upload("workload,qps\nread,5\n")
    api.upload(RUNS)
    assert not again(api, made)["outdated"]
    run = api.runs()[0]["id"]
    for excluded in (True, False):
        accepted(api.patch(f"runs/{run}/", {"excluded": excluded, "reason": "noise"}))
        assert again(api, made)["outdated"] == excluded


def test_making_one_takes_few_queries(api, made, django_assert_max_num_queries):
    with django_assert_max_num_queries(14):
        assert api.compare(by=["pti"])["cells"] == made["cells"]


def test_reading_one_takes_two_queries_however_often_runs_came(
    api, made, django_assert_max_num_queries
):
    api.upload(MORE)
    again(api, made)
    with django_assert_max_num_queries(2):
        again(api, made)


def test_a_refresh_keeps_the_baseline_and_separates_new_kinds_of_run(api, made):
    dimensions = {"pti": ["absent", "off", "on"], "db": "ab", "workload": ["read"], "threads": [8]}
    api.upload(table(design(lambda run: 100, **dimensions)))
    fresh = accepted(api.post(f"comparisons/{made['id']}/refresh/"))
    assert fresh["id"] != made["id"]
    assert (fresh["spec"]["baseline"], fresh["spec"]["rows"]) == (
        {"pti": "off"},
        ["workload", "db"],
    )
    assert not fresh["outdated"]


def test_the_frozen_runs_are_paged(api, made):
    first = accepted(api.get(f"comparisons/{made['id']}/runs/", limit=4))
    second = api.client.get(first["next"]).json()
    assert second["next"] is None
    for frozen, run in zip(first["results"] + second["results"], api.runs(), strict=True):
        for key in ("id", "dimensions", "metrics", "batch"):
            assert frozen[key] == run[key]


def test_a_cell_opens_its_evidence(api, made):
    evidence = cell_evidence(Comparison.objects.get(), 0)
    assert [run["metrics"]["qps"] for run in evidence.baseline_runs] == [100, 101, 99]
    assert [run["metrics"]["qps"] for run in evidence.runs] == [90, 91, 89]
    assert evidence.explanation[0] == (
        "pti=on averaged 90.00 qps over 3 runs, against 100.0 over 3 runs for pti=off."
    )


def test_sharing_opens_one_comparison_and_can_be_revoked(api, made):
    outsider, address = Client(), api.address(f"comparisons/{made['id']}/")
    refused(outsider.get(address), 404)
    accepted(
        api.patch(f"comparisons/{made['id']}/", {"shared": True, "title": "PTI", "notes": "*Hm*"})
    )
    seen = accepted(outsider.get(address))
    assert seen == {**made, "shared": True, "title": "PTI", "notes": "*Hm*", "project": None}
    refused(outsider.post(f"{address}refresh/"), 404)
    refused(outsider.delete(address), 404)
    accepted(api.patch(f"comparisons/{made['id']}/", {"shared": False}))
    refused(outsider.get(address), 404)


def test_a_read_token_compares_but_does_not_title_or_delete(api, made):
    reader = Api(api.project, "read")
    assert reader.compare(by=["pti"])["cells"] == made["cells"]
    refused(reader.post("~/comparisons/", {"by": ["pti"], "title": "Mine"}), 403)
    refused(reader.patch(f"comparisons/{made['id']}/", {"title": "Mine"}), 403)
    refused(reader.delete(f"comparisons/{made['id']}/"), 403)
    refused(Api(api.project, "upload").post("~/comparisons/", {"by": ["pti"]}), 403)


def test_the_list_has_saved_comparisons_newest_first(api, made):
    titled, deleted = api.compare(by=["pti"], title="PTI"), api.compare(by=["pti"])
    assert api.delete(f"comparisons/{deleted['id']}/").status_code == 204
    refused(api.get(f"comparisons/{deleted['id']}/"), 410)
    preview_of(Project.objects.get(), Spec(by=("pti",)), admit=lambda: None)

    first = accepted(api.get("~/comparisons/", limit=1))
    second = api.client.get(first["next"]).json()
    assert (only(first["results"])["id"], only(first["results"])["title"]) == (titled["id"], "PTI")
    assert (only(second["results"])["finding"], second["next"]) == (made["finding"], None)


def test_replies_fit_their_schemas_exactly(api):
    def strict(schema):
        if isinstance(schema, list):
            return [strict(item) for item in schema]
        if not isinstance(schema, dict):
            return schema
        found = {key: strict(value) for key, value in schema.items()}
        if "properties" in found and "code" not in found["properties"]:
            found["additionalProperties"] = False
        return {"anyOf": [found, {"type": "null"}]} if found.pop("nullable", False) else found

    document = SchemaGenerator().get_schema(public=True)
    api.upload(STUDIES / "mariadb-malloc.csv")
    api.upload(STUDIES / "percona-syscall.csv")
    made = api.compare(by=["pti", "malloc"])
    replies = [
        ("Comparison", made),
        ("Comparison", api.compare(by=["pti"], metric=["qps", "eps"], syscalls_per_s=1)),
        ("ComparisonPage", accepted(api.get("~/comparisons/"))),
        ("FrozenRunPage", again(api, made, "runs/")),
        ("History", accepted(api.get("~/history/", over="kernel"))),
    ]
    components = strict(document["components"])
    for name, reply in replies:
        Draft4Validator({**components["schemas"][name], "components": components}).validate(reply)
