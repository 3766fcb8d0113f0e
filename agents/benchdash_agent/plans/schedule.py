"""The order of a plan's runs, what each executes, and the listing for `plan --dry-run`."""

from __future__ import annotations

import hashlib
import json
import shlex
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Iterator, NamedTuple, Sequence, TypedDict

from benchdash_agent.benchmark import Command, fill
from benchdash_agent.execution import Job
from benchdash_agent.messages import counted
from benchdash_agent.passwords import remove_from_command
from benchdash_agent.plans.model import SEQUENTIAL_LABEL, Hooks, Plan, Variant, Workload

#: Set-ups are made in this order. A workload's may need the database that a variant's starts.
LEVELS = ("plan", "variant", "workload", "repetition")
#: The repetition of a run that is made for its profile.
PROFILED = 0


class Cell(NamedTuple):
    """What is repeated."""

    workload: Workload
    variant: Variant
    threads: int | None

    @property
    def key(self) -> str:
        return _cell_key(self.workload.name, self.variant.name, self.threads)

    def __str__(self) -> str:
        threads = f", threads {self.threads}" if self.threads else ""
        return f"{self.workload.name}, {self.variant.name}{threads}"


class Stage(TypedDict):
    """Further repetitions of some cells."""

    #: By workload, the first and the last.
    repetitions: dict[str, list[int]]
    #: The keys of the cells.
    cells: list[str]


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
    #: Whether results decide how often its cell is repeated.
    is_sequential: bool = False

    @property
    def cell(self) -> Cell:
        return Cell(self.workload, self.variant, self.threads)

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
        which = "profile" if self.repetition == PROFILED else f"repetition {self.repetition}"
        return f"{self.workload.name}{variant}{threads}, {which}"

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
        marked = {SEQUENTIAL_LABEL: "yes"} if self.is_sequential else {}
        return Job(
            command=Command(tuple(_fill_all(word, names) for word in command.argv)),
            labels={**self.plan.labels, **self.workload.labels, **self.variant.labels, **marked},
            experiment=experiment,
            threads=self.threads,
            repetition=self.repetition,
            timed=self.workload.timed,
            profiled=self.repetition == PROFILED,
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


def cells_of(plan: Plan) -> list[Cell]:
    return [Cell(w, v, t) for w in plan.workloads for v in plan.variants for t in w.threads]


def schedule(plan: Plan, added: Sequence[Stage] = ()) -> list[Step]:
    """The repetitions that every cell gets, and then those of the `added` stages."""
    first = {workload.name: range(workload.repeat) for workload in plan.workloads}
    steps = list(_steps(plan, first, range(1, plan.rounds + 1), plan.is_sequential))
    last_round = plan.rounds
    for stage in added:
        # The file's own `repeat` may have been raised since.
        indices = {
            name: range(max(start - 1, len(first.get(name, ()))), end)
            for name, (start, end) in stage["repetitions"].items()
        }
        count = max(map(len, indices.values()))
        rounds, keys = range(last_round + 1, last_round + count + 1), set(stage["cells"])
        steps += [step for step in _steps(plan, indices, rounds, True) if step.cell.key in keys]
        last_round += count
    return steps


def _steps(
    plan: Plan, indices: dict[str, range], rounds: range, is_sequential: bool
) -> Iterator[Step]:
    """`indices` has each workload's repetitions, from 0. With reboots, `rounds` share them."""
    # The variants that ask for no reboot share one visit in each round.
    resident = [variant for variant in plan.variants if not variant.reboot]
    groups = [resident] * bool(resident) + [[v] for v in plan.variants if v.reboot]
    rounds = rounds if plan.reboots else range(1)
    visits = [(round, group) for round in rounds for group in _balanced(groups, round - 1)]
    for round, variants in visits:
        for workload in plan.workloads:
            own = indices.get(workload.name, range(0))
            for position, index in enumerate(own):
                if rounds[position * len(rounds) // len(own)] == round:
                    for variant, repetition in _turns(workload, variants, index):
                        for threads in workload.threads:
                            yield Step(
                                plan, workload, variant, repetition, threads, round, is_sequential
                            )


def _turns(
    workload: Workload, variants: Sequence[Variant], index: int
) -> list[tuple[Variant, int]]:
    """Of one repetition. Those for profiles follow the last one that every cell gets."""
    turns = [(variant, index + 1) for variant in _balanced(variants, index)]
    if workload.profile and index + 1 == workload.repeat:
        turns += [(variant, PROFILED) for variant in _balanced(variants, index + 1)]
    return turns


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


@lru_cache(maxsize=None)
def _cell_key(workload: str, variant: str, threads: int | None) -> str:
    return _digest(workload, variant, threads)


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
    later = ", and then more in undecided cells" if steps and steps[0].plan.is_sequential else ""
    print(f"{counted(len(steps), 'run')} to make{later}. Nothing was run.")


def _print_script(step: Step, title: str, script: str, experiment: str) -> None:
    redactor = step.job(experiment).redactor()
    for line in step.script(script, experiment).splitlines():
        print(f"      {title}: {redactor.text(line)}")
