"""Prepares the database's machine for a step: set-up and tear-down scripts, and reboots.

Progress is saved before and after each of them, so a plan can resume after a stop at any point.
"""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Callable, Sequence

from benchdash_agent.capture.machines import MachineError
from benchdash_agent.execution import Interrupted, execute
from benchdash_agent.hosts import Hosts
from benchdash_agent.messages import AgentError, duration, say, warn
from benchdash_agent.plans.model import MANUAL_REBOOT
from benchdash_agent.plans.progress import PlanState, Progress
from benchdash_agent.plans.schedule import LEVELS, Step


class Setups:
    """Runs the set-up and tear-down scripts of each level."""

    def __init__(self, steps: Sequence[Step], progress: Progress, state: PlanState) -> None:
        self._steps = {step.key: step for step in steps}
        self._progress = progress
        self._state = state

    def add(self, steps: Sequence[Step]) -> None:
        self._steps.update((step.key, step) for step in steps)

    def is_set_up_for(self, step: Step, level: str) -> bool:
        opened = self._state.open.get(level)
        return bool(opened and opened["ready"] and opened["scope"] == step.scope(level))

    def _step_of(self, level: str) -> Step | None:
        """The step that a level is set up for, unless the plan's file no longer has it."""
        return self._steps.get(self._state.open.get(level, {}).get("step", ""))

    def tear_down_for(self, step: Step | None) -> None:
        """Tear down whatever `step` does not share, and whatever was left half set up."""
        self.tear_down(
            [level for level in LEVELS if not (step and self.is_set_up_for(step, level))]
        )

    def pause(self) -> None:
        """Tear down what is made afresh when a plan resumes. Loaded tables are kept."""
        levels = [level for level, opened in self._state.open.items() if not opened["ready"]]
        step = self._step_of("variant")
        # A variant that is set up for a reboot stays so: the reboot may be why the plan stopped.
        if not (step and step.variant.reboot):
            levels.append("variant")
        self.tear_down([*levels, "repetition"])

    def set_up(self, step: Step, level: str) -> None:
        if self.is_set_up_for(step, level):
            return
        opened = {"scope": step.scope(level), "step": step.key, "ready": False}
        self._state.open[level] = opened
        if setup := step.hooks(level).setup:
            self._progress.save(self._state)
            if status := self.run(step, setup, f"{level} setup"):
                raise AgentError(
                    f"The {level} setup for {step.pairing} failed with exit status {status}. "
                    "Put it right and start the plan again: it goes on from here."
                )
        opened["ready"] = True
        self._progress.save(self._state)

    def record_step(self, step: Step) -> None:
        """A tear-down is given the options of the last step that ran, whose variant is in place."""
        for opened in self._state.open.values():
            opened["step"] = step.key
        self._progress.save(self._state)

    def tear_down(self, levels: Sequence[str]) -> None:
        for level in reversed(LEVELS):
            if level not in levels or level not in self._state.open:
                continue
            opened = self._state.open[level]
            step = self._step_of(level)
            if step and (teardown := step.hooks(level).teardown):
                opened["ready"] = False
                self._progress.save(self._state)
                if status := self.run(step, teardown, f"{level} teardown"):
                    warn(f"The {level} teardown failed with exit status {status}.")
            del self._state.open[level]
            self._progress.save(self._state)

    def run(self, step: Step, script: str, title: str) -> int:
        """The exit status of a script, which ends at the first line that fails."""
        say(f"{title} ({step.workload.name}, {step.variant.name})")
        job = step.job(self._state.experiment)
        argv = ["/bin/sh", "-ec", step.script(script, self._state.experiment)]
        ended = execute(argv, job.environment(), job.directory, None)
        if ended.interruption:
            raise Interrupted(ended.interruption)
        return ended.exit_status


#: ssh's own exit status when the far side goes away, as it does on a reboot.
_CONNECTION_LOST = 255
_LONGEST_POLL_S = 5


class AwaitingReboot(Exception):
    """The plan goes on when this machine has started again."""


class Reboots:
    """Gives each visit to a variant a new boot of the database's machine."""

    def __init__(self, hosts: Hosts, setups: Setups, progress: Progress, state: PlanState) -> None:
        self._hosts = hosts
        self._machine = hosts.remote or hosts.local
        self._setups = setups
        self._progress = progress
        self._state = state

    def ensure_boot(
        self,
        step: Step,
        meets_expectations: Callable[[], bool],
        before_reboot: Callable[[], object],
    ) -> None:
        """Return once the machine is in a boot that was made for this step's visit."""
        record = self._state.reboot
        if record.get("visit") == step.visit and not record["boot"]:
            self._await_new_boot(step, before_reboot)
        elif record.get("visit") != step.visit:
            self._begin_visit(step, meets_expectations, before_reboot)
        elif record.get("wrong") or record["boot"] != self._boot():
            # A boot that the plan did not ask for, as after a power cut, may have any kernel.
            if meets_expectations():
                self._accept_boot(step, self._boot())
            else:
                self._begin_visit(step, meets_expectations, before_reboot)

    def mark_boot_wrong(self) -> None:
        """The boot turned out wrong. The next start tries again, unless it finds it put right."""
        self._state.reboot["wrong"] = True
        self._progress.save(self._state)

    def _begin_visit(
        self,
        step: Step,
        meets_expectations: Callable[[], bool],
        before_reboot: Callable[[], object],
    ) -> None:
        variant, boot = step.variant, self._boot()
        is_first = not self._state.reboot
        needs_nothing = not variant.reboot or (not variant.hooks.setup and meets_expectations())
        if is_first and needs_nothing:
            self._record(step, left_boot="", boot=boot)
            return
        if variant.reboot:
            self._setups.tear_down(["repetition", "variant"])
            self._setups.set_up(step, "variant")
        self._record(step, left_boot=boot, boot="")
        self._await_new_boot(step, before_reboot)

    def _await_new_boot(self, step: Step, before_reboot: Callable[[], object]) -> None:
        left_boot, asked = self._state.reboot["left_boot"], False
        deadline, pause = time.monotonic() + step.plan.reboot_timeout_s, 0.25
        while (boot := self._boot_if_up()) in ("", left_boot):
            if boot and not asked:
                before_reboot()
                self._ask(step)
                asked = True
                continue
            if not self._hosts.remote:
                raise AwaitingReboot
            if time.monotonic() > deadline:
                raise AgentError(
                    f"{self._machine.name} did not start again within "
                    f"{duration(step.plan.reboot_timeout_s)}. When it is up, start the plan again."
                )
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_POLL_S)
        self._accept_boot(step, boot)

    def _accept_boot(self, step: Step, boot: str) -> None:
        script = step.variant.after_reboot
        if script and (status := self._setups.run(step, script, "after_reboot")):
            raise AgentError(
                f"after_reboot failed with exit status {status}. Put it right and start the plan "
                "again: it goes on from here."
            )
        self._record(step, left_boot="", boot=boot)

    def _ask(self, step: Step) -> None:
        # Coming back to a variant that needs no reboot of its own still takes one.
        script = step.variant.reboot or next(v.reboot for v in step.plan.variants if v.reboot)
        expectations = " ".join(map(str, step.variant.expectations))
        suffix = f" with {expectations}" if expectations else ""
        say(f"Variant '{step.variant.name}' needs a new boot{suffix}.")
        if script == MANUAL_REBOOT:
            say(f"Reboot {self._machine.name} now.")
        elif (status := self._setups.run(step, script, "reboot")) not in (0, _CONNECTION_LOST):
            raise AgentError(
                f"The reboot command failed with exit status {status}. Put it right, or reboot "
                f"{self._machine.name} yourself, and start the plan again."
            )
        if self._hosts.remote:
            say(f"Waiting for {self._machine.name} to start again.")

    def _boot(self) -> str:
        if boot := self._machine.boot_id():
            return boot
        raise AgentError(
            f"Cannot read the boot id of {self._machine.name}, so a reboot would go unnoticed. "
            "Plans with reboots need Linux with /proc mounted."
        )

    def _boot_if_up(self) -> str:
        with suppress(MachineError):
            return self._boot()
        return ""

    def _record(self, step: Step, left_boot: str, boot: str) -> None:
        self._state.reboot = {"visit": step.visit, "left_boot": left_boot, "boot": boot}
        self._progress.save(self._state)
