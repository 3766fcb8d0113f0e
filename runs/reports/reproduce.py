"""The section "How to reproduce": commands, plans, what all runs shared, and the question."""

import json
from collections.abc import Iterator

from runs.analysis import wording
from runs.analysis.document import Document
from runs.analysis.spec import Spec
from runs.compare.procedure import Procedure
from runs.dimensions import CASE_FACTS, DATABASE_FACTS, HOST_FACTS, is_inert
from runs.reports.blocks import Block, Bullets, Paragraph, ReportSection, Subsection, Verbatim

NOT_SHARED = "A shared link does not show commands or plans. The project's members see them."
NOT_KEPT = "Commands and plans were not kept when this comparison was made. Refresh it to get them."
NOT_RECORDED = "These runs came without their commands. The agent records them."
_GROUPS = ("Host", "Client host", "Database", "Settings", "Benchmark", "Labels")


def reproduction(document: Document, procedure: Procedure | None, may_see: bool) -> ReportSection:
    return ReportSection("reproduce", "How to reproduce", [*_blocks(document, procedure, may_see)])


def _blocks(document: Document, procedure: Procedure | None, may_see: bool) -> Iterator[Block]:
    if not may_see:
        yield Paragraph(NOT_SHARED)
    elif procedure is None:
        yield Paragraph(NOT_KEPT)
    else:
        yield from _procedure(procedure)
    if common := _in_common(document):
        yield Subsection("The same in every run", [Bullets(common)])
    defaults: dict[str, object] = dict(Spec(()).as_json())
    spec = {key: value for key, value in document["spec"].items() if value != defaults.get(key)}
    yield Subsection("The comparison's spec", [Verbatim([json.dumps(spec, ensure_ascii=False)])])


def _procedure(procedure: Procedure) -> Iterator[Block]:
    if not (procedure["commands"] or procedure["plans"]):
        yield Paragraph(NOT_RECORDED)
    for plan in procedure["plans"]:
        yield Subsection(f"Plan of {plan['experiment']}", [Verbatim(plan["text"].splitlines())])
    lines = []
    for command in procedure["commands"]:
        lines += [f"# {' '.join(command['place'].split())}", *command["text"].splitlines()]
    if lines:
        note = "Each is that of a cell's last run, and is listed once. Passwords are masked."
        yield Subsection("Commands", [Verbatim(lines), Paragraph(note)])
    if procedure["is_partial"]:
        yield Paragraph("The other cells may have other commands or plans: see their runs' pages.")


def _in_common(document: Document) -> list[str]:
    groups: dict[str, list[str]] = {name: [] for name in _GROUPS}
    for entry in document["environment"]:
        key = entry["dimension"]
        if entry["role"] == "same" and not is_inert(key):
            values = wording.value_lists(entry["values"], entry["more"])
            known = [value for value in values if value != wording.NO_VALUE]
            groups[_group_of(key)] += [f"{key}={value}" for value in known[:1]]
    return [f"{name}: {'; '.join(pairs)}" for name, pairs in groups.items() if pairs]


def _group_of(key: str) -> str:
    if key in HOST_FACTS or key.startswith("mitigation."):
        return "Host"
    if key in CASE_FACTS or key.startswith("param."):
        return "Benchmark"
    if key in DATABASE_FACTS:
        return "Database"
    if key.startswith("client."):
        return "Client host"
    return "Settings" if key.startswith("setting.") else "Labels"
