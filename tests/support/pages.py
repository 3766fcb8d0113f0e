"""Pages in Chromium. tests/conftest.py offers these fixtures to every test.

`page` is a visitor who has not signed in; `open_page(**options)` makes more, with the options of
Playwright's `new_context` (PHONE, color_scheme="dark", java_script_enabled=False). Their addresses
are relative to `demo_site`. A test fails if any of them logged an error that it did not expect.

Under `--database=postgresql` the site runs on PostgreSQL and Redis with a worker, and the tests
marked `both_databases` run again.
"""

import json
from contextlib import ExitStack
from urllib.parse import unquote, urlencode

import pytest
import requests
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.processes import wait_until
from tests.support.site import Site, fetch

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 800}}
SPARE_PROJECTS = 100

# One start of Django makes everything that the tests will need, since each start takes a second.
_PREPARE = f"""
import json
from django.test import Client
from runs.access.tokens import issue_token
from runs.models import Membership, Project, User

names = ("owner", "editor", "viewer", "outsider")
users = {{name: User.objects.create_user(name) for name in names}}
users["admin"] = User.objects.create_superuser("admin")
sessions, tokens = {{}}, {{}}
for name, user in users.items():
    client = Client()
    client.force_login(user)
    sessions[name] = client.cookies["sessionid"].value
for number in range({SPARE_PROJECTS}):
    project = Project.objects.create(slug=f"lab-{{number}}")
    tokens[project.slug] = issue_token(project, "full")
    for role in ("owner", "editor", "viewer"):
        Membership.objects.create(project=project, user=users[role], role=role)
print(json.dumps([sessions, tokens]))
"""


class Lab:
    """A private project of the demo site, with the members owner, editor and viewer."""

    def __init__(self, site, slug, token):
        self.site, self.slug, self.token = site, slug, token
        self.url = f"/p/{slug}/"

    def api(self, path, body=None, method=None):
        """The JSON of a request that must succeed. `~/` is the project's own path.

        A comparison that a busy machine has not yet computed is waited for.
        """
        path = path.replace("~/", f"projects/{self.slug}/", 1)
        reply = self.site.api(path, self.token, body, method)
        assert 200 <= reply.status < 300, reply.body
        if reply.status == 202 and path.endswith("/comparisons/"):
            own = f"comparisons/{reply.json()['id']}/"
            wait_until(lambda: self.api(own)["status"] != "pending", "the comparison")
            return self.api(own)
        return reply.json() if reply.body else None

    def upload_form(self, **parts):
        """An upload the way that the agent sends one."""
        files = {
            name: json.dumps(part) if isinstance(part, dict) else part
            for name, part in parts.items()
        }
        reply = requests.post(
            f"{self.site.url}/api/v1/projects/{self.slug}/uploads/",
            files=files,
            headers={"Authorization": f"Bearer {self.token}"},
        )
        assert reply.ok, reply.text
        return reply.json()

    def runs(self, *filters):
        return self.api(f"~/runs/?{urlencode({'filter': filters}, doseq=True)}")["results"]

    def upload(self, content, query=""):
        return self.api(
            f"~/uploads/?{query}", content.encode() if isinstance(content, str) else content
        )


@pytest.fixture(scope="session")
def demo_site(request, tmp_path_factory):
    """A server with the demo's public projects. Leave those as they are: change a `lab`."""
    folder, variables = tmp_path_factory.mktemp("demo"), {}
    if request.config.getoption("database") == "postgresql":
        variables["DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
        variables["REDIS_URL"] = request.getfixturevalue("redis").url.removesuffix("0") + "9"
    with ExitStack() as stack:
        site = stack.enter_context(Site(folder, "--workers", "1", "--demo", **variables))
        if variables:
            stack.enter_context(site.worker())
        printed = site.run("shell", "--no-imports", "-c", _PREPARE)
        site.sessions, site.spare_projects = json.loads(printed.splitlines()[-1])
        wait_until(lambda: fetch(f"{site.url}/readyz").json()["pending"] == 0, "the demo's work")
        yield site


@pytest.fixture
def lab(demo_site):
    return Lab(demo_site, *demo_site.spare_projects.popitem())


@pytest.fixture
def open_page(browser, demo_site):
    """`open_page("editor")` is signed in: as owner, editor, viewer, outsider or admin."""
    pages = []

    def opened(user=None, **options):
        context = browser.new_context(base_url=demo_site.url, **{**DESKTOP, **options})
        context.set_default_timeout(30_000)
        expect.set_options(timeout=30_000)
        if user:
            cookie = {"name": "sessionid", "value": demo_site.sessions[user], "url": demo_site.url}
            context.add_cookies([cookie])
        pages.append(watched(context.new_page()))
        return pages[-1]

    yield opened
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors, errors


@pytest.fixture
def page(open_page):
    return open_page()


def watched(page):
    """Gathers console errors, policy violations among them, in `page.errors`."""
    page.errors = []
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    return page


def expect_status(page, status):
    """Chromium logs every 4xx as an error. This takes one that the test meant to cause."""
    logged = [error for error in page.errors if f"status of {status}" in error]
    assert logged, page.errors
    page.errors.remove(logged[0])


def settled(page, query):
    """Waits until the address has this query and the new form is ready for the next change."""
    page.wait_for_url(lambda url: unquote(url).partition("?")[2] == query)
    expect(page.locator(".htmx-request, .htmx-settling, .htmx-added")).to_have_count(0)


def draw_charts(page):
    """Scrolls to each visible chart and waits until it is drawn. Returns how many there are."""
    charts = page.locator("[data-chart]:visible").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        expect(chart).to_have_attribute("data-state", "drawn", timeout=30_000)
    return len(charts)


def assert_accessible(page):
    """No serious or critical finding of axe, and nothing that makes the page scroll sideways."""
    violations = Axe().run(page).response["violations"]
    serious = [
        (violation["id"], [node["html"][:200] for node in violation["nodes"][:3]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
    assert not serious, (page.url, serious)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
