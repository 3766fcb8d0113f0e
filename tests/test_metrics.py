import pytest

from runs.metrics import OPERATION_RATES, THROUGHPUTS, operations_per_second


def test_throughputs_are_the_overall_rates_of_a_run():
    assert set(THROUGHPUTS) == {"qps", "tps", "eps", "tpm", "nopm", "ops_per_s", "mib_per_s"}
    assert OPERATION_RATES == ("qps", "tps", "eps")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"nopm": 600, "eps": 3, "tps": 2, "qps": 40}, 40),
        ({"qps": 0, "tps": 2, "eps": 3}, 2),
        ({"nopm": 600, "tpm": 1380}, 10),
        ({"ops_per_s": 9, "elapsed_s": 4}, 0.25),
        ({"tpm": 1380}, None),
    ],
)
def test_operations_per_second_come_from_the_preferred_rate(values, expected):
    assert operations_per_second(values) == expected
