"""Importing in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible
from tests.support.processes import wait_until
from tests.support.samples import SYSBENCH
from tests.support.shared import FIXTURES

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def importer(open_page, lab):
    page = open_page("editor")
    page.goto(f"{lab.url}import/")
    return page


def confirm(page, runs):
    page.get_by_role("button", name=f"Import {runs}").click()
    expect(page.get_by_role("status")).to_contain_text(f"Imported {runs}")


def test_a_pasted_table_is_stored_once_its_columns_are_put_right(importer, lab):
    importer.get_by_label("Or paste").fill("build threads score\n5.10 1 100\n5.10 8 700")
    expect(importer.locator("#preview .error")).to_be_visible()
    assert_accessible(importer)

    importer.get_by_label("Role of score").select_option("higher")
    expect(importer.locator("#preview h2")).to_have_text("Read as table: 2 new runs")
    assert lab.runs() == []
    assert_accessible(importer)
    confirm(importer, "2 runs")

    assert [(run["dimensions"], run["metrics"]) for run in lab.runs()] == [
        ({"build": "5.10", "threads": "1"}, {"score": 100}),
        ({"build": "5.10", "threads": "8"}, {"score": 700}),
    ]


def test_dropped_files_take_labels_from_their_names(importer, lab):
    other = (FIXTURES / "sysbench" / "oltp_read_write.log").read_text()
    importer.get_by_label("Labels from file names").fill("{kernel}.log")
    importer.evaluate(DROP, [["4.9.log", SYSBENCH], ["5.10.log", other], ["notes.txt", "hello"]])

    expect(importer.get_by_role("group", name="Files")).to_contain_text("notes.txt")
    confirm(importer, "2 runs")
    assert [run["dimensions"]["kernel"] for run in lab.runs()] == ["4.9", "5.10"]


def test_a_corrected_table_replaces_the_first(importer, lab):
    importer.goto(lab.upload("threads,qps\n1,10\n")["url"])
    importer.get_by_role("link", name="Replace with a correction").click()
    file = {"name": "fixed.csv", "mimeType": "text/csv", "buffer": b"threads,qps\n1,100\n"}
    importer.locator("#file").set_input_files(file)

    confirm(importer, "1 run")
    assert [run["metrics"] for run in lab.runs()] == [{"qps": 100}]


def drop_from_disk(page, *paths):
    """A drop as the desktop makes it: only that can hold a folder."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 250, "data": data})


@pytest.mark.slow
def test_a_folder_of_1001_files_and_a_second_drop_are_read_together(importer, lab, tmp_path):
    kernel = "4.9" + "é" * 60
    (tmp_path / kernel).mkdir()
    (tmp_path / kernel / "ro.log").write_text(SYSBENCH)
    for number in range(1000):
        (tmp_path / kernel / f"{number}.txt").touch()
    (tmp_path / "5.10").mkdir()
    (tmp_path / "5.10/ro.log").write_text((FIXTURES / "sysbench/oltp_read_write.log").read_text())

    drop_from_disk(importer, tmp_path / kernel)
    expect(importer.locator("#chosen")).to_contain_text("1,001 files")
    drop_from_disk(importer, tmp_path / "5.10")
    importer.get_by_role("button", name="Use this pattern").click()
    expect(importer.locator("#pattern")).to_have_value("{part1}/ro.log")
    importer.locator("#pattern").fill("{kernel}/ro.log")
    confirm(importer, "2 runs")

    assert {run["dimensions"]["kernel"] for run in lab.runs()} == {kernel, "5.10"}


@pytest.mark.slow
def test_a_late_preview_wipes_no_typing_and_takes_no_click(importer, lab):
    importer.get_by_label("Or paste").fill("build,threads,qps\na,1,100\nb,1,700")
    name, held = importer.get_by_label("Name of build"), []
    expect(name).to_be_visible()
    importer.route("**/import/", lambda route: held.append(route))

    def answer_once_asked(meanwhile):
        wait_until(lambda: importer.wait_for_timeout(20) or held, "a preview to be asked for")
        meanwhile()
        with importer.expect_event("requestfinished"):
            held.pop().continue_()
        importer.wait_for_timeout(50)

    name.press_sequentially("ker")
    answer_once_asked(lambda: name.press_sequentially("nel"))
    assert name.input_value() == "kernel"
    importer.locator("#confirm").hover()
    answer_once_asked(importer.mouse.down)
    importer.mouse.up()

    expect(importer.get_by_role("heading", name="2 runs", exact=True)).to_be_visible()
    assert [run["dimensions"]["kernel"] for run in lab.runs()] == ["a", "b"]


@pytest.mark.slow
def test_the_preview_tells_what_a_second_import_would_change(importer, lab):
    lab.upload(SYSBENCH, "label=disk=nvme")
    lab.upload("threads,qps\n1,10\n8,70\n")
    preview, labels = importer.locator("#preview"), importer.get_by_label("Labels for every run")

    labels.fill("disk=sata\nfs=xfs")
    importer.get_by_label("Or paste").fill(SYSBENCH)
    expect(importer.locator("#confirm")).to_have_text("Update 1 stored run")
    expect(preview.locator("dl")).to_contain_text("nvme")
    expect(preview).not_to_contain_text("sata")

    importer.get_by_label("Or paste").fill("threads,qps\n1,10\n8,70\n")
    expect(preview).to_contain_text("doubles the data")
    importer.get_by_label("Replace that upload instead").check()
    confirm(importer, "2 runs")
    assert [run["dimensions"]["fs"] for run in lab.runs("threads=8", "disk=sata")] == ["xfs"]
    assert len(lab.runs()) == 3


@pytest.mark.slow
def test_advice_names_the_pages_controls_and_one_role_changes_no_other(importer, lab):
    table = "| Threads | 4.14.0 | 4.14.11 | 5.10 |\n|-|-|-|-|\n"
    table += "| 1 | 100 | 90 | 95 |\n| 8 | 700 | 650 | 660 |"
    importer.get_by_label("Or paste").fill(table)
    expect(importer.locator("#preview .error")).to_contain_text("under “The cells hold the metric”")
    expect(importer.locator("#preview .error")).not_to_contain_text("=")

    importer.get_by_label("The cells hold the metric").fill("qps")
    expect(importer.locator("#confirm")).to_have_text("Import 6 runs")
    importer.get_by_label("Role of 4.14.0").select_option("ignore")
    confirm(importer, "4 runs")
    assert {run["dimensions"]["variant"] for run in lab.runs()} == {"4.14.11", "5.10"}
