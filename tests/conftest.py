"""Fixtures for all tests. `--database=postgresql` runs those that use Django's database there."""

import gc
import os

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support import services
from tests.support.api import Api
from tests.support.pages import demo_site, lab, open_page, page  # noqa: F401
from tests.support.site import Site

_SERVERS = {"site", "demo_site", "browser", "postgresql", "redis", "mariadb", "live_server"}
_START_PROGRAMS = ("tests/agent/", "tests/operating/", "tests/test_installed.py")

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.addoption("--quick", action="store_true", help="only tests that start no other program")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_configure(config):
    config.addinivalue_line("markers", "both_databases: a test of `demo_site` on PostgreSQL too")
    config.addinivalue_line("markers", "one_database: no different on PostgreSQL, so run once")
    config.addinivalue_line("markers", "slow: not in `make quick`; on PostgreSQL only if FULL")


def pytest_collection_modifyitems(config, items):
    if config.getoption("database") == "postgresql":
        items[:] = [item for item in items if _runs_on_both_databases(item)]
    if config.getoption("quick"):
        items[:] = [item for item in items if _is_quick(item)]
    # Files of slow tests go first, so that no process is left alone with one at the end.
    slow_files = {item.path for item in items if not _is_quick(item)}
    items.sort(key=lambda item: item.path not in slow_files)


def pytest_collection_finish():
    """The collector would otherwise walk every library and test again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def _is_quick(item):
    is_slow = item.get_closest_marker("slow") or item.nodeid.startswith(_START_PROGRAMS)
    return not (is_slow or _SERVERS.intersection(item.fixturenames))


def _runs_on_both_databases(item):
    if item.get_closest_marker("one_database"):
        return False
    fixtures = {"db", "transactional_db", "django_db_setup"}
    is_marked = item.get_closest_marker("django_db") or item.get_closest_marker("both_databases")
    return is_marked or fixtures.intersection(item.fixturenames)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if request.config.getoption("database") == "postgresql":
        from django.db import connections

        server = request.getfixturevalue("postgresql")
        connections.settings["default"].update(
            ENGINE="django.db.backends.postgresql",
            NAME="benchdash",
            USER="postgres",
            HOST="127.0.0.1",
            PORT=server.port,
            OPTIONS={},
        )
        connections["default"] = connections.create_connection("default")


@pytest.fixture
def api(db):
    """A full token of the private project `lab`."""
    return Api("lab")


@pytest.fixture(scope="session")
def postgresql():
    with services.PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with services.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with services.MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A running embedded installation that tests share: give each test a project of its own."""
    with Site(tmp_path_factory.mktemp("site")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    from tests.support.processes import chromium

    # Playwright keeps an event loop open in this thread, which Django would take for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        launched = playwright.chromium.launch(executable_path=chromium(), args=quiet)
        yield launched
        launched.close()
