import json

from tests.support.api import accepted
from tests.support.nightlies import build, nightlies
from tests.support.people import signed_in


def test_a_series_that_stopped_says_so_but_not_one_that_is_late_or_takes_turns(api):
    nights = {1: range(9), 2: range(8), 4: (0, 3, 6), 8: range(5)}
    runs = [run for count, some in nights.items() for run in nightlies(some, threads=(count,))]
    api.upload(json.dumps(runs))
    said = "No result since build 4. The 4 later builds lack this series."
    found = accepted(api.get("~/history/", over="build"))["series"]
    assert [(one["name"], one["stopped"]) for one in found] == [
        ("8 threads", said), ("1 thread", None), ("2 threads", None), ("4 threads", None),
    ]  # fmt: skip
    assert said in signed_in("viewer", api.project).get("/p/lab/history/?over=build").text
    over_time = accepted(api.get("~/history/"))["series"]
    assert [one["name"] for one in over_time if one["stopped"]] == ["8 threads"]

    api.upload(json.dumps(build(9)))
    assert not any(one["stopped"] for one in accepted(api.get("~/history/"))["series"])
