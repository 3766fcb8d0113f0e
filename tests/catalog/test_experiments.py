import random
from collections import Counter

from runs.catalog import select
from runs.models import Project
from tests.support.api import accepted


def counted(selection, limit=50):
    return selection.field_facet("experiment", limit).values


def test_the_counts_follow_uploads_relabelling_and_deletions(api):
    seeded = random.Random(4)
    api.upload("workload,pti,qps\nread,on,1\n")
    for step in range(40):
        experiment, pti = seeded.choice("abcd"), seeded.choice(["on", "off"])
        act = seeded.choice(["upload", "upload", "relabel", "delete"])
        if act == "upload":
            rows = [f"w{seeded.randrange(5)},{pti},{step * 10 + row}\n" for row in range(1, 6)]
            api.upload("workload,pti,qps\n" + "".join(rows), f"experiment={experiment}")
        elif act == "relabel":
            labels = {"experiment": seeded.choice([experiment, None]), "pti": pti}
            chosen = [f"workload=w{seeded.randrange(5)}"]
            accepted(api.post("~/runs/edit/", {"filter": chosen, "labels": labels}))
        else:
            chosen = [f"experiment={experiment}", f"pti={pti}"]
            accepted(api.post("~/runs/delete/", {"filter": chosen}))

        for filters in ([], ["pti=on"]):
            newest_first = [run["experiment"] for run in reversed(api.runs(*filters))]
            expected = list(Counter(filter(None, newest_first)).items())
            selection = select(Project.objects.get(), filters)
            assert counted(selection) == expected
            assert counted(selection, 2) == expected[:2]


def test_a_selection_made_before_an_upload_still_counts_its_own_buckets(api):
    api.upload("workload,qps\nread,1\n", "experiment=first")
    earlier = select(Project.objects.get())
    api.upload("workload,qps\nwrite,1\n", "experiment=second")

    assert counted(select(Project.objects.get())) == [("second", 1), ("first", 1)]
    assert counted(earlier) == [("first", 1)]


def test_one_bucket_of_many_is_counted_once_however_often_it_grows(api):
    api.upload("workload,qps\n" + "".join(f"w{n},1\n" for n in range(40)), "experiment=first")
    selections = []
    for runs in range(1, 9):
        api.upload(f"workload,qps\nw0,{runs + 1}\n", "experiment=second")
        selections.append(select(Project.objects.get()))
        assert counted(selections[-1]) == [("second", runs), ("first", 40)]

    assert [counted(one)[0][1] for one in selections] == list(range(1, 9))
