"""A host's noise, as its page shows it."""

import re
from statistics import median
from typing import Any

from runs.analysis.wording import count, percent, place_name
from runs.history.host_noise import CaseNoise, HostNoise, NoiseStretch

_CASES = 60
_MOMENT = re.compile(r"^(\d{4}-\d\d-\d\d)T[\d:]+Z$")


def noise_tables(noise: HostNoise) -> dict[str, Any]:
    if not (cases := noise["results"]):
        return {}
    noisiest = max((one["noise"] for one in noise["over_time"]), default=0) or 1
    return {
        "runs": noise["runs"],
        "metrics": " or ".join(dict.fromkeys(case["metric"] for case in cases)),
        "usual": percent(median(case["noise"] for case in cases)),
        "with_one": percent(median(case["smallest_change"][0] for case in cases)),
        "with_ten": percent(median(case["smallest_change"][-1] for case in cases)),
        "more": max(len(cases) - _CASES, 0),
        "cases": [_case_row(case) for case in cases[:_CASES]],
        "over_time": [
            (_span(one), percent(one["noise"]), round(100 * one["noise"] / noisiest))
            for one in noise["over_time"]
        ],
    }


def _case_row(case: CaseNoise) -> tuple[str, str, list[str], str]:
    name = place_name({key: value for key, value in case["case"].items() if value})
    source = count(case["run_count"], "repetition")
    if case["noise_from"] == "history":
        source = count(case["builds"], "build")
    changes = [percent(change) for change in case["smallest_change"]]
    return name or "all runs", percent(case["noise"]), changes, source


def _span(stretch: NoiseStretch) -> str:
    """A build that is named by its time is shown by its day."""
    ends = (_MOMENT.sub(r"\1", name) for name in (stretch["first"], stretch["last"]))
    return " to ".join(dict.fromkeys(ends))
