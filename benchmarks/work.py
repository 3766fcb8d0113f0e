"""The pieces of work that are timed, against one running installation."""

import statistics
import time
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import urlencode

from benchmarks import data
from benchmarks.load import Call, Caller, median_seconds, rate, seconds
from tests.support.site import Site

MAIN = "main"
_STUDIES_AN_UPLOAD = 35


class Lab:
    """An installation as it fills up. `MAIN` is its one very large project."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.run_count = 0
        self.caller = cache(lambda project: Caller(site.port, site.token(project)))
        self._next_study = 0
        self._executions = count()
        # Tokens cannot read pages, and so the pages are measured as a stranger sees them.
        site.api(f"projects/{MAIN}/", self.caller(MAIN).token, {"public": True}, "PATCH")

    def import_studies(self, project: str, studies: int, repetitions: int = 5) -> float:
        """Uploads so many more studies as tables. Returns the runs stored a second."""
        first, self._next_study = self._next_study, self._next_study + studies
        step = max(1, _STUDIES_AN_UPLOAD * 5 // repetitions)
        caller, spent, stored = self.caller(project), 0.0, 0
        for start in range(first, self._next_study, step):
            table = data.table(range(start, min(start + step, self._next_study)), repetitions)
            began = time.perf_counter()
            reply = caller.json(Call(f"/api/v1/projects/{project}/uploads/", table))
            spent += time.perf_counter() - began
            stored += reply["run_count"]
        assert stored == studies * data.STUDY_RUNS * repetitions // 5
        self.run_count += stored
        return stored / spent

    def fill_to(self, studies: int) -> None:
        if studies > self._next_study:
            self.import_studies(MAIN, studies - self._next_study)

    def upload_rate(self, uploads: int = 600) -> float:
        caller = self.caller("agents")
        calls = [self._agent_call("agents") for _ in range(uploads + 100)]
        rate(caller, calls[:100])
        measured = rate(caller, calls[100:])
        self.run_count += len(calls)
        return measured

    def compare(self, project: str, filters: list[str], cells: int) -> dict[str, Any]:
        caller = self.caller(project)
        spec = {"by": ["pti"], "filter": filters}
        reply = caller.json(Call.json(f"/api/v1/projects/{project}/comparisons/", spec))
        for _ in range(3000):
            if reply["status"] != "pending":
                break
            time.sleep(0.05)
            reply = caller.json(Call(f"/api/v1/comparisons/{reply['id']}/"))
        assert len(reply["cells"]) == cells, reply.get("error")
        assert all(cell["p"] is not None for cell in reply["cells"])
        return reply

    def new_comparison(self, filters: list[str]) -> float:
        return median_seconds(lambda: self.compare(MAIN, filters, data.CELLS), 25)

    def history(self, workload: str) -> None:
        """One workload through all the studies, as a series for each of its 18 cells."""
        query = urlencode({"filter": f"workload={workload}", "split": ["pti", "threads"]}, True)
        # A new connection, as from a new visitor, which any web process may take.
        caller = Caller(self.site.port)
        reply = caller.json(Call(f"/api/v1/projects/{MAIN}/history/?{query}"))
        assert len(reply["series"]) == 2 * len(data.THREADS), reply

    def permalink(self) -> str:
        return f"/c/{self.compare(MAIN, ['experiment=study-3'], data.CELLS)['id']}"

    def page(self, path: str) -> float:
        visitor = Caller(self.site.port)
        return median_seconds(lambda: visitor.send(Call(path)), 40)

    def first_view(self) -> float:
        """A permalink's page the first time that anyone asks for it."""
        visitor = Caller(self.site.port)
        return self._each_after(self.permalink, lambda path: visitor.send(Call(path)))

    def run_list(self, *filters: str) -> float:
        return self.page(_run_list(filters))

    def run_list_while_uploading(self, *filters: str) -> float:
        """The same page when the project has changed since it was last shown."""
        visitor, sender = Caller(self.site.port), self.caller(MAIN)
        return self._each_after(
            lambda: sender.send(self._agent_call(MAIN)),
            lambda _: visitor.send(Call(_run_list(filters))),
        )

    def export(self, watch: Callable[[], None]) -> float:
        """Runs a second. `watch` is called after each megabyte."""
        began, lines = time.perf_counter(), -1
        for piece in self.caller(MAIN).pieces(Call(f"/api/v1/projects/{MAIN}/runs/export.csv")):
            lines += piece.count(b"\n")
            watch()
        spent = time.perf_counter() - began
        listed = self.caller(MAIN).json(Call(f"/api/v1/projects/{MAIN}/dimensions/"))
        assert lines == listed["run_count"]
        return lines / spent

    def agent_upload(self) -> dict[str, bytes]:
        """The parts of a run that has not been sent before."""
        return data.agent_upload(next(self._executions))

    def _agent_call(self, project: str) -> Call:
        return Call.form(f"/api/v1/projects/{project}/uploads/", self.agent_upload())

    @staticmethod
    def _each_after(prepare: Callable[[], Any], action: Callable[[Any], object]) -> float:
        def once() -> float:
            prepared = prepare()
            return seconds(lambda: action(prepared))

        return statistics.median([once() for _ in range(19)][4:])


def _run_list(filters: tuple[str, ...]) -> str:
    return f"/p/{MAIN}/runs/?{urlencode({'filter': filters}, doseq=True)}"
