"""What 200 agents' reports of progress add to an upload's time: python -m benchmarks.progress"""

import argparse
import itertools
import statistics
import tempfile
import threading
import time

from benchmarks import data
from benchmarks.load import Call, Caller, seconds
from tests.support.site import Site

INTERVAL_S = 30
_PROJECT = "/api/v1/projects/lab/"


def measure(agents: int = 200, rounds: int = 10, uploads: int = 100) -> dict[str, float]:
    """Rounds with and without reports take turns. Means, since a median would hide the waits."""
    with tempfile.TemporaryDirectory() as scratch, Site(scratch, "--workers", "2") as site:
        token, numbers, sequence = site.token("lab"), itertools.count(), itertools.count()
        uploader, report_times = Caller(site.port, token), []

        def report() -> None:
            number = next(sequence)
            name = f"agent-{number % agents}"
            body = {"id": name, "name": name, "process": "p", "sequence": number}
            call = Call.json(f"{_PROJECT}experiments/", {**body, "state": "running", "total": 16})
            # An agent makes a new connection for each.
            report_times.append(seconds(lambda: Caller(site.port, token).send(call)))

        def report_until(ended: threading.Event) -> None:
            began = time.monotonic()
            for turn in itertools.count(0.5):
                if ended.wait(began + turn * INTERVAL_S / agents - time.monotonic()):
                    return
                report()

        def upload_times(with_reports: bool) -> list[float]:
            parts = [data.agent_upload(next(numbers)) for _ in range(uploads)]
            calls = [Call.form(f"{_PROJECT}uploads/", one) for one in parts]
            ended = threading.Event()
            reporting = threading.Thread(target=report_until, args=[ended])
            if not with_reports:
                ended.set()
            reporting.start()
            try:
                return [seconds(lambda call=call: uploader.send(call)) for call in calls]  # type: ignore[misc]
            finally:
                ended.set()
                reporting.join()

        for _ in range(agents):
            report()
        upload_times(False)
        report_times.clear()
        times: dict[bool, list[float]] = {False: [], True: []}
        for turn in range(2 * rounds):
            with_reports = turn % 4 in (1, 2)
            times[with_reports] += upload_times(with_reports)
        alone, beside = statistics.mean(times[False]), statistics.mean(times[True])
        return {
            "upload_alone_ms": 1000 * alone,
            "upload_beside_reports_ms": 1000 * beside,
            "added_by_reports_percent": 100 * (beside / alone - 1),
            "report_ms": 1000 * statistics.median(report_times),
            "reports": len(report_times),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("agents", 200), ("rounds", 10), ("uploads", 100)):
        parser.add_argument(f"--{name}", type=int, default=default)
    for name, figure in measure(**vars(parser.parse_args())).items():
        print(f"{name}: {figure:.1f}")


if __name__ == "__main__":
    main()
