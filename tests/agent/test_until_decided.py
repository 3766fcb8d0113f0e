"""`repeat = until-decided` and `--more`: the order of runs, the looks, and their accuracy."""

import json
from collections import Counter
from math import inf

import pytest

from benchdash_agent.messages import AgentError
from benchdash_agent.plans.reading import read_plan
from benchdash_agent.plans.schedule import cells_of
from benchdash_agent.plans.stages import Stages, verdicts_in
from benchmarks.until_decided import Simulation
from benchmarks.verdicts import real_scenario
from tests.support.agent import ACCEPTED, ScriptedServer
from tests.support.processes import free_port, program
from tests.support.shared import CORPUS, needs_shared

GRID = """
[plan]
repeat = until-decided
threads = 1, 2
[workload w]
command = true
[variant a]
[variant b]
"""


@pytest.fixture
def stages_of(tmp_path):
    def stages(text):
        (tmp_path / "plan.ini").write_text(text)
        return Stages(read_plan(tmp_path / "plan.ini"), [])

    return stages


def worse(stages, *names):
    return {cell.key: "worse" for cell in cells_of(stages.plan) if str(cell) in names}


def order(steps):
    return " ".join(f"{step.variant.name}{step.threads}.{step.repetition}" for step in steps)


def test_looks_come_after_3_4_6_8_12_and_16_repetitions(stages_of):
    stages, looks = stages_of(GRID), [3]
    while steps := stages.add_until_next_look({}, inf, {}):
        looks.append(steps[-1].repetition)
    assert looks == [3, 4, 6, 8, 12, 16]
    assert order(stages.steps) == order(stages_of(GRID.replace("until-decided", "16")).steps)


def test_only_undecided_cells_and_their_baseline_go_on_and_the_counts_add_up(stages_of):
    stages = stages_of(GRID + "[variant c]")
    verdicts = worse(stages, "w, b, threads 1", "w, c, threads 1", "w, b, threads 2")

    stages.add_until_next_look(verdicts, inf, {})

    assert order(stages.add_until_next_look(verdicts, inf, {})) == "c2.5 a2.5 a2.6 c2.6"
    assert (len(stages.steps), stages.possible_runs(verdicts)) == (24, {"w": 20})
    assert stages.saved_runs(verdicts) == 6 * 16 - 24 - 20


def test_only_whole_repetitions_that_fit_the_time_left_are_added(stages_of):
    stages = stages_of(GRID)
    stages.add_until_next_look({}, 40, {"w": 10})
    assert order(stages.add_until_next_look({}, 79, {"w": 10})) == "a1.5 a2.5 b1.5 b2.5"
    assert stages.add_until_next_look({}, 39, {"w": 10}) == []
    assert stages.saved_runs({}) == 0


def test_with_reboots_a_look_follows_each_round_and_a_decided_variant_is_not_booted(stages_of):
    stages = stages_of(GRID + "reboot = yes\n[variant c]\nreboot = yes")
    verdicts = worse(stages, "w, b, threads 1", "w, b, threads 2")
    rounds = [stages.add_until_next_look(verdicts, inf, {}) for _ in range(2)]
    visits = [list(dict.fromkeys(step.visit for step in steps)) for steps in rounds]
    assert visits == [["4/", "4/c"], ["5/c", "5/"]]


def test_a_run_that_sweeps_by_itself_is_decided_only_when_all_its_cells_are(stages_of):
    plan = stages_of(GRID.replace("threads = 1, 2", "")).plan
    place = {"row": {"workload": "w"}, "variant": {"variant": "b"}}

    def verdict(*found):
        cells = [
            {**place, "column": {"threads": str(n)}, "verdict": v} for n, v in enumerate(found)
        ]
        return list(verdicts_in({"cells": cells}, plan).values())

    assert verdict("worse", "inconclusive") == ["inconclusive"]
    assert verdict("worse", "better") == ["better and worse"]
    assert verdict() == ["not compared"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("threads", "max_repeat = 2\nthreads", "line 4 .max_repeat.: '2' is not .* 3 or more"),
        ("threads", "rounds = 2\nthreads", "every repetition is a round"),
        ("threads", "time_limit = soon\nthreads", "90m or 8h"),
        ("until-decided", "4\ntime_limit = 1h", "needs 'repeat = until-decided'"),
        ("until-decided", "until-done", "a whole number or until-decided"),
        ("[variant b]", "", "compares variants"),
    ],
)
def test_mistakes_are_named(stages_of, old, new, problem):
    with pytest.raises(AgentError, match=problem):
        stages_of(GRID.replace(old, new))


@needs_shared
@pytest.mark.slow
def test_in_real_noise_most_losses_are_found_with_half_of_welchs_runs():
    simulation = Simulation(real_scenario(CORPUS / "series" / "postgresql-28-kernels.csv"))
    rates = simulation.rates(30)
    assert rates.false_alarms <= 7
    assert (rates.found, rates.runs) == (pytest.approx(94, abs=5), pytest.approx(5.7, abs=0.7))
    assert simulation.welch_finds(round(2 * rates.runs), 60) < rates.found + 3


# `hit` loses half. `noisy` swings by a tenth, in opposite directions on the two sides.
PLANTED = """
[plan]
repeat = until-decided
max_repeat = 6
setup = echo +plan >> trace
teardown = echo -plan >> trace
[workload hit]
command = sh -c 'echo qps; echo $(( {variant}000 + {repetition} ))'
setup = echo +hit >> trace
[workload noisy]
command = sh -c 'echo qps; echo $(( 1000 + ({variant} + {repetition}) % 2 * 100 + {repetition} ))'
setup = echo +noisy >> trace
repetition_setup = test ! -e blocked-{repetition}
[variant 2]
[variant 1]
"""


def link(done):
    return done.stdout.split()[-1]


def made(stored):
    return Counter(run["dimensions"]["workload"] for run in stored.runs())


def listed(stored):
    return len(stored.get("projects/agents/comparisons/?limit=1000")["results"])


def progress(stored):
    experiments = stored.get("projects/agents/experiments/")["results"]
    [own] = [one for one in experiments if one["name"] == stored.experiment]
    return own["state"], own["done"], own["total"]


@pytest.mark.slow
def test_a_plan_drops_a_decided_cell_resumes_and_takes_more(agent, stored):
    plan, blocker = agent.file("plan.ini", PLANTED), agent.file("blocked-5", "")
    before = listed(stored)

    first = agent("plan", plan, "--experiment", stored.experiment, status=2)
    assert "run 1 of at most 24" in first.stderr
    assert progress(stored) == ("stopped", 14, 18)
    blocker.unlink()
    done = agent("plan", plan)

    assert (made(stored), progress(stored)) == ({"hit": 6, "noisy": 12}, ("finished", 18, 18))
    assert (agent.folder / "trace").read_text().split() == ["+plan", "+hit", "+noisy", "-plan"]
    assert "hit, 1: worse after 3 repetitions" in done.stderr
    assert "noisy, 1: inconclusive after 6 repetitions" in done.stderr
    assert "saved 6 runs" in done.stderr
    assert listed(stored) == before + 1
    assert listed(stored) == before + 1

    away = agent("plan", plan, BENCHDASH_URL=f"http://127.0.0.1:{free_port()}")
    assert (link(away), agent.queued()) == (link(done), [])
    assert link(agent("plan", plan, "--more", 1)) != link(done)
    assert (made(stored), progress(stored)) == ({"hit": 6, "noisy": 14}, ("finished", 20, 20))


@pytest.mark.slow
def test_a_real_sysbench_plan_stops_early_where_a_loss_is_planted(agent, stored):
    script = """
        ffi.cdef "int usleep(unsigned);"
        function event() ffi.C.usleep(tonumber(os.getenv("PAUSE_US"))) end"""
    agent.file("pause.lua", script)
    plan = agent.file(
        "plan.ini",
        "[plan]\nrepeat = until-decided\n"
        f"[workload hit]\ncommand = {program('sysbench', 'sysbench')} pause.lua --events=2 run\n"
        "[variant a]\nenv = PAUSE_US=10000\n[variant b]\nenv = PAUSE_US=100000\n",
    )

    done = agent("plan", plan, "--experiment", stored.experiment)

    assert "hit, b: worse after" in done.stderr
    assert made(stored)["hit"] <= 16


@pytest.mark.slow
def test_more_extends_the_undecided_cells_of_a_plan_with_a_fixed_count(agent, stored):
    plan = agent.file("plan.ini", PLANTED.replace("until-decided\nmax_repeat = 6", "3"))
    agent("plan", plan, "--experiment", stored.experiment)

    done = agent("plan", plan, "--more", 1)

    assert made(stored) == {"hit": 6, "noisy": 8}
    comparison = stored.get(f"comparisons/{done.stdout.strip().rpartition('/')[2]}/")
    assert (comparison["spec"]["sequential"], len(comparison["cells"])) == (True, 2)
    assert "sequential" not in json.dumps(comparison["warnings"])


SHORT = GRID.replace("threads = 1, 2", "max_repeat = 4")


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        ((400, {}, {"code": "unknown-field", "message": "No."}), "older than benchdash 0.2.0"),
        ((403, {}, {"code": "forbidden", "message": "No."}), "This token may not compare"),
        ((503, {}, b""), "answered HTTP 503"),
    ],
)
def test_without_an_answer_every_cell_goes_on(agent, refusal, reason):
    with ScriptedServer(lambda path, _: refusal if "comparisons" in path else ACCEPTED) as server:
        agent.aim_at(server.url)
        done = agent("plan", agent.file("plan.ini", SHORT))

    assert reason in done.stderr
    assert done.stderr.count("The plan goes on with every cell.") == 1
    assert "Made 8 runs" in done.stderr
    assert "Stopping short" not in done.stderr
