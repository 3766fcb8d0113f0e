"""Reads and checks a plan's INI file, so that mistakes are reported, by line, before any run."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from benchdash_agent import values
from benchdash_agent.benchmark import Command
from benchdash_agent.hosts import DatabaseLocation
from benchdash_agent.messages import AgentError, did_you_mean
from benchdash_agent.plans.ini import IniSection, read_sections
from benchdash_agent.plans.model import (
    FIRST_LOOK,
    MANUAL_REBOOT,
    Expectation,
    Hooks,
    Plan,
    Variant,
    Warmup,
    Workload,
)

_EVERYWHERE = ("labels", "options", "setup", "teardown")
#: Set in [plan], these are the default for every workload.
_OF_A_WORKLOAD = (
    "threads",
    "repeat",
    "max_repeat",
    "warmup",
    "time",
    "profile",
    "repetition_setup",
    "repetition_teardown",
)
_OF_THE_LOCATION = ("db_host", "ssh", "snapshot", "local", "db")
_KEYS = {
    "plan": (
        *_EVERYWHERE, *_OF_A_WORKLOAD, *_OF_THE_LOCATION,
        "name", "baseline", "rounds", "after_reboot", "reboot_timeout", "time_limit",
    ),
    "workload": (*_EVERYWHERE, *_OF_A_WORKLOAD, "command"),
    "variant": (*_EVERYWHERE, "env", "expect", "reboot", "after_reboot"),
}  # fmt: skip
_DEFAULT_REPEAT = 3
_DEFAULT_MAX_REPEAT = 16
_DEFAULT_ROUNDS = 3


def read_plan(path: Path) -> Plan:
    sections = _checked(read_sections(path))
    top = next((s for s in sections if s.kind == "plan"), IniSection(path, [], "plan", {}))
    workloads = tuple(_workload(s, top) for s in sections if s.kind == "workload")
    if not workloads:
        raise AgentError(f"{path} has no workload. Add a section [workload NAME] with a command.")
    variant_sections = [s for s in sections if s.kind == "variant"]
    variants = [_variant(s, top) for s in variant_sections or [IniSection(path, [], "variant", {})]]
    by = _distinguishing(variants)
    if len(variants) > 1 and not by:
        by = ("variant",)
        variants = [replace(v, labels={**v.labels, "variant": v.name}) for v in variants]

    named = {variant.name: variant for variant in variants}
    baseline = top.text("baseline") or variants[0].name
    if baseline not in named:
        hint = did_you_mean(baseline, named)
        raise AgentError(f"{top.place('baseline')}: no variant is named '{baseline}'. {hint}")
    most_repeats = max(workload.repeat for workload in workloads)
    plan = Plan(
        file=path.absolute(),
        name=top.text("name") or top.name or path.stem,
        options=top.words("options"),
        labels=_labels(top),
        location=_location(top, path.absolute().parent),
        hooks=_hooks(top),
        workloads=workloads,
        variants=tuple(variants),
        by=by,
        baseline=named[baseline],
        rounds=top.count("rounds", min(_DEFAULT_ROUNDS, most_repeats)),
        reboot_timeout_s=top.seconds("reboot_timeout", 1800),
        time_limit_s=top.seconds("time_limit", 0, "90m or 8h"),
    )
    _check_until_decided(plan, top)
    if plan.rounds > most_repeats:
        raise AgentError(
            f"{top.place('rounds')}: the repetitions are shared among the rounds, so "
            f"{plan.rounds} rounds need repeat = {plan.rounds} or more."
        )
    return plan


def _check_until_decided(plan: Plan, top: IniSection) -> None:
    for key in ("max_repeat", "time_limit"):
        if top.has(key) and not plan.is_sequential:
            raise AgentError(f"{top.place(key)}: this needs 'repeat = until-decided'.")
    if plan.is_sequential and not plan.by:
        raise AgentError(
            f"{top.place('repeat')}: until-decided compares variants. Add two sections "
            "[variant NAME], or give a number."
        )
    if plan.is_sequential and plan.rounds != FIRST_LOOK:
        raise AgentError(
            f"{top.place('rounds')}: with until-decided every repetition is a round. "
            "Remove this line, and set max_repeat."
        )


def _repeats(section: IniSection, of_repeat: IniSection, of_most: IniSection) -> tuple[int, int]:
    """A workload's `repeat` and `max_repeat`."""
    written = of_repeat.text("repeat")
    if not re.fullmatch(r"until[-_ ]decided", written.lower()):
        if section.has("max_repeat"):
            raise AgentError(f"{section.place('max_repeat')}: this needs 'repeat = until-decided'.")
        if written[:1].isalpha():
            raise AgentError(f"{of_repeat.place('repeat')}: write a whole number or until-decided.")
        return of_repeat.count("repeat", _DEFAULT_REPEAT), 0
    return FIRST_LOOK, of_most.count("max_repeat", _DEFAULT_MAX_REPEAT, least=FIRST_LOOK)


def _checked(sections: list[IniSection]) -> list[IniSection]:
    seen = set()
    for section in sections:
        if section.kind not in _KEYS:
            raise AgentError(
                f"{section.place()}: a section is [plan], [workload NAME] or [variant NAME]."
            )
        if section.kind != "plan" and not section.name:
            raise AgentError(f"{section.place()}: give it a name, as in [{section.kind} NAME].")
        identity = (section.kind, "" if section.kind == "plan" else section.name)
        if identity in seen:
            raise AgentError(f"{section.place()}: this section appears twice. Rename or join them.")
        seen.add(identity)
        section.allow(_KEYS[section.kind])
    return sections


def _workload(section: IniSection, top: IniSection) -> Workload:
    def source(key: str) -> IniSection:
        return section if section.has(key) else top

    argv = section.words("command")
    if not argv:
        raise AgentError(f"{section.place()}: add a line 'command = ...'.")
    if operator := next((word for word in argv if word in ("|", "<", ">", ">>", "&&", "2>&1")), ""):
        raise AgentError(
            f"{section.place('command')}: no shell reads this command, so '{operator}' would be "
            "an argument. Write it as: sh -c '...'"
        )
    threads: tuple[int | None, ...] = (None,)
    if source("threads").text("threads"):
        threads = values.thread_counts(
            source("threads").text("threads"), source("threads").place("threads")
        )
    elif Command(argv).mentions("threads"):
        raise AgentError(f"{section.place('command')}: {{threads}} needs a line 'threads = 1,8'.")
    repeat, max_repeat = _repeats(section, source("repeat"), source("max_repeat"))
    return Workload(
        name=section.name,
        command=argv,
        options=section.words("options"),
        labels={"workload": section.name, **_labels(section)},
        threads=threads,
        repeat=repeat,
        max_repeat=max_repeat,
        warmup=_warmup(source("warmup"), Command(argv)),
        timed=source("time").flag("time"),
        profile=source("profile").flag("profile"),
        hooks=_hooks(section),
        repetition_hooks=Hooks(
            source("repetition_setup").script("repetition_setup"),
            source("repetition_teardown").script("repetition_teardown"),
        ),
    )


def _warmup(section: IniSection, command: Command) -> Warmup:
    if runs := re.fullmatch(r"([0-9]{1,4}) *runs?", section.text("warmup")):
        return Warmup(runs=int(runs[1]))
    seconds = section.seconds("warmup", 0, "30s, 5m or '1 run'")
    if seconds and not command.is_timed_by_option:
        raise AgentError(
            f"{section.place('warmup')}: only sysbench and pgbench can be run for a set time. "
            f"For {command.argv[0]}, write 'warmup = 1 run' or 'warmup = 0'."
        )
    return Warmup(seconds=seconds)


def _variant(section: IniSection, top: IniSection) -> Variant:
    variables = {}
    for word in section.words("env"):
        if not re.match(r"\w+=", word):
            raise AgentError(f"{section.place('env')}: write each variable as NAME=VALUE.")
        name, _, value = word.partition("=")
        variables[name] = value
    answer = section.script("reboot").partition("#")[0].strip().lower()
    words = {"yes": MANUAL_REBOOT, "true": MANUAL_REBOOT, "on": MANUAL_REBOOT, "1": MANUAL_REBOOT}
    words.update({"manual": MANUAL_REBOOT, "no": "", "false": "", "off": "", "0": ""})
    reboot = words.get(answer, section.script("reboot"))
    if reboot and top.text("snapshot"):
        raise AgentError(
            f"{section.place('reboot')}: a snapshot taken by hand describes only one boot. "
            "Use db_host in place of snapshot."
        )
    return Variant(
        name=section.name or "default",
        options=section.words("options"),
        labels=_labels(section),
        variables=variables,
        expectations=tuple(
            Expectation.parse(t, section.place("expect")) for t in section.pairs("expect")
        ),
        hooks=_hooks(section),
        reboot=reboot,
        after_reboot=(section if section.has("after_reboot") else top).script("after_reboot"),
    )


def _distinguishing(variants: Sequence[Variant]) -> tuple[str, ...]:
    """The keys that every variant has and that differ, if together they tell all apart."""
    dimensions = [variant.dimensions for variant in variants]
    shared = [key for key in dimensions[0] if all(key in others for others in dimensions)]
    keys = tuple(key for key in shared if len({each[key] for each in dimensions}) > 1)
    distinct = {tuple(each[key] for key in keys) for each in dimensions}
    return keys if len(distinct) == len(variants) else ()


def _labels(section: IniSection) -> dict[str, str]:
    labels = section.labels()
    for key in labels.keys() & {"experiment", "batch", "repetition"}:
        raise AgentError(f"{section.place('labels')}: a plan sets '{key}' by itself. Remove it.")
    return labels


def _hooks(section: IniSection) -> Hooks:
    return Hooks(section.script("setup"), section.script("teardown"))


def _location(top: IniSection, directory: Path) -> DatabaseLocation:
    snapshot = top.text("snapshot")
    return DatabaseLocation(
        db_host=top.text("db_host"),
        ssh=top.text("ssh"),
        snapshot=directory / os.path.expanduser(snapshot) if snapshot else None,
        local=top.flag("local"),
        db=top.text("db"),
    )
