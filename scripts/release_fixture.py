"""Leaves what this release stores for later ones to open: `python -m scripts.release_fixture`.

It writes a database, a backup and the API's replies to `tests/fixtures/releases/VERSION/`, and
the Python names on offer to `tests/fixtures/names-VERSION.json`.
"""

import gzip
import inspect
import json
import os
import sqlite3
import tempfile
from contextlib import closing
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import django

from benchdash import __version__
from tests.support.experiments import PTI, agent_runs
from tests.support.nightlies import nightlies
from tests.support.pages import Lab
from tests.support.processes import wait_until
from tests.support.releases import RELEASES, replies_of
from tests.support.samples import HAMMERDB
from tests.support.shared import FIXTURES
from tests.support.site import Site

_OWNER = """
from runs.models import Membership, Project, User
owner = User.objects.create_user("owner", password="a long enough phrase")
Membership.objects.create(project=Project.objects.get(), user=owner, role="owner")
"""


def fill(lab: Lab) -> list[str]:
    """Returns the API's paths to what it stored."""
    lab.site.run("shell", "-c", _OWNER)
    lab.upload(PTI)
    lab.upload((HAMMERDB / "stdout.log").read_bytes())
    for parts in agent_runs():
        lab.upload_form(**parts)
    run = lab.runs("tool=sysbench")[0]["id"]
    lab.api(f"runs/{run}/", {"notes": "Checked.", "labels": {"build": "5.10"}}, "PATCH")
    lab.api("~/runs/edit/", {"filter": ["repetition=3"], "excluded": True, "reason": "Noisy."})
    comparison = lab.api("~/comparisons/", {"by": ["pti"], "filter": ["malloc!="], "title": "PTI"})
    own = f"comparisons/{comparison['id']}/"
    lab.api(own, {"shared": True}, "PATCH")
    lab.api(f"runs/{run}/profiles/", b"main;scan;read 30\nmain;sort 10\n")
    progress = {"id": "a", "process": "b", "sequence": 1, "name": "sweep", "state": "stopped"}
    lab.api("~/experiments/", {**progress, "done": 1, "total": 4, "reason": "Interrupted."})
    lab.upload(json.dumps([*nightlies(range(8)), *nightlies([8, 9], level=0.8)]))
    lab.api("~/watches/", {"name": "nightly", "filter": ["branch=main"]})
    wait_until(lambda: lab.api("~/alerts/")["results"], "the alert")
    alert = lab.api("~/alerts/")["results"][0]["id"]
    lab.api(f"alerts/{alert}/", {"triage": "expected", "note": "A new default."}, "PATCH")
    names = ("runs", "uploads", "changes", "hosts", "experiments", "alerts")
    of_run = [f"runs/{run}/{part}" for part in ("", "series/", "profiles/")]
    return [*(f"projects/lab/{name}/" for name in names), *of_run, own, f"{own}runs/"]


def names_on_offer() -> dict[str, list[str] | None]:
    """Those of earlier releases and the others in their packages, each with its parameters."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "benchdash.settings"
    django.setup()
    names = {name for old in FIXTURES.glob("names-*.json") for name in json.loads(old.read_text())}
    for module in {name.partition(":")[0] for name in names}:
        names |= {f"{module}:{name}" for name in getattr(import_module(module), "__all__", ())}
    for name in [name for name in names if name.startswith("benchdash_client:")]:
        if inspect.isclass(found := resolve_name(name)):
            names |= {f"{name}.{member}" for member in vars(found) if member[0] != "_"}
    return {name: _parameters(resolve_name(name)) for name in sorted(names)}


def _parameters(found: Any) -> list[str] | None:
    try:
        return list(inspect.signature(found).parameters)
    except (TypeError, ValueError):
        return None


def main() -> None:
    folder = RELEASES / __version__
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Site(scratch) as site:
        lab = Lab(site, "lab", site.token("lab"))
        replies = replies_of(site, lab.token, fill(lab))
        site.run("backup", "--force", folder / "backup.zip")
        copy = Path(scratch, "copy.sqlite3")
        with closing(sqlite3.connect(Path(scratch, "data", "benchdash.sqlite3"))) as database:
            database.execute("VACUUM INTO ?", [str(copy)])
        (folder / "benchdash.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes()))
        os.environ["BENCHDASH_DATA_DIR"] = site.env["BENCHDASH_DATA_DIR"]
        lines = [
            f" {json.dumps(name)}: {json.dumps(one)}" for name, one in names_on_offer().items()
        ]
    (FIXTURES / f"names-{__version__}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    expected = json.dumps({"token": lab.token, "replies": replies})
    (folder / "expected.json.gz").write_bytes(gzip.compress(expected.encode()))


if __name__ == "__main__":
    main()
