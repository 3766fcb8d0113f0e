"""Things for a route's address to name, which only some routes need."""

import json

from tests.support.api import accepted
from tests.support.nightlies import nightlies


def make_watch(api):
    return accepted(api.post("~/watches/", {"name": "nightly", "filter": ["branch=main"]}))["name"]


def make_alert(api):
    """It is of the watch `nightly`."""
    api.upload(json.dumps([*nightlies(range(8)), *nightlies([8], level=0.8)]))
    make_watch(api)
    return accepted(api.get("~/alerts/"))["results"][0]["id"]


def make_profile(api, run):
    address = api.address(f"runs/{run}/profiles/")
    return accepted(api.client.post(address, "main;scan 1", "text/plain"))["id"]
