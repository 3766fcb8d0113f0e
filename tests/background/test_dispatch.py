"""A second kind of work, with a table of its own, that backs off and can run again."""

from datetime import timedelta

import pytest
from django.db import connection, models
from django.test.utils import isolate_apps
from django.utils import timezone

from runs.background import dispatch
from runs.problems import Refusal

pytestmark = pytest.mark.django_db(transaction=True)

with isolate_apps("runs"):

    class Letter(models.Model):
        attempts = models.SmallIntegerField(default=0)
        queued_at = models.DateTimeField(null=True)
        claimed_at = models.DateTimeField(null=True)
        not_before = models.DateTimeField(default=timezone.now)
        state = models.TextField(default="pending")

        class Meta:
            app_label = "runs"


class Sending(dispatch.WorkKind):
    """Each try takes the next of `outcomes`: an error to raise, or whether it is finished."""

    def pending(self):
        return Letter.objects.filter(state="pending", not_before__lte=timezone.now())

    def perform(self, item, row):
        if isinstance(outcome := self.outcomes.pop(0), Exception):
            raise outcome
        return outcome and bool(row.update(state="sent", claimed_at=None, attempts=0))

    def retry(self, row, attempts):
        row.update(claimed_at=None, not_before=timezone.now() + timedelta(hours=attempts))

    def fail(self, row, reason):
        row.update(state=reason.code)


@pytest.fixture
def sending(monkeypatch, request):
    with connection.schema_editor() as editor:
        editor.create_model(Letter)
    monkeypatch.setattr(dispatch, "KINDS", {})
    kind = Sending(request.node.nodeid)
    # The Celery task runs at once, in this thread.
    kind.queue = lambda pk: kind.task.apply((pk,), throw=True).successful()
    yield kind
    with connection.schema_editor() as editor:
        editor.delete_model(Letter)


def after_recovery(**changes):
    Letter.objects.update(queued_at=None, **changes)
    dispatch.recover()
    return Letter.objects.values_list("state", "attempts").get()


def test_work_is_done_once_each_time_it_becomes_pending(sending):
    sending.outcomes = [True, True]
    Letter.objects.create()
    assert after_recovery() == after_recovery() == ("sent", 0)
    assert sending.outcomes == [True]
    assert after_recovery(state="pending") == ("sent", 0)
    assert sending.outcomes == []


def test_running_again_costs_no_attempt(sending):
    sending.outcomes = [False] * 4 + [True]
    Letter.objects.create()
    assert [after_recovery() for _ in range(5)] == [("pending", 0)] * 4 + [("sent", 0)]


def test_errors_back_off_and_the_last_one_fails_the_work(sending):
    sending.outcomes = [ValueError()] * 3
    pk = Letter.objects.create().pk
    assert after_recovery() == ("pending", 1)
    sending.work_on(pk)
    assert after_recovery() == ("pending", 1)
    assert after_recovery(not_before=timezone.now()) == ("pending", 2)
    assert after_recovery(not_before=timezone.now()) == ("internal-error", 3)


def test_a_refusal_is_not_tried_again(sending):
    sending.outcomes = [Refusal("no-channel", "There is no such channel.")]
    Letter.objects.create()
    assert after_recovery() == ("no-channel", 1)


@pytest.mark.parametrize(("attempts", "state"), [(1, "sent"), (3, "worker-lost")])
def test_a_claim_holds_until_it_lapses(sending, settings, attempts, state):
    sending.outcomes = [True]
    pk = Letter.objects.create(claimed_at=timezone.now(), attempts=attempts).pk
    sending.work_on(pk)
    assert after_recovery() == ("pending", attempts)
    assert after_recovery(claimed_at=timezone.now() - 2 * settings.RECOVER_AFTER)[0] == state
