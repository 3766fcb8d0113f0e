"""The order of a plan's runs, what each executes, and the listing for `plan --dry-run`."""

from __future__ import annotations

import hashlib
import json
import shlex
from dataclasses import dataclass
from typing import Any, Iterator, Sequence

from benchdash_agent.benchmark import Command, fill
from benchdash_agent.execution import Job
from benchdash_agent.messages import counted
from benchdash_agent.passwords import remove_from_command
from benchdash_agent.plans.model import Hooks, Plan, Variant, Workload

#: Set-ups are made in this order. A workload's may need the database that a variant's starts.
LEVELS = ("plan", "variant", "workload", "repetition")


@dataclass(frozen=True)
class Step:
    """One run of a plan."""

    plan: Plan
    workload: Workload
    variant: Variant
    repetition: int
    threads: int | None
    #: From 1 in a plan with reboots; otherwise 0.
    round: int = 0

    @property
    def key(self) -> str:
        return _digest(self.workload.name, self.variant.name, self.repetition, self.threads)

    @property
    def visit(self) -> str:
        """Names the steps that share one boot with this one, or '' if the plan has no reboots."""
        if not self.round:
            return ""
        return f"{self.round}/{self.variant.name if self.variant.reboot else ''}"

    @property
    def pairing(self) -> str:
        return f"workload '{self.workload.name}' with variant '{self.variant.name}'"

    def __str__(self) -> str:
        threads = f", threads {self.threads}" if self.threads else ""
        variant = f", {self.variant.name}" if len(self.plan.variants) > 1 else ""
        return f"{self.workload.name}{variant}{threads}, repetition {self.repetition}"

    def scope(self, level: str) -> str:
        """Steps with the same scope share that level's set-up."""
        names = {
            "plan": (),
            "variant": (self.visit, self.variant.name),
            "workload": (self.visit, self.workload.name),
            "repetition": (self.workload.name, self.variant.name, self.repetition),
        }
        return _digest(*names[level])

    def hooks(self, level: str) -> Hooks:
        return {
            "plan": self.plan.hooks,
            "variant": self.variant.hooks,
            "workload": self.workload.hooks,
            "repetition": self.workload.repetition_hooks,
        }[level]

    def definition(self) -> str:
        """A digest of what is measured, the same for every step of one pairing."""
        job = Step(self.plan, self.workload, self.variant, 1, None).job("")
        variables = [f"{name}={value}" for name, value in self.variant.variables.items()]
        words = remove_from_command([*job.command.argv, *variables])
        return _digest(words, sorted(job.labels.items()), job.timed)

    def job(self, experiment: str) -> Job:
        argv = self.workload.command
        command = Command(argv).with_arguments(self._options)
        if Command(argv).mentions("options"):
            # Inside a longer word, such as the script of `sh -c`, the options are quoted.
            text = shlex.join(self._options)
            groups = (
                self._options if w == "{options}" else [fill(w, "options", text)] for w in argv
            )
            command = Command(tuple(word for group in groups for word in group))
        if self.threads:
            command = command.with_threads(self.threads)
        names = self._names(experiment)
        return Job(
            command=Command(tuple(_fill_all(word, names) for word in command.argv)),
            labels={**self.plan.labels, **self.workload.labels, **self.variant.labels},
            experiment=experiment,
            threads=self.threads,
            repetition=self.repetition,
            timed=self.workload.timed,
            directory=self.plan.file.parent,
            variables={
                **self.variant.variables,
                **{f"BENCHDASH_{name.upper()}": value for name, value in names.items()},
            },
        )

    def script(self, text: str, experiment: str) -> str:
        """A hook with its placeholders filled in, quoted for the shell."""
        names = {**self._names(experiment), "threads": str(self.threads or 1)}
        quoted = {name: shlex.quote(value) for name, value in names.items()}
        return _fill_all(fill(text, "options", shlex.join(self._options)), quoted)

    @property
    def _options(self) -> tuple[str, ...]:
        return (*self.plan.options, *self.workload.options, *self.variant.options)

    def _names(self, experiment: str) -> dict[str, str]:
        return {
            "experiment": experiment,
            "workload": self.workload.name,
            "variant": self.variant.name,
            "repetition": str(self.repetition),
        }


def schedule(plan: Plan) -> list[Step]:
    if not plan.reboots:
        return list(_steps_in_one_boot(plan, plan.variants, 0))
    # The variants that ask for no reboot share one visit in each round.
    resident = [variant for variant in plan.variants if not variant.reboot]
    groups = [resident] * bool(resident) + [[v] for v in plan.variants if v.reboot]
    return [
        step
        for round in range(1, plan.rounds + 1)
        for group in _balanced(groups, round - 1)
        for step in _steps_in_one_boot(plan, group, round)
    ]


def _steps_in_one_boot(plan: Plan, variants: Sequence[Variant], round: int) -> Iterator[Step]:
    for workload in plan.workloads:
        for index in range(workload.repeat):
            if not round or index * plan.rounds // workload.repeat + 1 == round:
                for variant in _balanced(variants, index):
                    for threads in workload.threads:
                        yield Step(plan, workload, variant, index + 1, threads, round)


def _balanced(items: Sequence[Any], index: int) -> list[Any]:
    """Every second pass reverses the one before (AB BA), which cancels steady drift.

    With more than two, each pair of passes also rotates by one, so none is always in the middle.
    """
    shift = index // 2 % len(items)
    order = [*items[shift:], *items[:shift]]
    return order[::-1] if index % 2 else order


def _fill_all(text: str, names: dict[str, str]) -> str:
    for name, value in names.items():
        text = fill(text, name, value)
    return text


def _digest(*things: object) -> str:
    return hashlib.sha256(json.dumps(things).encode()).hexdigest()[:16]


def print_listing(steps: Sequence[Step], experiment: str) -> None:
    previous: Step | None = None
    for number, step in enumerate([*steps, None], 1):
        changed = [
            level
            for level in LEVELS
            if not (step and previous) or step.scope(level) != previous.scope(level)
        ]
        if previous:
            for level in reversed(changed):
                _print_script(
                    previous, f"{level} teardown", previous.hooks(level).teardown, experiment
                )
        if step is None:
            break
        for level in changed:
            _print_script(step, f"{level} setup", step.hooks(level).setup, experiment)
            is_new_visit = step.visit != (previous.visit if previous else "")
            if level == "variant" and is_new_visit and (previous or step.variant.reboot):
                print(f"      new boot for {step.variant.name}, round {step.round}")
            if level == "variant" and step.variant.expectations:
                print(f"      expect {' '.join(map(str, step.variant.expectations))}")
        warmup = step.workload.warmup
        if "repetition" in changed and (warmup.seconds or warmup.runs):
            length = f"{warmup.seconds} s" if warmup.seconds else counted(warmup.runs, "run")
            print(f"      warm-up: {length}")
        job = step.job(experiment)
        print(f"{number:4}. {step}: {shlex.join(job.redactor().command(job.command.argv))}")
        previous = step
    print(f"{counted(len(steps), 'run')} to make. Nothing was run.")


def _print_script(step: Step, title: str, script: str, experiment: str) -> None:
    redactor = step.job(experiment).redactor()
    for line in step.script(script, experiment).splitlines():
        print(f"      {title}: {redactor.text(line)}")
