import pytest
from django.http import QueryDict

from runs.compare.spec import read_spec, read_spec_query
from runs.problems import Refusal


@pytest.mark.parametrize(
    "document",
    [
        {"by": ["pti"]},
        {"by": ["pti"], "rows": [], "columns": []},
        {"by": ["pti"], "baseline": {"pti": ""}, "test": "paired", "sample": "run", "warmup_s": 0},
        {"by": ["a", "b"], "baseline": {"a": "x=y & z", "b": "5.10"}, "metric": ["qps", "tps"]},
        {"by": ["a"], "filter": ["threads=1,8", 'b="x*"'], "alpha": 0.01, "subtotal": "group"},
    ],
)
def test_a_spec_survives_json_and_a_query_string(document):
    spec = read_spec(document)
    assert read_spec(spec.as_json()) == spec
    assert read_spec_query(QueryDict(spec.as_query())) == spec


def test_no_rows_differ_from_default_rows():
    assert read_spec_query(QueryDict("by=pti&rows=")).rows == ()
    assert read_spec_query(QueryDict("by=pti")).rows is None


def test_what_people_type_means_the_same_as_the_full_form():
    full = read_spec({"by": ["pti"], "baseline": {"pti": "off"}, "rows": ["a", "b"]})
    assert read_spec({"by": "PTI ", "baseline": "off", "rows": "a, b", "metric": None}) == full
    assert read_spec_query(QueryDict("by=pti&baseline=off&rows=a,b&alpha=&metric=&filter=")) == full
    assert read_spec({"by": "threads", "baseline": {"threads": 8}}).baseline == {"threads": "8"}


def test_naming_what_to_pair_by_asks_for_the_paired_test():
    assert read_spec({"by": "pti", "pair_by": "host"}).test == "paired"
    assert read_spec({"by": "experiment", "test": "paired"}).pair_by == ("repetition",)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"by": None}, "'by' is required"),
        ({"by": [1]}, "'by' must be text"),
        ({"filters": []}, "Did you mean 'filter'?"),
        ({"alpha": 5}, "'alpha' must be a number"),
        ({"alpha": "nan"}, "'alpha' must be a number"),
        ({"margin": 2}, "0.02 for 2%"),
        ({"margin": True}, "'margin' must be a number"),
        ({"test": "student"}, "welch, paired"),
        ({"test": "welch", "pair_by": ["host"]}, "needs the paired test"),
        ({"baseline": {"kernel": "4"}}, "not compared"),
        ({"baseline": {"pti": 5.10}}, "in quotes"),
        ({"rows": ["pti"]}, "in 'by' too"),
        ({"rows": ["a"], "columns": ["a"]}, "in 'rows' too"),
        ({"filter": ["a=\0"]}, "cannot be stored"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(fields, words):
    with pytest.raises(Refusal) as refusal:
        read_spec({"by": ["pti"], **fields})
    assert words in refusal.value.message
