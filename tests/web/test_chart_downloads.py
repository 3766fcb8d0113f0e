import struct
from xml.etree import ElementTree

import pytest

from tests.support.pages import draw_charts
from tests.support.tables_of_runs import design, table

ODD = "<b>&$x$"


@pytest.mark.slow
def test_a_chart_downloads_with_its_title_and_legend_from_the_page_and_the_file(
    open_page, lab, tmp_path
):
    runs = design(
        lambda run: {"qps": 100 * run["threads"]}, noise=0.01, malloc=["glibc", ODD],
        threads=[1, 8], repetition=[1, 2],
    )  # fmt: skip
    lab.upload(table(runs))
    made = lab.api("~/comparisons/", {"by": ["malloc"], "title": f"Of {ODD}"})
    exported = lab.site.api(f"comparisons/{made['id']}/export.html", lab.token)
    (file := tmp_path / "report.html").write_bytes(exported.body)
    page = open_page("viewer")

    for address in (made["url"], file.as_uri()):
        page.goto(address)
        draw_charts(page)
        figure = page.locator("figure:has(.legendtext:has-text('baseline'))").first
        saved = {}
        for format in ("SVG", "PNG"):
            with page.expect_download() as download:
                figure.get_by_role("button", name=f"Download as {format}").click()
            assert download.value.suggested_filename.endswith(format.lower())
            saved[format] = download.value.path().read_bytes()

        picture = ElementTree.fromstring(saved["SVG"])
        texts = ["".join(one.itertext()) for one in picture.iterfind(".//{*}text")]
        assert texts[:2] == [f"Of {ODD}", figure.locator("figcaption b").inner_text()]
        assert any(ODD in one for one in texts[2:]) and any("baseline" in one for one in texts[2:])
        size = tuple(2 * int(picture.get(side)) for side in ("width", "height"))
        assert struct.unpack(">II", saved["PNG"][16:24]) == size
