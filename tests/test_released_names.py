"""The Python names that a release offered stay where they are, and take the same arguments."""

import inspect
import json
from pkgutil import resolve_name

import pytest

from benchdash.celery import app
from tests.support.shared import FIXTURES


@pytest.mark.parametrize("listing", sorted(FIXTURES.glob("names-*.json")), ids=lambda f: f.stem)
def test_released_names_keep_their_parameters(listing):
    for name, released in json.loads(listing.read_text()).items():
        found = resolve_name(name)
        if released is not None:
            parameters = list(inspect.signature(found).parameters.values())
            kept, added = parameters[: len(released)], parameters[len(released) :]
            assert [one.name for one in kept] == released, name
            assert all(one.default is not one.empty for one in added), name


def test_messages_queued_by_a_release_still_find_their_task():
    app.loader.import_default_modules()

    assert "benchdash.compute_comparison" in app.tasks
