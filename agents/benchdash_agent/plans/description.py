"""What the server is told of a plan: its commands without passwords, and how to compare."""

from __future__ import annotations

import re
import shlex
import time
from calendar import timegm
from typing import Any, Sequence

from benchdash_agent.config import Config
from benchdash_agent.hosts import Hosts
from benchdash_agent.plans.model import Plan
from benchdash_agent.plans.progress import PlanState
from benchdash_agent.plans.schedule import LEVELS, Step
from benchdash_agent.reporting import Reporter, likely_host, redactor_for
from benchdash_agent.values import timestamp


def question_of(plan: Plan) -> dict[str, Any]:
    """The comparison of its variants, without a filter. Empty if it has only one."""
    if not plan.by:
        return {}
    baseline = {key: plan.baseline.dimensions[key] for key in plan.by}
    return {"by": list(plan.by), "baseline": baseline, "test": "auto"}


def filter_of(experiment: str) -> str:
    is_special = re.search(r"[,*]", experiment)
    return f'experiment="{experiment}"' if is_special else f"experiment={experiment}"


def reporter_for(steps: Sequence[Step], state: PlanState, config: Config, hosts: Hosts) -> Reporter:
    plan, job = steps[0].plan, steps[0].job(state.experiment)
    return Reporter(
        config,
        redactor_for(job, config, hosts),
        _parts(steps, state.experiment, config, hosts),
        question_of(plan),
        id=state.id,
        name=state.experiment,
        started_at=timestamp(timegm(time.strptime(state.id[:15], "%Y%m%d-%H%M%S"))),
        reboot_timeout_s=plan.reboot_timeout_s,
        host=likely_host(job, plan.location),
    )


def _parts(
    steps: Sequence[Step], experiment: str, config: Config, hosts: Hosts
) -> list[tuple[str, str]]:
    plan = steps[0].plan
    parts = [("File", plan.file.name)]
    for one in plan.workloads:
        threads = ", ".join(str(count) for count in one.threads if count)
        repeat = f"until decided, at most {one.max_repeat} times" if one.max_repeat else one.repeat
        sweep = f"threads {threads}; " * bool(threads) + f"repeat {repeat}"
        parts.append((f"Workload {one.name}", sweep))
    scripts: dict[tuple[str, str], None] = {}
    # The first step of each pairing stands for the others.
    firsts: dict[str, Step] = {}
    for step in steps:
        firsts.setdefault(step.pairing, step)
    for step in firsts.values():
        job, workload, variant = step.job(experiment), step.workload.name, step.variant.name
        redactor = redactor_for(job, config, hosts)
        parts.append((f"{workload}, {variant}", shlex.join(redactor.command(job.command.argv))))
        owners = {"plan": "the plan", "variant": variant, "workload": workload}
        for level in LEVELS:
            hooks, owner = step.hooks(level), owners.get(level, f"each repetition of {workload}")
            for kind, script in (("Set-up", hooks.setup), ("Tear-down", hooks.teardown)):
                if script:
                    text = redactor.text(step.script(script, experiment).strip())
                    scripts[f"{kind} of {owner}", text] = None
    return [*parts, *scripts]
