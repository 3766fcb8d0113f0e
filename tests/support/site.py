"""A real benchdash, started with its own commands."""

import http.client
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import closing
from functools import cache
from pathlib import Path

from tests.support.processes import Process, free_port
from tests.support.shared import ROOT

_OURS = ("BENCHDASH_", "DATABASE_URL", "REDIS_URL", "DJANGO_")


class Site:
    """An installation in `folder`: embedded, unless given DATABASE_URL and REDIS_URL.

    `with Site(folder) as site` serves it; `site.server` is that process, and `site.worker()` and
    `site.web(port)` define further ones.
    """

    def __init__(self, folder, *serve_options, command=None, **variables):
        self.folder = Path(folder)
        self.command = command or [sys.executable, ROOT / "manage.py"]
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_OURS)},
            "BENCHDASH_DATA_DIR": str(self.folder / "data"),
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        self.server = self.web(self.port, *(serve_options or ("--workers", "1")))

    def web(self, port, *options):
        command = [*self.command, "serve", "--bind", f"127.0.0.1:{port}", *options]
        return Process(
            command,
            self.folder / f"web-{port}.log",
            lambda: fetch(f"http://127.0.0.1:{port}/healthz").status == 200,
            env=self.env,
            cwd=self.folder,
        )

    def worker(self, name="worker", *options):
        command = [*self.command, "worker", *(options or ("--concurrency", "1"))]
        return Process(command, self.folder / f"{name}.log", env=self.env, cwd=self.folder)

    def run(self, *arguments):
        """What a `benchdash` command prints."""
        done = subprocess.run(
            [*self.command, *arguments],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def token(self, project, scope="full"):
        self._copy_empty_database()
        return self.run("token", project, "--scope", scope).strip()

    def api(self, path, token=None, body=None, method=None):
        """A request under /api/v1/. A `body` makes it a POST: bytes as they are, else as JSON."""
        return fetch(f"{self.url}/api/v1/{path}", token, body, method)

    def _copy_empty_database(self):
        """Migrating takes over a second. `server.start()` and `run()` start from nothing."""
        data = Path(self.env["BENCHDASH_DATA_DIR"])
        is_todays = self.command[-1] == ROOT / "manage.py"
        if is_todays and "DATABASE_URL" not in self.env and not data.exists():
            data.mkdir(mode=0o700, parents=True)
            (data / "benchdash.sqlite3").write_bytes(_empty_database())

    def __enter__(self):
        self._copy_empty_database()
        self.server.start()
        return self

    def __exit__(self, *failure):
        self.server.stop()


@cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        Site(folder).run("account", "list")
        with closing(sqlite3.connect(Path(folder, "data", "benchdash.sqlite3"))) as database:
            return database.serialize()


class Reply:
    """`status` is 0 where no whole reply came."""

    def __init__(self, status, headers=None, body=b""):
        self.status, self.headers, self.body = status, headers or {}, body

    def json(self):
        return json.loads(self.body)


def fetch(url, token=None, body=None, method=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if body is not None and not isinstance(body, bytes):
        body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
    request = urllib.request.Request(url, body, headers, method=method)
    try:
        with urllib.request.urlopen(request, timeout=90) as response:
            return Reply(response.status, response.headers, response.read())
    except urllib.error.HTTPError as error:
        return Reply(error.code, error.headers, error.read())
    except (OSError, http.client.IncompleteRead):
        return Reply(0)
