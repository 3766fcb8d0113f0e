from runs.web.uploads import SHOWN_AT_ONCE_BYTES
from tests.support.people import signed_in
from tests.support.samples import SYSBENCH


def test_a_run_says_that_its_output_is_too_long_to_show(api):
    api.upload(SYSBENCH + ("x" * 999 + "\n") * (SHOWN_AT_ONCE_BYTES // 1000))
    [run] = api.runs()
    viewer = signed_in("viewer", api.project)
    assert "too long to show here" in viewer.get(run["url"]).text
    assert "SQL statistics:" in viewer.get(f"{run['url']}/output.txt").text
