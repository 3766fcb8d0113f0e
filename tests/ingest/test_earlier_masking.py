from datetime import UTC, datetime

import pytest

from runs.ingest import Delivery, delivery, ingest
from runs.models import Project, Upload

pytestmark = pytest.mark.django_db
TABLE = b"command,threads,tps\ntpcc_start -pswordfish -w1,1,10\ntpcc_start -pswordfish -w1,8,70\n"


@pytest.mark.parametrize("again", [TABLE, TABLE.replace(b"swordfish", b"***")])
def test_a_file_stored_before_its_password_was_masked_is_still_a_duplicate(monkeypatch, again):
    project = Project.objects.create(slug="earlier")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(delivery, "scrub", lambda content, limits: content)
        assert ingest(project, Delivery(TABLE)).run_count == 2
    Upload.objects.update(received_at=datetime(2020, 1, 1, tzinfo=UTC))

    receipt = ingest(project, Delivery(again))

    assert (receipt.run_count, receipt.duplicate_count) == (0, 2)
