"""A provisional verdict is marked, and its noise given, in every format."""

import csv
import io

from tests.support.people import signed_in

ONE_RUN_A_SIDE = "pti,workload,qps\noff,read,1000\non,read,700\n"


def test_every_format_marks_a_provisional_verdict_and_gives_its_noise(api):
    api.upload(ONE_RUN_A_SIDE)
    comparison = api.compare(by=["pti"], noise=0.015, title="PTI")
    own, viewer = f"comparisons/{comparison['id']}/", signed_in("viewer", api.project)

    for kind in ("md", "txt", "html?fragment=1"):
        text = " ".join(api.get(f"{own}export.{kind}").text.split())
        assert "† -30.0% ▼" in text and "† provisional" in text and "1.5% as stated" in text
    for page in (comparison["url"], "/p/lab/"):
        text = viewer.get(page).text
        assert 'aria-label="worse, provisional"' in text and "1.5% as stated in 1 cell" in text
    [line] = csv.DictReader(io.StringIO(api.get(f"{own}export.csv").text))
    assert "provisional" in line["flags"].split()
    assert (round(float(line["noise"]), 3), line["noise_from"]) == (0.015, "stated")
    [trace] = viewer.get(f"{comparison['url']}/charts/forest.json").json()["data"]
    assert trace["marker"]["symbol"] == ["diamond-open-dot"]
    assert trace["hovertext"][0].endswith("worse, provisional")


def test_a_verdict_from_repeated_runs_is_not_marked(api, document):
    assert "†" not in api.get(f"comparisons/{document['id']}/export.md").text
