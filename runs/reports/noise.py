"""What reports say of the noise that verdicts rest on, and how they mark a provisional one."""

from collections import defaultdict

from runs.analysis import wording
from runs.analysis.document import Cell, Document

PROVISIONAL = "†"
PROVISIONAL_MEANING = f"provisional: {wording.PROVISIONAL_NOTE}"
_SOURCES = {"runs": "from these runs", "history": "from history", "stated": "as stated"}


def is_provisional(cell: Cell) -> bool:
    return "provisional" in cell["flags"]


def has_provisional(document: Document) -> bool:
    return any(map(is_provisional, document["cells"]))


def verdict_of(cell: Cell) -> str:
    return cell["verdict"] + ", provisional" * is_provisional(cell)


def marked_change(cell: Cell) -> str:
    """`† -8.6% ▼`. The mark comes first, so that a column's digits stay in line."""
    mark = f"{PROVISIONAL} " * is_provisional(cell)
    return f"{mark}{wording.change(cell['ratio'])} {wording.SYMBOLS[cell['verdict']]}"


def noise_of(cell: Cell) -> str:
    """`1.5% from history`, or "" for a cell that has none."""
    source = cell["noise_from"]
    return f"{wording.percent(cell['noise'])} {_SOURCES[source]}" if source else ""


def noise_summary(document: Document) -> str:
    """`Noise: 0.8% to 1.5% from history in 6 cells; 2.0% as stated in 1 cell.`"""
    found = defaultdict(list)
    for cell in document["cells"]:
        if cell["noise_from"] and cell["noise"] is not None:
            found[cell["noise_from"]].append(cell["noise"])
    parts = []
    for source, values in found.items():
        ends = " to ".join(dict.fromkeys(map(wording.percent, (min(values), max(values)))))
        parts.append(f"{ends} {_SOURCES[source]} in {wording.count(len(values), 'cell')}")
    return f"Noise: {'; '.join(parts)}." if parts else ""


def baseline_builds(document: Document) -> str:
    """`its last 10 builds, 1027 to 1036`, or "" unless the baseline is made of builds."""
    if not (builds := document["baseline_builds"]):
        return ""
    ends = " to ".join(dict.fromkeys((builds[0], builds[-1])))
    return f"its last {wording.count(len(builds), 'build')}, {ends}"
