from datetime import datetime

from runs.catalog.records import COLUMNS
from runs.models import Run
from runs.models.sql import fetch


def test_fetching_gives_what_the_orm_gives(api):
    api.upload("pti,started_at,qps,qps_sd,n\non,2026-01-02T03:04:05.5+02:00,1.5,0.1,3\noff,,2,,1\n")
    api.post("~/runs/edit/", {"filter": ["pti=on"], "notes": "Checked: 100%."})
    rows = Run.objects.order_by("id").values_list(*COLUMNS)

    assert fetch(rows) == list(rows)
    assert [row[-1] and row[-1]["notes"] for row in rows] == ["Checked: 100%.", None]
    assert fetch(rows.filter(pk__in=[])) == []


def test_a_time_is_stored_in_the_form_that_the_orm_looks_for(api):
    times = ["2026-01-02T03:04:05.5+02:00", "2026-01-02T03:04:05Z", "0999-01-02T03:04:05-01:30"]
    # Enough rows for a whole batch on SQLite, and some more.
    api.upload("pti,started_at,qps\n" + "".join(f"on,{time},1\n" for time in times) * 170)

    for time in map(datetime.fromisoformat, times):
        assert Run.objects.filter(started_at=time).count() == 170
