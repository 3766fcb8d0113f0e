"""Failures that must stay small: one step of recovery, or one transaction."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from django.db import OperationalError
from redis import RedisError

from benchdash import maintenance
from runs.outages import is_outage, outage_behind

STEPS = ["report_alive", "close_old_connections", "dispatch.recover", "clear_expired"]


@pytest.mark.parametrize("broken", STEPS)
def test_a_failed_step_of_recovery_stops_no_other(monkeypatch, caplog, broken):
    ran = []
    for name in STEPS:

        def step(*_, name=name):
            ran.append(name)
            if name == broken:
                raise RedisError("out of memory")

        monkeypatch.setattr(f"benchdash.maintenance.{name}", step)
    stops = iter([False, True])
    monkeypatch.setattr(maintenance.stopped, "wait", lambda seconds: next(stops))

    maintenance.run_until_stopped("worker")

    assert ran == STEPS + STEPS[:3]
    assert caplog.text.count("out of memory") == 1


def deadlock(url):
    both_hold_one = threading.Barrier(2)

    def lock(first, second):
        with psycopg.connect(url, options="-c deadlock_timeout=10ms") as session:
            session.execute("SELECT pg_advisory_xact_lock(%s)", [first])
            both_hold_one.wait()
            session.execute("SELECT pg_advisory_xact_lock(%s)", [second])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lock, [1, 2], [2, 1]))


def serialization_failure(url):
    with psycopg.connect(url, autocommit=True) as other, psycopg.connect(url) as session:
        other.execute("CREATE TABLE counter AS SELECT 1 AS n")
        session.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        session.execute("SELECT n FROM counter")
        other.execute("UPDATE counter SET n = 2")
        session.execute("UPDATE counter SET n = 3")


def as_django_raises(cause):
    error = OperationalError(*cause.args)
    error.__cause__ = cause
    return error


@pytest.mark.parametrize("clash", [deadlock, serialization_failure])
def test_a_clash_of_transactions_is_not_called_a_lost_database(postgresql, clash):
    with pytest.raises(psycopg.OperationalError) as raised:
        clash(postgresql.new_database())
    error = as_django_raises(raised.value)

    refusal = outage_behind(error)
    assert (refusal.status, refusal.code, refusal.details) == (503, "busy", {"retry_after": 1})
    assert not is_outage(error)


def test_nor_is_a_long_wait_for_sqlites_write_lock(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with (
            closing(sqlite3.connect(tmp_path / "db", timeout=0)) as waiter,
            pytest.raises(sqlite3.OperationalError) as raised,
        ):
            waiter.execute("BEGIN IMMEDIATE")

    assert outage_behind(as_django_raises(raised.value)).code == "busy"
