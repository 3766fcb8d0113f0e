"""Which runs are one build, and the order of builds."""

import numpy as np
import pytest

from runs.analysis.builds import TIME, builds_of
from runs.analysis.table import Coded, RunTable, Sets
from runs.problems import Refusal


def builds(over, hours=None, **labels):
    """The names of the builds, and each run's place among them."""
    count = len(hours or next(iter(labels.values())))
    fields = {key: Coded.of(key, labels.pop(key, [""] * count)) for key in ("batch", "repetition")}
    cases = Sets([{key: values[run] for key, values in labels.items()} for run in range(count)])
    zeros = np.zeros(count, np.int64)
    table = RunTable(
        zeros, Sets([{}]), zeros, cases, np.arange(count), fields, zeros, zeros, zeros, {}
    )
    started = 3600 * np.array(hours or [np.nan] * count, float)
    found = builds_of(table, over, started)
    return list(found.names), found.of_run.tolist()


@pytest.mark.parametrize(
    "ordered", [["9", "10"], ["5.9", "5.10.1"], ["v1.9", "v1.10"], ["2025-12-31", "2026-01-01"]]
)
def test_numbers_versions_and_dates_sort_by_value_whenever_they_ran(ordered):
    assert builds("build", [1, 2], build=ordered[::-1]) == (ordered, [1, 0])


def test_versions_of_two_parts_are_not_decimal_fractions():
    assert builds("release", release=["5.10", "5.9", "5.11"])[0] == ["5.9", "5.10", "5.11"]
    ordered = ["5.9", "5.10-rc2", "5.10-rc10", "5.10", "5.10.1"]
    assert builds("kernel", kernel=ordered) == (ordered, [0, 1, 2, 3, 4])


def test_hashes_sort_by_when_each_first_ran_and_are_refused_without_times():
    commits = ["f00d", "0abc", "f00d", "1234", ""]
    assert builds("commit", [1, 2, 9, 3, 4], commit=commits) == (
        ["f00d", "0abc", "1234"],
        [0, 1, 0, 2, -1],
    )
    with pytest.raises(Refusal, match="have no order"):
        builds("commit", commit=commits)
    with pytest.raises(Refusal, match="no start times"):
        builds(TIME, commit=commits)


@pytest.mark.parametrize(
    ("hours", "labels", "expected"),
    [
        ([23.5, 24.5, 47.5, 48.5], {"threads": "1212"}, [0, 0, 1, 1]),
        ([0, 0.1, 2, 2.1, 2.2], {"threads": "12312"}, [0, 0, 1, 1, 1]),
        ([0, 1, 2, 3], {"scale": "1212", "job": "aabb"}, [0, 0, 1, 1]),
        ([0, 0.2, 0.4, 24], {"threads": "1111"}, [0, 0, 0, 1]),
        ([0, 1, 2, 3], {"repetition": "1212"}, [0, 0, 1, 1]),
        ([0, 0.1, 0.2, 0.3], {"batch": "aabb"}, [0, 0, 1, 1]),
        ([0, 0.1, 0.2, 3], {"build": "7877", "batch": "abcd"}, [0, 1, 0, 0]),
        ([0, 0.1, 24], {"commit": "aaa", "batch": "abc"}, [0, 0, 1]),
    ],
)
def test_over_time_a_build_is_one_sitting_even_across_midnight(hours, labels, expected):
    assert builds(TIME, hours, **labels)[1] == expected
