"""Installations of a test's own, for tests that break them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

from tests.support.processes import wait_until
from tests.support.services import PostgreSQL, Redis
from tests.support.site import Site

ROWS = 25
SPEC = {"by": ["pti"]}


@contextmanager
def lab_installation(folder, **variables):
    """A running site with its own `postgresql` and `redis`, and a full `secret` for `lab`."""
    with ExitStack() as stack:
        postgresql, redis = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
        variables |= {"DATABASE_URL": postgresql.url(), "REDIS_URL": redis.url}
        site = stack.enter_context(Site(folder, BENCHDASH_RECOVER_SECONDS="2", **variables))
        site.postgresql, site.redis, site.secret = postgresql, redis, site.token("lab")
        yield site


def numbered_table(number):
    rows = (f"{number},{'on' if row % 2 else 'off'},{100 + row}\n" for row in range(ROWS))
    return ("sent,pti,qps\n" + "".join(rows)).encode()


def upload(site, number):
    return site.api("projects/lab/uploads/", site.secret, numbered_table(number))


def stored(site):
    """The number of runs that each numbered table has."""
    facets = site.api("projects/lab/dimensions/", site.secret).json()["dimensions"]
    values = [value for facet in facets if facet["key"] == "sent" for value in facet["values"]]
    counted = {int(one["value"]): one["run_count"] for one in values}
    lines = site.api("projects/lab/runs/export.jsonl", site.secret).body.count(b"\n")
    assert lines == sum(counted.values())
    return counted


def finished(site, comparison):
    def look():
        reply = site.api(f"comparisons/{comparison['id']}/", site.secret)
        return reply.status == 200 and reply.json()["status"] != "pending" and reply.json()

    return wait_until(look, "the comparison to end")


class Uploaders:
    """Four clients that each send new tables until stopped, and note how each was answered."""

    _numbers = count(1000)

    def __init__(self, site):
        self.site, self.statuses, self._stop = site, {}, threading.Event()

    @property
    def acknowledged(self):
        return {number for number, status in self.statuses.copy().items() if status == 201}

    def wait_for_more(self):
        wanted = len(self.acknowledged) + 12
        wait_until(lambda: len(self.acknowledged) >= wanted, "more uploads")

    def _send(self):
        for _ in range(5000):
            number = next(self._numbers)
            self.statuses[number] = status = upload(self.site, number).status
            if self._stop.wait(0.02 if status == 201 else 0.1):
                return

    def __enter__(self):
        self._pool = ThreadPoolExecutor(4)
        self._clients = [self._pool.submit(self._send) for _ in range(4)]
        return self

    def __exit__(self, *failure):
        self._stop.set()
        self._pool.shutdown()
        for client in self._clients:
            client.result()
