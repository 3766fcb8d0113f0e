"""The container files and the settings. No container is started: their commands run natively."""

import os
import runpy
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from functools import cache

import psycopg
import pytest
import yaml
from celery import Celery
from kombu.exceptions import OperationalError

from benchdash import readiness
from benchdash.environment import trusted_proxies
from runs.rate_limits import client_address
from tests.support.installations import ROWS, SPEC, finished, stored, upload
from tests.support.processes import Process, program, wait_until
from tests.support.services import PgBouncer, Redis
from tests.support.shared import ROOT
from tests.support.site import Site, fetch

SECRETS = {"POSTGRES_PASSWORD": "for-this-test", "BENCHDASH_SECRET_KEY": "abcdefgh" * 8}


@cache
def compose_config(**variables):
    with tempfile.NamedTemporaryFile() as empty:
        command = [program("docker-compose", "docker-compose"), "--env-file", empty.name, "config"]
        environment = {"PATH": os.environ["PATH"], **variables}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_for_a_secret(missing):
    done = compose_config(**{**SECRETS, missing: ""})

    assert done.returncode and missing in done.stderr


@pytest.fixture(scope="module")
def tls_redis():
    with Redis(tls=True) as server:
        yield server


@pytest.fixture
def pgbouncer(postgresql):
    with PgBouncer(postgresql) as server:
        yield server


def test_the_services_work_through_pgbouncer_and_with_redis_over_tls(
    pgbouncer, tls_redis, tmp_path
):
    services = yaml.safe_load(compose_config(**SECRETS).stdout)["services"]
    assert all("healthcheck" in service for service in services.values())
    given = {name: value or "" for name, value in services["web"]["environment"].items()}
    given |= {"DATABASE_URL": pgbouncer.new_database(), "REDIS_URL": tls_redis.url}
    site = Site(tmp_path, **given)
    site.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), site.env["PATH"]])

    def native(words):
        here = f"127.0.0.1:{site.port}"
        return [
            word.replace("127.0.0.1:8000", here).replace("0.0.0.0:8000", here) for word in words
        ]

    def is_healthy(name):
        check = native(services[name]["healthcheck"]["test"][1:])
        return subprocess.run(check, env=site.env, capture_output=True).returncode == 0

    web, worker = (
        Process(native(services[name]["command"]), tmp_path / name, env=site.env)
        for name in ("web", "worker")
    )
    assert not is_healthy("web")
    with web, worker:
        wait_until(lambda: fetch(f"{site.url}/readyz").status == 200, "the web and the worker")
        assert is_healthy("web") and is_healthy("worker")
        site.secret = site.token("lab")
        upload(site, 1)
        comparison = site.api("projects/lab/comparisons/", site.secret, SPEC).json()
        assert finished(site, comparison)["status"] == "done"
        assert stored(site) == {1: ROWS}
        site.run("backup", "backup.zip")
    assert (web.child.returncode, worker.child.returncode) == (0, 0)
    with psycopg.connect(given["DATABASE_URL"]) as connection:
        left = connection.execute(
            "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database "
            "WHERE locktype = 'advisory' AND datname = current_database()"
        )
        assert not left.rowcount

    site.env["DATABASE_URL"] = pgbouncer.new_database()
    site.run("restore", "backup.zip")
    with psycopg.connect(site.env["DATABASE_URL"]) as connection:
        assert connection.execute("SELECT 1 FROM runs_run").rowcount == ROWS


@pytest.mark.parametrize(
    "address, is_accepted",
    [
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}", True),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}&ssl_cert_reqs=CERT_REQUIRED", True),
        ("127.0.0.1:{port}/0", False),
        ("localhost:{port}/0?ssl_ca_certs={ca}", False),
        ("localhost:{port}/0?ssl_ca_certs={ca}&ssl_check_hostname=no", True),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_celery_and_readiness_accept_the_same_certificates(
    tls_redis, monkeypatch, settings, address, is_accepted
):
    monkeypatch.setenv("REDIS_URL", "rediss://" + address.format(**vars(tls_redis)))
    configured = runpy.run_path(ROOT / "benchdash" / "settings.py")
    settings.REDIS_URL, settings.REDIS_TLS = configured["REDIS_URL"], configured["REDIS_TLS"]
    celery = Celery(set_as_current=False, fixups=[])
    celery.config_from_object(configured, namespace="CELERY")

    assert (readiness.workers() is not None) == is_accepted
    refusal = pytest.raises(OperationalError, match="certificate verify failed")
    with celery.connection_for_write() as broker, nullcontext() if is_accepted else refusal:
        broker.ensure_connection(max_retries=0)


@pytest.mark.parametrize(
    "variables, peer, client",
    [
        ({}, "172.18.0.1", "10.0.0.7"),
        ({}, "172.18.0.5", "172.18.0.5"),
        ({"BENCHDASH_LISTEN": "0.0.0.0:8000"}, "172.18.0.1", "172.18.0.1"),
        (
            {"BENCHDASH_LISTEN": "0.0.0.0:8000", "BENCHDASH_TRUSTED_PROXIES": "gateway"},
            "172.18.0.1",
            "10.0.0.7",
        ),
    ],
)
def test_under_compose_only_a_proxy_on_the_host_is_believed(
    monkeypatch, settings, rf, tmp_path, variables, peer, client
):
    web = yaml.safe_load(compose_config(**SECRETS, **variables).stdout)["services"]["web"]
    for name, value in web["environment"].items():
        monkeypatch.setenv(name, value or "")
    gateway = int.from_bytes(bytes([172, 18, 0, 1]), sys.byteorder)
    routes = tmp_path / "route"
    routes.write_text(
        "Iface\tDestination\tGateway \tFlags\n"
        f"eth0\t00000000\t{gateway:08X}\t0003\neth0\t000012AC\t00000000\t0001\n"
    )
    settings.TRUSTED_PROXIES = trusted_proxies(routes)
    request = rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR="10.9.9.9, 10.0.0.7")

    assert client_address(request) == client


@pytest.mark.parametrize("start", ["from benchdash import __main__", "import benchdash.wsgi"])
def test_an_old_sqlite_is_refused_with_the_remedy(tmp_path, start):
    old = "import sqlite3 as s; s.sqlite_version, s.sqlite_version_info = '3.34.1', (3, 34, 1)"
    command = [sys.executable, "-c", f"{old}; {start}", "token", "lab"]
    done = subprocess.run(command, cwd=ROOT, env=Site(tmp_path).env, capture_output=True, text=True)

    assert done.returncode == 1
    assert all(words in done.stderr for words in ("SQLite 3.34.1", "3.35", "DATABASE_URL"))


def test_the_deployment_check_is_clean_behind_tls(tmp_path):
    site = Site(tmp_path, BENCHDASH_PUBLIC_URL="https://benchdash.example.org")

    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.parametrize(
    "name, value",
    [
        ("BENCHDASH_MAX_CELLS", "many"),
        ("BENCHDASH_PUBLIC_URL", "benchdash.example.org"),
        ("DATABASE_URL", "mysql://root:hush@localhost/db"),
        ("REDIS_URL", "rediss://:hush@localhost/0?ssl_cert_reqs=requird"),
        ("REDIS_URL", "rediss://:hush@localhost/0?ssl_ca_certs=/no/such.pem"),
    ],
)
def test_a_mistaken_setting_is_named_without_its_password(tmp_path, name, value):
    site = Site(tmp_path, **{name: value})
    done = subprocess.run([*site.command, "check"], env=site.env, capture_output=True, text=True)

    assert done.returncode == 1 and name in done.stderr
    assert "hush" not in done.stderr and "Traceback" not in done.stderr
