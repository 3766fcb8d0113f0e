import pytest

from tests.support.tables_of_runs import design, table

#: What a user may call an allocator. Every format gives some of its characters a meaning.
ODD = "=<i>|*$x"


@pytest.fixture
def document(api):
    """Two factors and two concurrencies. PTI costs 10% at 1 thread and 30% at 8."""

    def level(run):
        kept = {1: 0.9, 8: 0.7}[run["threads"]] if run["pti"] == "on" else 1
        return {"qps": 1000 * run["threads"] * kept, "latency_p95_ms": 1 / kept}

    runs = design(
        level, noise=0.002, pti=["off", "on"], malloc=["glibc", ODD], workload=["read", "write"],
        threads=[1, 8], repetition=[1, 2, 3],
    )  # fmt: skip
    api.upload(table(runs))
    return api.compare(by=["pti", "malloc"], baseline={"pti": "off", "malloc": "glibc"})
