from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchdash_agent.messages import AgentError
from benchdash_agent.plans.reading import read_plan
from benchdash_agent.plans.schedule import schedule
from tests.support.shared import ROOT

WORKLOAD = "[workload w]\ncommand = sysbench cpu run\n"


@pytest.fixture
def plan_of(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "p.ini").write_text(text, encoding, newline="")
        return read_plan(tmp_path / "p.ini")

    return read


def test_workloads_keep_their_order_while_variants_take_turns(plan_of):
    plan = plan_of(
        "[plan]\nrepeat = 2\nthreads = 1,2\n[workload z]\ncommand = true\n"
        "[workload y]\ncommand = true\nthreads = 4\n[variant a]\n[variant b]\n"
    )

    order = " ".join(f"{s.workload.name}{s.variant.name}{s.threads}" for s in schedule(plan))

    assert order == "za1 za2 zb1 zb2 zb1 zb2 za1 za2 ya4 yb4 yb4 ya4"
    assert plan.by == ("variant",)


@given(variants=st.integers(2, 5), pairs=st.integers(1, 4), reboot=st.sampled_from(["no", "yes"]))
def test_steady_drift_favours_no_variant(plan_of, variants, pairs, reboot):
    sections = "".join(f"[variant v{n}]\nreboot = {reboot}\n" for n in range(variants))
    steps = schedule(plan_of(f"[plan]\nrepeat = {2 * pairs}\nrounds = 2\n{WORKLOAD}{sections}"))

    drift = Counter()
    for position, step in enumerate(steps):
        drift[step.variant.name] += position

    assert len(set(drift.values())) == 1
    assert len({step.key for step in steps}) == len(steps) == variants * 2 * pairs


def test_variants_that_reboot_are_visited_in_rounds(plan_of):
    plan = plan_of(
        f"[plan]\nrepeat = 5\n{WORKLOAD}[variant off]\nexpect = pti=off\nreboot = yes\n"
        "[variant on]\nexpect = pti=on kernel=6.*\nreboot = yes\n"
    )

    visits = Counter(step.visit for step in schedule(plan))

    assert list(visits.items()) == [
        ("1/off", 2),
        ("1/on", 2),
        ("2/on", 2),
        ("2/off", 2),
        ("3/on", 1),
        ("3/off", 1),
    ]
    assert plan.by == ("pti",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_is_read_as_people_type_and_save_it(plan_of, monkeypatch, encoding):
    monkeypatch.setenv("PW", "a b#%")
    text = (
        "[Plan]\nThreads: 1, 8  # few\nrepetitions = 1\nwarm-up = 2 min\n"
        "[workload:ro]\ncommand = sysbench oltp_read_only \\\n  --rate=50% '--x=a #b' run ; quick\n"
        '[variant "a"]\nlabels = disk = nvme, note="two words"\noptions = --mysql-password=${PW}\n'
    )

    step = schedule(plan_of(text.replace("\n", "\r\n"), encoding))[-1]

    assert step.workload.warmup.seconds == 120
    assert step.job("e").labels == {"workload": "ro", "disk": "nvme", "note": "two words"}
    assert step.job("e").command.argv == (
        "sysbench", "oltp_read_only", "--rate=50%", "--x=a #b", "--mysql-password=a b#%",
        "--threads=8", "run",
    )  # fmt: skip
    assert step.script("x {options} ${HOME}", "e") == "x '--mysql-password=a b#%' ${HOME}"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("threads = 1\n", "line 1: start the file with a section"),
        ("[plan]\n", "has no workload"),
        (f"{WORKLOAD}treads = 1\n", r"line 3 \(treads\).*Did you mean 'threads'"),
        (f"{WORKLOAD}\nthreads = 1,x\n", r"line 4 \(threads\): 'x' is not"),
        (f"{WORKLOAD}setup = a\nsetup = b\n", "line 4: 'setup' is set twice"),
        (f"{WORKLOAD}oops\n", "line 3: write KEY = VALUE"),
        (f"{WORKLOAD}[varient a]\n", "line 3: a section is"),
        (f"{WORKLOAD}warmup = soon\n", "30s, 5m or '1 run'"),
        (f"{WORKLOAD}options = --p=${{NOT_SET_ANYWHERE}}\n", "variable NOT_SET_ANYWHERE"),
        (f"{WORKLOAD}[variant a]\nexpect = malloc=jemalloc\n", "not in a host's snapshot"),
        (f"{WORKLOAD}[plan]\nbaseline = of\n[variant off]\n", "Did you mean 'off'"),
        (f"{WORKLOAD}[plan]\nrounds = 4\n", "need repeat = 4"),
        ("[workload w]\ncommand = mysql < q.sql\n", "sh -c"),
        ("[workload w]\ncommand = ./x\nwarmup = 5s\n", "warmup = 1 run"),
        ("[workload w]\ncommand = x 'y\n", "Check the quotes"),
    ],
)
def test_a_mistake_is_named_with_its_line(plan_of, text, complaint):
    with pytest.raises(AgentError, match=complaint):
        plan_of(text)


@pytest.mark.parametrize("path", sorted(ROOT.glob("agents/examples/*.ini")), ids=lambda p: p.name)
def test_every_example_has_a_dry_run_that_shows_no_password(agent, quick_sysbench, path):
    done = agent("plan", path, "--dry-run", DB_PASSWORD="swordfish-9")

    assert done.stdout.endswith("runs to make. Nothing was run.\n")
    assert "swordfish" not in done.stdout
    assert not agent.spool.exists()
