"""Asks the server which cells are decided, adds the runs that follow, and says how it ended."""

from __future__ import annotations

import time
from collections import Counter
from math import inf
from typing import Any
from urllib.parse import quote

from benchdash_agent.delivery import Uploader
from benchdash_agent.messages import counted, say, warn
from benchdash_agent.plans.description import filter_of, question_of
from benchdash_agent.plans.progress import PlanState, Progress
from benchdash_agent.plans.schedule import Step, cells_of
from benchdash_agent.plans.stages import Stages, is_decided, verdicts_in
from benchdash_agent.server import COMPARISON, Denied, Refused, ServerError
from benchdash_agent.values import has_shape

_LONGEST_WAIT_S = 120
_POLL_S = 0.5
_CELLS = {"cells": [{"row": dict, "column": dict, "variant": dict, "verdict": str}]}


class Looks:
    """An answer is saved with the stage that it leads to, so a resumed plan makes the same runs."""

    def __init__(
        self, stages: Stages, uploader: Uploader, progress: Progress, state: PlanState, more: int
    ) -> None:
        self.stages = stages
        self._plan = stages.plan
        self._uploader = uploader
        self._progress = progress
        self._state = state
        self._more = more

    @property
    def seconds_allowed(self) -> float:
        """What is left of `time_limit`."""
        spent = sum(total for total, _ in self._state.pace.values())
        return (self._plan.time_limit_s or inf) - spent

    def possible_runs(self) -> Counter[str]:
        return self.stages.possible_runs(self._state.verdicts)

    def next_steps(self, has_just_run: bool) -> list[Step]:
        """Call it when every step so far is made. With none to add, the plan is finished."""
        state, stages, more = self._state, self.stages, self._more
        self._more, steps = 0, []
        if self._plan.by and (more or self._plan.is_sequential or stages.added):
            failure = self._look(afresh=bool(more))
            steps = stages.add_until_next_look(
                state.verdicts, self.seconds_allowed, state.seconds_a_run()
            )
            if more and (steps or has_just_run):
                say("The plan had not finished, so --more adds nothing this time.")
            elif more:
                steps = stages.add_more(state.verdicts, more)
            if failure:
                going_on = " The plan goes on with every cell." * bool(steps and not state.verdicts)
                warn(f"Cannot tell which cells are decided. {failure}{going_on}")
            elif steps:
                decided = sum(map(is_decided, state.verdicts.values()))
                say(
                    f"Decided: {decided} of {counted(len(state.verdicts), 'cell')}. "
                    f"{counted(len(steps), 'run')} to make before the next look."
                )
        state.total = len(stages.steps)
        if steps:
            state.total, state.link = state.total + sum(self.possible_runs().values()), ""
        self._progress.save(state)
        return steps

    def say_outcome(self) -> None:
        verdicts, stages = self._state.verdicts, self.stages
        if not (verdicts or self._plan.is_sequential or stages.added):
            return
        made = stages.repetitions()
        judged = [cell for cell in cells_of(self._plan) if cell.key in verdicts]
        undecided = [cell for cell in judged if not is_decided(verdicts[cell.key])]
        decided = [cell for cell in judged if is_decided(verdicts[cell.key])]
        for title, cells in (("Decided", decided), ("Not decided", undecided)):
            if cells:
                lines = [
                    f"  {cell}: {verdicts[cell.key]} after {counted(made[cell.key], 'repetition')}"
                    for cell in cells
                ]
                heading = f"{title}, against {self._plan.baseline.name}: {len(cells)} of "
                say("\n".join([heading + counted(len(judged), "cell"), *lines]))
        if not judged:
            say("What is decided is not known here: see the comparison.")
        if self.possible_runs():
            say("Another repetition would not fit in time_limit.")
        if self._plan.is_sequential:
            saved = stages.saved_runs(verdicts)
            saving = (
                f" Stopping short of max_repeat in decided cells saved {counted(saved, 'run')}."
            )
            say(f"Made {counted(len(stages.steps), 'run')}.{saving if saved else ''}")
        if undecided:
            say("To repeat the undecided cells N times more, add --more N.")

    def _look(self, afresh: bool) -> str:
        """Brings the verdicts up to date, or forgets them and gives the reason."""
        state, outcomes = self._state, self._progress.outcomes(self._state)
        runs = [len(outcomes), sum(map(bool, outcomes.values()))]
        if state.looked_at != runs:
            state.verdicts, state.looked_at = {}, runs
        if afresh or not state.verdicts:
            try:
                state.verdicts = verdicts_in(self._compare(), self._plan)
            except ServerError as error:
                return _reason(error)
        return ""

    def _compare(self) -> dict[str, Any]:
        server = self._uploader.server
        if missing := server.config.missing():
            raise ServerError(missing)
        if not self._uploader.flush() and self._progress.has_queued(self._state):
            raise ServerError("The server does not have all the runs yet.")
        spec = {**question_of(self._plan), "filter": [filter_of(self._state.experiment)]}
        spec.update(sequential=True, listed=False)
        document = server.post(server.project_path("comparisons"), spec, COMPARISON)
        deadline = time.monotonic() + _LONGEST_WAIT_S
        while document["status"] == "pending" and time.monotonic() < deadline:
            time.sleep(_POLL_S)
            document = server.get(f"comparisons/{quote(document['id'], safe='')}/", COMPARISON)
        if document["status"] != "done":
            raise ServerError(f"The server did not finish the comparison {document['url']}.")
        if not has_shape(document, _CELLS):
            raise server.unexpected_reply()
        return document


def _reason(error: ServerError) -> str:
    if isinstance(error, Refused) and error.code == "unknown-field":
        return "The server is older than benchdash 0.2.0."
    if isinstance(error, Denied) and error.code and error.status in (403, 404):
        return "This token may not compare in the project: that needs the scope full."
    return str(error)
