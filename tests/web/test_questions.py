"""What the builder suggests, and which test its address stands for."""

import html
import re

import pytest

from tests.support.experiments import PTI
from tests.support.people import signed_in


def test_what_varies_is_what_varies_among_the_filtered_runs(api):
    api.upload(PTI, "experiment=first")
    api.upload("disk,workload,qps\nssd,scan,2\nhdd,scan,1\n", "experiment=second")
    viewer = signed_in("viewer", api.project)

    def suggested(text):
        page = viewer.get("/p/lab/compare/", {"filter": text}).text
        return re.findall(r'class="card" href="/p/lab/compare/\?(.*?)"', html.unescape(page))

    assert suggested("malloc=glibc") == ["by=pti&filter=malloc=glibc"]
    assert suggested("experiment=second") == ["by=disk&filter=experiment=second"]


@pytest.mark.parametrize(
    ("query", "test"), [("", "auto"), ("&test=welch", "welch"), ("&pair_by=repetition", "paired")]
)
def test_the_builder_uses_auto_unless_its_address_asks_for_another_test(api, query, test):
    api.upload(PTI)
    page = signed_in("viewer", api.project).get(f"/p/lab/compare/?by=pti{query}")

    assert page.context["comparison"].request["test"] == test


def test_changing_a_permalink_s_question_keeps_its_test(api):
    api.upload(PTI)
    viewer = signed_in("viewer", api.project)
    address = viewer.get(api.compare(by=["pti"])["url"]).context["question_url"]

    assert viewer.get(address).context["comparison"].request["test"] == "welch"
