"""The OpenAPI document: its snapshot, and requests generated from it.

After a change to the API: `python manage.py spectacular --file tests/api/openapi.yaml`.
"""

from pathlib import Path

import pytest
import schemathesis
import yaml
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from benchdash.wsgi import application
from tests.api.real_ids import make_alert, make_profile
from tests.support.api import accepted
from tests.support.experiments import NIGHTLY, PTI, agent_runs

SNAPSHOT = yaml.safe_load(Path(__file__).with_name("openapi.yaml").read_text())
OPERATIONS = [(path, method) for path, methods in SNAPSHOT["paths"].items() for method in methods]
CHECKS = [
    not_a_server_error, status_code_conformance, content_type_conformance,
    response_schema_conformance,
]  # fmt: skip


def test_the_served_schema_is_the_snapshot_and_is_valid(client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")

    assert client.get("/api/v1/schema/").json() == SNAPSHOT


@pytest.fixture(scope="module")
def schema():
    loaded = schemathesis.openapi.from_dict(SNAPSHOT)
    loaded.app = application
    return loaded


@pytest.fixture
def ids(api, path):
    """Requests reach the application in this thread, and must keep the test's transaction."""
    for parts in agent_runs():
        upload = accepted(api.send_form(parts.pop("file"), **parts))
    api.upload(PTI)
    api.upload(NIGHTLY)
    run, more = api.runs()[0], {}
    if "{profile}" in path:
        more["profile"] = make_profile(api, run["id"])
    if path.endswith("/profile/"):
        for one in api.runs("threads=1", "workload=read"):
            make_profile(api, one["id"])
        comparison = api.compare(by=["pti"], filter=["threads=1", "workload=read"])
    else:
        comparison = api.compare(by=["pti", "malloc"], metric=["qps"])
    if "/alerts/" in path or "/watches/" in path:
        more |= {"alerts": make_alert(api), "watch": "nightly"}
    # Last, since Django's test client connects them again after each request.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield {"runs": run["id"], "uploads": upload["id"], "comparisons": comparison["id"], **more}
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.slow
@pytest.mark.parametrize("path, method", OPERATIONS)
def test_no_request_gives_a_500_or_a_reply_outside_the_schema(api, schema, ids, path, method):
    operation = schema[path][method]
    real = {"project": "lab", "id": ids.get(path.split("/")[3]), "name": "means", "index": 0}
    real = {name: value for name, value in (ids | real).items() if f"{{{name}}}" in path}
    modes = schemathesis.GenerationMode
    cases = operation.as_strategy(generation_mode=modes.POSITIVE)
    if method in ("post", "patch") and "refresh" not in path:
        cases |= operation.as_strategy(generation_mode=modes.NEGATIVE)

    def check(case):
        case.path_parameters = real
        with transaction.atomic():
            response = case.call(headers={"Authorization": f"Bearer {api.token}"})
            transaction.set_rollback(True)
        case.validate_response(response, checks=CHECKS)
        return response.status_code

    if method == "get":
        assert (
            check(
                operation.Case(
                    query={"host": "db1"} if path.endswith(("periods/", "noise/")) else {}
                )
            )
            == 200
        )
    varies = SNAPSHOT["paths"][path][method]
    if "requestBody" in varies or len(varies.get("parameters", ())) > len(real):
        few = settings(
            max_examples=4 if path.endswith(".html") else 20,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        few(given(cases)(lambda case: check(case) and None))()
    else:
        assert check(operation.Case()) < 300
