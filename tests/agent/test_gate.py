"""The gate's exit status, against a real server and, for a server in trouble, a scripted one."""

import re
from collections import Counter

import pytest

from benchdash_agent.gate.rule import Outcome, decide, judge
from benchmarks import gate as simulation
from benchmarks import gate_auto
from tests.support.agent import ScriptedServer
from tests.support.nightlies import build, nightlies
from tests.support.processes import free_port, program, wait_until
from tests.support.shared import ROOT
from tests.support.tables_of_runs import table

GATE = ("gate", "--by", "build", "--baseline", "A")
FAILED, INCOMPLETE = ["failed"] * 2, ["incomplete"]


def around(mean, spread=1.0):
    return [mean - spread, mean, mean + spread]


class Builds:
    """Runs of one experiment, given for each build as a list of results for each thread count."""

    def __init__(self, agent, stored):
        self.agent, self.stored = agent, stored

    def add(self, metric="qps", **builds):
        rows = [
            f"{build},{threads},{result},"
            if isinstance(result, str)
            else f"{build},{threads},ok,{result}"
            for build, cells in builds.items()
            for threads, results in enumerate(cells, 1)
            for result in results
        ]
        table = "\n".join([f"build,threads,status,{metric}", *rows]).encode()
        path = f"projects/agents/uploads/?label=experiment={self.stored.experiment}"
        reply = self.stored.site.api(path, self.stored.token, table)
        assert reply.status == 201, reply.body
        return self

    def gate(self, status, *options, **variables):
        selection = ("--filter", f"experiment={self.stored.experiment}")
        done = self.agent(*GATE, *selection, *options, status=status, **variables)
        return done.stdout + done.stderr


@pytest.fixture
def builds(agent, stored):
    return Builds(agent, stored)


def test_a_loss_beyond_the_margin_fails_with_the_grid_and_its_link(builds, stored):
    builds.add(A=[around(1000), around(2000)], B=[around(1000), around(1900)])
    reader = stored.site.token("agents", "read")

    output = builds.gate(1, "--filter", "build=A,B", BENCHDASH_TOKEN=reader, LC_ALL="C")

    assert "qps of build=B at threads=2 is worse by 5.00%." in output
    assert output.splitlines()[-1].startswith("FAIL")
    [link] = [line for line in output.splitlines() if line.startswith(f"{stored.site.url}/c/")]
    grid = stored.site.api(f"comparisons/{link.rpartition('/')[2]}/export.txt?brief=1", reader)
    assert grid.body.decode() in output
    assert "PASS" in builds.gate(0, "--margin", "6%", "--strict")


def test_gains_and_losses_within_the_margin_pass_even_the_strict_gate(builds):
    builds.add(A=[around(1000)] * 3, B=[around(1200), around(1000), around(990)])

    assert "PASS: 3 cells against build=A" in builds.gate(0, "--strict")


def test_a_metric_that_is_better_lower_fails_when_it_rises(builds):
    builds.add("elapsed_s", A=[around(100, 0.1)], B=[around(90, 0.1)], C=[around(110, 0.1)])

    builds.gate(0, "--filter", "build=A,B", "--strict")
    assert "elapsed_s of build=C at threads=1 is worse by 10.00%" in builds.gate(1)


def test_errors_where_the_baseline_had_none_fail(builds):
    builds.add("errors_per_s", A=[[0, 0, 0]], B=[around(50)])

    assert "worse than a baseline of zero" in builds.gate(1, "--metric", "errors_per_s")


@pytest.mark.parametrize(
    ("new", "status", "reason"),
    [
        ([around(1000), FAILED], 1, "at threads=2 has 2 failed runs and no good one"),
        ([FAILED], 1, "build=B has 2 failed runs and no good one"),
        ([around(900)], 1, "at threads=2 has no run"),
        ([around(1000), around(1000) + FAILED], 0, "PASS"),
        ([around(1000)], 2, "at threads=2 has no run"),
        ([around(1000), INCOMPLETE], 2, "at threads=2 has only incomplete runs"),
        ([around(1000), [1000]], 2, "at threads=2 is untested"),
        ([around(1000), [1000]], 2, "--test auto with six other builds of history, or a known"),
    ],
)
def test_a_cell_without_enough_good_runs_never_passes(builds, new, status, reason):
    assert reason in builds.add(A=[around(1000)] * 2, B=new).gate(status)


def test_a_baseline_that_only_failed_cannot_be_judged_against(builds):
    assert "build=A has no good run" in builds.add(A=[FAILED], B=[around(1000)]).gate(2)


@pytest.mark.parametrize(
    ("new", "note"),
    [
        ([around(990, 50)], "may be worse by up to"),
        ([around(1000), around(5)], "has no good run of the baseline"),
    ],
)
def test_what_is_not_shown_either_way_stops_only_the_strict_gate(builds, new, note):
    builds.add(A=[around(1000)], B=new)

    assert note in builds.gate(0)
    assert note in builds.gate(2, "--strict")


def test_an_inconclusive_cell_wholly_beyond_the_margin_is_judged_only_if_it_is_a_gain(builds):
    # Alone, p = 0.017 would be a verdict. Among eight cells it is not.
    quiet = [around(1000)] * 7
    builds.add(A=[around(1000), *quiet], B=[around(870, 30), *quiet], C=[around(1130, 30), *quiet])

    assert "threads=1 looks worse by 5.6% to 20.4%" in builds.gate(2, "--filter", "build=A,B")
    builds.gate(0, "--filter", "build=A,C", "--strict")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--filter", "build=A,b"], "No run has build=b"),
        (["--filter", "build=A,"], "nothing to compare"),
        (["--filter", "build=A,A"], "nothing to compare"),
        (["--filter", "build=A,B,'C,D'"], "No run has build='C,D'"),
        (["--filter", "threads=1,46"], "No run has threads=46"),
        (["--filter", "build=B"], "baseline"),
        (["--filter", "build=X"], "No run passes"),
        (["--filter", "biuld=A,B"], "Did you mean"),
        (["--metric", "qsp"], "Did you mean"),
    ],
)
def test_a_slip_in_a_name_never_passes(builds, options, reason):
    assert reason in builds.add(A=[around(1000)], B=[around(1000)]).gate(2, *options)


def test_runs_that_lack_the_metric_are_not_passed_over_in_silence(builds):
    builds.add(A=[around(1000)], B=[around(1000)])
    builds.add("eps", A=[[], around(1000)], B=[[], around(500)], C=[around(1000)])

    assert "9 good runs without qps went unjudged" in builds.gate(2)
    assert "build=C has qps" in builds.gate(2, "--metric", "qps", "--filter", "build=A,B,C")
    builds.gate(0, "--metric", "qps", "--filter", "build=A,B")
    builds.gate(1, "--metric", "qps,eps", "--filter", "build=A,B")


def test_results_that_have_not_reached_the_server_stop_the_gate(builds, agent, quick_sysbench):
    builds.add(A=[around(1000)], B=[around(1000)])
    agent("run", "--", "sysbench", "cpu", "run", BENCHDASH_URL=f"http://127.0.0.1:{free_port()}")

    assert "The server lacks 1 result" in builds.gate(2)


@pytest.mark.parametrize(("current_name", "status"), [("agents", 2), ("another", 0)])
def test_results_that_wait_under_a_former_name_of_the_project_stop_the_gate(
    builds, agent, stored, current_name, status
):
    builds.add(A=[around(1000)], B=[around(1000)])
    agent("push", agent.file("a.log", "result"), "--project=former", status=1, BENCHDASH_TOKEN="")
    answers = {"comparisons": compared(stored), "former": {"name": current_name}}

    def answer(path, _):
        return 200, {}, answers.get(path.split("/")[-2], {"results": [{}]})

    with ScriptedServer(answer) as server:
        output = builds.gate(status, BENCHDASH_URL=server.url)

    assert ("The server lacks 1 result" in output) == bool(status)


def test_a_refused_result_is_noted_and_does_not_stop_the_gate(builds, agent):
    builds.add(A=[around(1000)], B=[around(1000)])
    agent("push", agent.file("notes.log", "No tool prints this."), status=1)

    assert "The server lacks 1 refused result" in builds.gate(0)


def test_a_build_whose_benchmark_cannot_even_start_fails(builds, agent, stored):
    builds.add("eps", A=[around(1000)])
    labels = ["--experiment", stored.experiment, "--label", "build=B"]
    agent(
        "run", *labels, "--", program("sysbench", "sysbench"), "cpu", "--no-such", "run", status=1
    )

    assert "build=B has 1 failed run" in builds.gate(1)


def test_a_token_that_may_not_compare_cannot_judge(builds):
    builds.add(A=[around(1000)], B=[around(1000)]).gate(2, BENCHDASH_TOKEN="bd-wrong")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "usage:"),
        (GATE[:3], "required: --baseline"),
        ([*GATE[:4], ""], "one value for each key"),
        ([*GATE, "--by", "kernel"], "--baseline build=VALUE --baseline kernel=VALUE"),
        ([*GATE, "--margin", "2"], "such as 0.02 or 2%"),
        ([*GATE, "--strickt"], "unrecognized"),
        (GATE, "Set BENCHDASH_URL"),
    ],
)
def test_a_usage_error_is_neither_a_pass_nor_a_regression(agent, arguments, reason):
    assert reason in agent(*arguments, status=2).stderr


def test_a_server_that_is_away_cannot_judge(agent):
    agent.aim_at(f"http://127.0.0.1:{free_port()}")

    assert "error: Cannot reach" in agent(*GATE, "--timeout", "1", status=2).stderr


PENDING = (202, {}, {"id": "x", "url": "http://site/c/x", "status": "pending"})


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([(200, {}, b"<html>Sign in</html>")], "no reply from benchdash"),
        ([(200, {}, {})], "did not answer as benchdash does"),
        ([PENDING], "Check that a worker is running"),
        ([PENDING, (200, {}, {"status": "failed", "error": {"message": "Lost."}})], "Lost."),
    ],
)
def test_a_comparison_that_never_arrives_cannot_judge(agent, replies, reason):
    with ScriptedServer(*replies) as server:
        agent.aim_at(server.url)
        assert reason in agent(*GATE, "--timeout", "1", status=2).stderr


def test_a_crash_is_neither_a_pass_nor_a_regression(agent):
    lists = {name: [] for name in ("metrics", "variants", "cells", "unmatched")}
    hollow = {**PENDING[2], **lists, "status": "done", "spec": {}, "counts": {"without_metric": 0}}
    with ScriptedServer((201, {}, {**hollow, "project": "lab"})) as server:
        agent.aim_at(server.url)
        assert agent.start(*GATE).wait() == 2


def test_a_busy_server_is_waited_for_and_a_lost_grid_leaves_the_verdict(agent, builds, stored):
    builds.add(A=[around(1000)], B=[around(900)])
    busy = (429, {"Retry-After": "0.1"}, {"code": "too-often", "message": "Later."})
    gone = (410, {}, {"code": "deleted", "message": "Gone."})

    with ScriptedServer(busy, PENDING, (200, {}, compared(stored)), gone) as server:
        output = builds.gate(1, BENCHDASH_URL=server.url)

    assert "The grid cannot be shown. Gone." in output
    assert f"{stored.site.url}/c/" in output


def compared(stored):
    spec = {"by": ["build"], "filter": [f"experiment={stored.experiment}"]}
    started = stored.site.api("projects/agents/comparisons/", stored.token, spec).json()
    return wait_until(
        lambda: (found := stored.get(f"comparisons/{started['id']}/"))["cells"] and found,
        "the comparison",
    )


def test_the_simulation_judges_a_grid_as_the_server_and_the_gate_do(builds, stored):
    values = simulation.Scenario("mixed", noise=0.01, loss=0.04, cells_hit=5).measure(5, grids=1)
    builds.add(A=values[0, 0].tolist(), B=values[1, 0].tolist())

    [simulated], real = simulation.documents(values), compared(stored)

    assert {cell["verdict"] for cell in real["cells"]} >= {"worse", "equivalent", "inconclusive"}
    for key in ("verdict", "within_margin", "baseline_mean", "mean", "ci_low", "ci_high"):
        ours, theirs = ([cell[key] for cell in one["cells"]] for one in (simulated, real))
        assert ours == pytest.approx(theirs), key
    builds.gate(decide(judge(simulated, strict=False)))


LAST = ("gate", "--by", "branch", "--baseline", "main", "--last", "10")


def test_a_pull_request_is_judged_by_one_run_against_the_last_nightlies(agent, stored):
    branches = {"clean": {}, "slow": {"level": {2: 0.7}}, "part": {"threads": [1, 2, 4]}}
    runs = [run for name, how in branches.items() for run in build(20, name, **how)]
    path = f"projects/agents/uploads/?label=experiment={stored.experiment}"
    stored.site.api(path, stored.token, table(nightlies(range(10)) + runs).encode())

    def gate(status, branch, *options):
        filters = (f"--filter=experiment={stored.experiment}", f"--filter=branch=main,{branch}")
        return agent(*LAST, *filters, *options, status=status).stdout

    passed, failed = gate(0, "clean"), gate(1, "slow", "--over", "build")
    assert "PASS: 4 cells against the last 10 builds of branch=main" in passed
    assert re.search(r"smallest loss that it could have seen.*: 2\.\d%", passed)
    assert re.search(r"Run again.*\n\* qps of branch=slow at threads=2: .* provisional", failed)
    assert re.search(r"threads=8 has no run(?s:.*)Run again.*\n.*threads=8: no", gate(2, "part"))
    assert "too little history" in gate(2, "slow", "--filter", "build>=5")


@pytest.mark.parametrize("options", [["--last", "10"], ["--noise", "1%"], ["--test", "auto"]])
def test_a_server_of_the_first_release_is_named_as_too_old(agent, options):
    refusal = {"code": "unknown-field", "message": "There is no field 'last'."}
    if "auto" in options:
        refusal = {"code": "invalid-field", "message": "'test' must be one of: welch, paired."}
    with ScriptedServer((400, {}, refusal)) as server:
        agent.aim_at(server.url)
        assert "older than benchdash 0.2.0" in agent(*GATE, *options, status=2).stderr


def test_against_the_last_builds_doubt_passes_and_a_clear_loss_fails():
    def outcomes(loss):
        return Counter(gate_auto.with_last(simulation.Scenario("", 0.01, loss, 1), grids=8))

    assert outcomes(0.03).keys() == {Outcome.PASS, Outcome.FAIL}
    assert outcomes(0.10).keys() == {Outcome.FAIL}


def test_the_rates_in_the_manual_are_those_of_the_simulation():
    manual = (ROOT / "docs" / "gate.md").read_text()

    for rates in simulation.tables():
        assert rates in manual
