import pytest

from tests.support.api import accepted
from tests.support.tables_of_runs import codes, design, measured, only, table, warning

QUIET = [100, 101, 99, 100.5, 99.5]


def sides(off=QUIET, on=QUIET, metric="qps", **of_on):
    return measured(off, metric, pti="off") + measured(on, metric, pti="on", **of_on)


def test_an_ordinary_experiment_has_no_warning(api):
    workloads = [f"w{index}" for index in range(12)]
    runs = design(
        lambda run: 1000,
        0.04,
        pti=["off", "on"],
        workload=workloads,
        threads=[1, 8],
        repetition=range(3),
    )
    api.upload(table(runs))
    assert codes(api.compare(by=["pti"])) == []


def test_an_outlier_is_named_and_still_counted(api):
    api.upload(table(sides(on=[*QUIET, 80])))
    found = api.compare(by=["pti"])
    assert codes(found) == ["outlier"]
    assert warning(found, "outlier")["runs"] == [api.runs()[-1]["id"]]
    cell = only(found["cells"])
    assert (cell["n"], cell["flags"]) == (6, ["outlier"])


def test_a_wide_spread_is_noisy(api):
    api.upload(table(sides(on=[70, 85, 100, 115, 130])))
    assert codes(api.compare(by=["pti"])) == ["noisy"]


def test_spoiled_runs_are_counted_beside_the_grid(api):
    spoiled = [
        {"pti": "on", "qps": 1, "status": status} for status in ("failed", "incomplete", "ok")
    ]
    others = [{"qps": 5, "status": "ok"}, {"pti": "on", "tps": 5, "status": "ok"}]
    api.upload(table([*spoiled, *({**run, "status": "ok"} for run in sides()), *others]))
    failed, _, wrong = api.runs()[:3]
    accepted(api.patch(f"runs/{wrong['id']}/", {"excluded": True, "reason": "a backup ran"}))
    found = api.compare(by=["pti"])
    assert only(found["cells"])["mean"] == 100
    assert found["counts"] == {
        "runs": 10, "failed": 1, "incomplete": 1, "excluded": 1, "without_variant": 1,
        "without_metric": 1,
    }  # fmt: skip
    on = only(found["variants"], pti="on")
    assert [on[key] for key in ("runs", "failed", "incomplete", "excluded")] == [5, 1, 1, 1]
    assert warning(found, "errors")["runs"] == [failed["id"]]


def test_a_variant_whose_runs_all_failed_is_unmatched_not_forgotten(api):
    good = measured(QUIET, pti="off", workload="read", status="ok")
    api.upload(table([*good, {"pti": "on", "workload": "read", "status": "failed", "qps": 1}]))
    found = api.compare(by=["pti"])
    lone = only(found["unmatched"])
    assert (lone["variant"], lone["missing"], lone["failed"]) == ({"pti": "on"}, "variant", 1)
    assert codes(found) == ["errors", "unmatched"]


@pytest.mark.parametrize("metric", ["errors_per_s", "reconnects_per_s"])
def test_reported_errors_are_a_warning(api, metric):
    api.upload(table([{**run, metric: 0.5 * (run["qps"] == 99)} for run in sides()]))
    assert warning(api.compare(by=["pti"]), "errors")["run_count"] == 2


@pytest.mark.parametrize("difference", [{"db": "postgresql"}, {"tool_version": "4.0"}])
def test_tpm_is_not_comparable_across_engines_or_releases(api, difference):
    usual = {"db": "mariadb", "tool_version": "3.0", "nopm": 50}
    runs = measured(QUIET, "tpm", **usual) + measured(QUIET, "tpm", **usual | difference)
    api.upload(table(runs))
    found = api.compare(by=list(difference), metric="tpm")
    assert codes(found) == ["not-comparable"]
    assert "nopm" in found["finding"]
    assert "not-comparable" not in codes(
        api.compare(**warning(found, "use-nopm", "suggestions")["spec"])
    )


def test_tpm_is_comparable_within_each_engine(api):
    runs = [{**run, "db": db} for db in ("mariadb", "postgresql") for run in sides(metric="tpm")]
    api.upload(table(runs))
    assert codes(api.compare(by=["pti"])) == []


@pytest.mark.parametrize(("pcid", "expected"), [("no", ["no-pcid"]), ("yes", [])])
def test_pti_without_pcid_is_pointed_out(api, pcid, expected):
    api.upload(table(sides(pcid=pcid)))
    assert codes(api.compare(by=["pti"])) == expected


def test_a_project_can_acknowledge_a_difference_for_later_comparisons(api):
    api.upload(
        table(measured(QUIET, pti="off", kernel="4.4") + measured(QUIET, pti="on", kernel="4.9"))
    )
    before = api.compare(by=["pti"])
    accepted(api.patch("~/", {"acknowledged": ["kernel"]}))
    after = api.compare(by=["pti"])
    assert (codes(before), codes(after)) == (["confounded"], [])
    assert "kernel" not in after["finding"]
    kernel = only(after["environment"], dimension="kernel")
    assert (kernel["role"], kernel["acknowledged"]) == ("differs", True)
    assert accepted(api.get(f"comparisons/{before['id']}/")) == before


def test_only_the_variants_that_differ_are_called_confounded(api):
    kernels = {"off": "4.9", "on": "4.9", "absent": "4.4"}
    api.upload(
        table([run for pti, k in kernels.items() for run in measured(QUIET, pti=pti, kernel=k)])
    )
    found = api.compare(by=["pti"], baseline="off")
    assert warning(found, "confounded")["variants"] == [{"pti": "absent"}]
    assert [cell["flags"] for cell in found["cells"]] == [["confounded"], []]
    assert "For pti=absent: the sides also differ in kernel" in found["finding"]


@pytest.mark.parametrize(("arch", "expected"), [("aarch64", []), ("x86_64", ["confounded"])])
def test_pti_that_an_arm_kernel_may_hide_is_no_confounder(api, arch, expected):
    runs = measured(QUIET, side="a", pti="on", arch=arch)
    api.upload(table(runs + measured(QUIET, side="b", pti="not-affected", arch=arch)))
    assert codes(api.compare(by=["side"])) == expected
