"""Runs a plan's remaining steps."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Sequence

from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.delivery import Uploader
from benchdash_agent.execution import Interrupted, execute
from benchdash_agent.hosts import Hosts
from benchdash_agent.messages import AgentError, Notice, duration, say, warn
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
        self._steps = steps
        self._hosts = hosts
        self._uploader = uploader
        self._progress = progress
        self._state = state
        self._setups = Setups(steps, progress, state)
        self._reboots = Reboots(hosts, self._setups, progress, state)
        self._checker = ExpectationChecker(uploader.server)
        self._recorder = Recorder(uploader.server.config, uploader.spool, hosts)
        self._unchecked: tuple[Notice, ...] = ()

    def abandon(self) -> None:
        """Tear down all that an earlier start of the plan left set up."""
        self._setups.tear_down_for(None)

    def run(self, remaining: Sequence[Step], reporter: Reporter) -> None:
        outcomes = self._progress.outcomes(self._state)
        # A failed run that is to be made again is not done.
        to_make = {step.key for step in remaining}
        failed = sum(bool(outcomes.get(s.key)) for s in self._steps if s.key not in to_make)
        done = len(self._steps) - len(remaining)
        self._setups.tear_down_for(remaining[0] if remaining else None)
        self._setups.pause()
        failures = 0
        try:
            for index, step in enumerate(remaining):
                began = time.monotonic()
                left_s = self._seconds_left(remaining[index:])
                reporter.update(
                    state="running",
                    current=str(step),
                    done=done,
                    failed=failed,
                    total=len(self._steps),
                    seconds_left=left_s,
                    **self._recorder.observed,
                )
                self._prepare(step, reporter)
                time_left = "" if left_s is None else f"; about {duration(left_s)} left"
                say(f"run {done + 1} of {len(self._steps)}: {step}{time_left}")
                failures = failures + 1 if self._measure(step) else 0
                done, failed = done + 1, failed + bool(failures)
                self._uploader.send_unless_backing_off()
                self._record_duration(step, time.monotonic() - began)
                if failures == _MOST_FAILURES_IN_A_ROW and remaining[index + 1 :]:
                    raise AgentError(
                        f"{failures} runs in a row failed, so the plan stops. Put the cause "
                        "right and start it again with --retry-failed."
                    )
        except (AgentError, Interrupted):
            self._setups.pause()
            raise
        finally:
            reporter.note(
                done=done, failed=failed, total=len(self._steps), **self._recorder.observed
            )
        self._setups.tear_down_for(None)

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

    def _seconds_left(self, steps: Sequence[Step]) -> float | None:
        pace = {name: total / count for name, (total, count) in self._state.pace.items()}
        if not pace:
            return None
        typical = sum(pace.values()) / len(pace)
        return sum(pace.get(step.workload.name, typical) for step in steps)
