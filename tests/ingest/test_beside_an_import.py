"""What a long import costs those who only read, and the disk."""

import pytest
from django.db import connection, transaction
from django.test import Client

from runs.ingest import Delivery, ingest
from runs.models import Comparison, Project, Token
from tests.support.api import Api
from tests.support.committed import shared_database
from tests.support.processes import wait_until

TABLE = "pti,qps\noff,10\noff,11\non,8\non,9\n"


@pytest.mark.django_db(transaction=True)
def test_readers_do_not_wait_for_it_and_what_they_note_is_kept(tmp_path):
    api = Api("lab")
    Project.objects.update(is_public=True)
    api.upload(TABLE)
    link = api.compare(by=["pti"])["id"]
    api.upload(TABLE, "disk=ssd")
    reader = Api("lab", "read")

    with shared_database(tmp_path) as elsewhere:
        with transaction.atomic():
            Project.objects.create(slug="imported")
            page = elsewhere(lambda: Client().get(f"/c/{link}"))
            reply = elsewhere(lambda: reader.get(f"comparisons/{link}/"))
            assert (page.status_code, reply.json()["outdated"]) == (200, True)

        wait_until(lambda: not Token.objects.filter(last_used_at=None), "the token's use")
        wait_until(lambda: Comparison.objects.get().outdated, "the comparison's mark")


@pytest.mark.django_db(transaction=True)
def test_new_values_of_a_label_cost_no_commit_each():
    project, commits = Project.objects.create(slug="lab"), []
    table = "commit,qps\n" + "".join(f"c{number:x},{number + 1}\n" for number in range(300))

    def count_commits(execute, statement, *rest):
        if not statement.startswith("SELECT"):
            # One transaction is one block, and a write outside any commits by itself.
            commits.append(connection.atomic_blocks[0] if connection.in_atomic_block else object())
        return execute(statement, *rest)

    with connection.execute_wrapper(count_commits):
        assert ingest(project, Delivery(table.encode())).run_count == 300

    assert len(set(commits)) <= 4
