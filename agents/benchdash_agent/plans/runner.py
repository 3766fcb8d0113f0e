"""Runs a plan's remaining steps."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import replace
from typing import Any, Sequence

from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.delivery import Uploader
from benchdash_agent.execution import Interrupted, execute
from benchdash_agent.hosts import Hosts
from benchdash_agent.messages import AgentError, Notice, duration, say, warn
from benchdash_agent.plans.looks import Looks
from benchdash_agent.plans.model import ExpectationChecker, UnmetExpectation
from benchdash_agent.plans.progress import PlanState, Progress
from benchdash_agent.plans.schedule import Step
from benchdash_agent.plans.setups import Reboots, Setups
from benchdash_agent.recording import Recorder
from benchdash_agent.reporting import Reporter

#: So many failures in a row mean that the database is down, not that one workload fails.
_MOST_FAILURES_IN_A_ROW = 3


class Runner:
    def __init__(
        self,
        steps: Sequence[Step],
        hosts: Hosts,
        uploader: Uploader,
        progress: Progress,
        state: PlanState,
    ) -> None:
        self._hosts = hosts
        self._uploader = uploader
        self._progress = progress
        self._state = state
        self._setups = Setups(steps, progress, state)
        self._reboots = Reboots(hosts, self._setups, progress, state)
        self._checker = ExpectationChecker(uploader.server)
        self._recorder = Recorder(uploader.server.config, uploader.spool, hosts)
        self._unchecked: tuple[Notice, ...] = ()
        self._done = self._failed = self._failures_in_a_row = 0

    def abandon(self) -> None:
        """Tear down all that an earlier start of the plan left set up."""
        self._setups.tear_down_for(None)

    def run(self, remaining: Sequence[Step], looks: Looks, reporter: Reporter) -> None:
        """Makes the remaining steps, and then those that each look adds."""
        outcomes, steps = self._progress.outcomes(self._state), looks.stages.steps
        # A failed run that is to be made again is not done.
        to_make = {step.key for step in remaining}
        self._failed = sum(bool(outcomes.get(s.key)) for s in steps if s.key not in to_make)
        self._done = len(steps) - len(remaining)
        try:
            remaining = remaining or looks.next_steps(has_just_run=False)
            self._setups.tear_down_for(remaining[0] if remaining else None)
            self._setups.pause()
            while remaining:
                self._setups.add(remaining)
                for index in range(len(remaining)):
                    self._run_first(remaining[index:], looks, reporter)
                remaining = looks.next_steps(has_just_run=True)
        except (AgentError, Interrupted):
            self._setups.pause()
            raise
        finally:
            reporter.note(**self._counts())
        self._setups.tear_down_for(None)

    def _counts(self) -> dict[str, Any]:
        counts = {"done": self._done, "failed": self._failed, "total": self._state.total}
        return {**counts, **self._recorder.observed}

    def _run_first(self, steps: Sequence[Step], looks: Looks, reporter: Reporter) -> None:
        step, began, possible = steps[0], time.monotonic(), looks.possible_runs()
        left_s = self._seconds_for(Counter(one.workload.name for one in steps))
        if left_s is not None:
            left_s = max(
                left_s, min(left_s + (self._seconds_for(possible) or 0), looks.seconds_allowed)
            )
        reporter.update(state="running", current=str(step), seconds_left=left_s, **self._counts())
        self._prepare(step, reporter)
        at_most = "at most " * bool(possible)
        time_left = "" if left_s is None else f"; {at_most or 'about '}{duration(left_s)} left"
        say(f"run {self._done + 1} of {at_most}{self._state.total}: {step}{time_left}")
        has_failed = bool(self._measure(step))
        self._failures_in_a_row = self._failures_in_a_row + 1 if has_failed else 0
        self._done, self._failed = self._done + 1, self._failed + has_failed
        self._uploader.send_unless_backing_off()
        self._record_duration(step, time.monotonic() - began)
        if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW and (steps[1:] or possible):
            raise AgentError(
                f"{self._failures_in_a_row} runs in a row failed, so the plan stops. Put the cause "
                "right and start it again with --retry-failed."
            )

    def _prepare(self, step: Step, reporter: Reporter) -> None:
        def before_reboot() -> None:
            self._uploader.flush()
            reporter.announce("rebooting")

        setups = self._setups
        setups.tear_down_for(step)
        setups.set_up(step, "plan")
        if step.visit:
            self._reboots.ensure_boot(step, lambda: self._meets_expectations(step), before_reboot)
            reporter.update(state="running")
        is_new_repetition = not setups.is_set_up_for(step, "repetition")
        setups.set_up(step, "variant")
        if is_new_repetition:
            self._check(step)
        setups.set_up(step, "workload")
        setups.set_up(step, "repetition")
        setups.record_step(step)
        if is_new_repetition:
            self._warm_up(step)

    def _snapshot(self, step: Step) -> Snapshot | None:
        return self._hosts.snapshots(step.job(self._state.experiment).target()).snapshot

    def _meets_expectations(self, step: Step) -> bool:
        variant = step.variant
        try:
            unchecked = self._checker.check(
                variant.name, variant.expectations, self._snapshot(step)
            )
        except UnmetExpectation:
            return False
        return bool(variant.expectations) and not unchecked

    def _check(self, step: Step) -> None:
        variant = step.variant
        self._unchecked = ()
        if not variant.expectations:
            return
        try:
            notice = self._checker.check(variant.name, variant.expectations, self._snapshot(step))
        except UnmetExpectation:
            if step.visit:
                self._reboots.mark_boot_wrong()
            raise
        self._unchecked = (notice,) if notice else ()

    def _warm_up(self, step: Step) -> None:
        warmup, job = step.workload.warmup, step.job(self._state.experiment)
        command = job.command.with_duration(warmup.seconds) if warmup.seconds else job.command
        for _ in range(1 if warmup.seconds else warmup.runs):
            say(f"warming up ({step.workload.name}, {step.variant.name})")
            ended = execute(command.argv, job.environment(), job.directory, lambda _: None)
            if ended.interruption:
                raise Interrupted(ended.interruption)
            if ended.exit_status:
                warn(f"The warm-up failed with exit status {ended.exit_status}.")

    def _measure(self, step: Step) -> int:
        job = replace(
            step.job(self._state.experiment),
            receipt=f"{self._state.id}/{step.key}",
            notices=self._unchecked,
        )
        if status := self._recorder.record(job).exit_status:
            warn(f"The command failed with exit status {status}.")
        return status

    def _record_duration(self, step: Step, seconds: float) -> None:
        total, count = self._state.pace.get(step.workload.name, (0.0, 0))
        self._state.pace[step.workload.name] = [total + seconds, count + 1]
        self._progress.save(self._state)

    def _seconds_for(self, runs: Counter[str]) -> float | None:
        """`runs` counts by workload."""
        if not (pace := self._state.seconds_a_run()):
            return None
        typical = sum(pace.values()) / len(pace)
        return sum(count * pace.get(name, typical) for name, count in runs.items())
