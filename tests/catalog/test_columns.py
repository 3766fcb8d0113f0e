"""A long column answers as if each of its values had been tested and sorted."""

import hashlib

import numpy as np
import pytest

from runs.catalog import parse_filter
from runs.catalog.columns import KeyColumn
from runs.dimensions import sort_key

pytestmark = pytest.mark.one_database

VALUES = [
    *(hashlib.sha256(b"%d" % number).hexdigest()[:8] for number in range(150)),
    *(str(number * 37 % 101) for number in range(101)),
    "7.0", "", "v1.10", "v1.9", "V1.9", "Straße", "ÿ", "a*b",
]  # fmt: skip


@pytest.fixture(scope="module")
def column():
    """It was sorted and searched while it grew."""
    grown = KeyColumn("build")
    for start in range(3):
        grown = grown.with_sets(VALUES[start::3] * 2)
        grown.order(), grown.containing("a")
    return grown


def test_values_are_sorted_however_they_arrived(column):
    assert column.texts(column.order()) == sorted(set(VALUES), key=lambda v: sort_key("build", v))
    assert column.texts(column.codes) == [v for at in range(3) for v in VALUES[at::3] * 2]


@pytest.mark.parametrize(
    "rest",
    [
        "=7",
        "=7,v1.9,none",
        "!=7",
        "=",
        "!=",
        "=*",
        "!=*",
        "=v*",
        "=V*",
        "=*9",
        "=*a*b*",
        "=1*,*ß*,5",
        "!=1*,5",
        "=ÿ*",
        "=a*b",
        ">7",
        ">=7",
        "<7",
        "<=7",
        ">1000",
        "<-1",
        ">=v1.9",
        "<v1.10",
        ">zz",
    ],
)
def test_a_filter_passes_the_values_that_it_accepts(column, rest):
    one = parse_filter(f"build{rest}")

    assert column.passing(one).tolist() == [one.accepts(value) for value in column.values]


@pytest.mark.parametrize("part", ["", "a", "A1", "v1.", "STRASSE", "ÿ", "*", "7.0x", "x" * 5000])
def test_a_search_finds_text_in_either_case_and_never_across_two_values(column, part):
    found = column.texts(np.flatnonzero(column.containing(part)))

    assert found == [value for value in column.values if part.casefold() in value.casefold()]


def test_two_columns_made_from_one_do_not_see_each_other():
    first = KeyColumn("build").with_sets(["a"])
    left, right = first.with_sets(["b", "c"]), first.with_sets(["c"])

    assert [[one.code_of(value) for value in "abc"] for one in (first, left, right)] == [
        [1, None, None],
        [1, 2, 3],
        [1, None, 2],
    ]
    assert [one.texts(one.codes) for one in (first, left, right)] == [
        ["a"],
        ["a", "b", "c"],
        ["a", "c"],
    ]


def test_a_search_finds_text_anywhere_in_a_very_long_column():
    values = [f"{number:0100}" for number in range(3000)]
    column = KeyColumn("build").with_sets(values)

    assert column.texts(np.flatnonzero(column.containing("0" * 96))) == values
