"""What the import page says of a dry run: the runs as they would be stored, and what to do next."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from django.db.models import F, QuerySet

from benchdash_agent.proposal import propose
from runs.analysis.wording import count, listing
from runs.catalog.records import COLUMNS, records_from
from runs.dimensions import sort_key
from runs.ingest import Receipt
from runs.ingest.drafts import Draft
from runs.jsontext import storable
from runs.models import Project, Run, Upload, sql
from runs.web.run_table import RunRow, in_reading_order, run_table

_EXAMPLES, _SURVEYED = 10, 20_000
#: How many earlier tables, and how many rows of each, are checked for the same figures.
_EARLIER_TABLES, _ROWS_CHECKED = 20, 200


def understood(project: Project, receipt: Receipt, *, has_pattern: bool) -> dict[str, Any]:
    drafts, reading = _as_stored(project, receipt), receipt.reading
    lines = [RunRow.of_draft(draft) for draft in drafts[:_EXAMPLES]]
    with_runs = [file.path for file in reading.files if file.run_count]
    return {
        "receipt": receipt,
        "action": _action(receipt),
        "files": storable([asdict(file) for file in reading.files]),
        "dimensions": _values_by_key(drafts),
        "metric_names": sorted({name for draft in drafts for name in draft.metrics}),
        "listed_count": len(lines),
        "table": run_table(lines, {**project.metrics, **reading.declared}),
        "proposed": "" if has_pattern else storable("\n".join(propose(with_runs))),
        "same_figures": _upload_with_same_figures(project, receipt),
    }


def _action(receipt: Receipt) -> str:
    """The words on the button."""
    added, filled = (
        count(receipt.run_count, "run"),
        count(len(receipt.matches.filled), "stored run"),
    )
    if receipt.matches.filled:
        return f"Import {added} and update {filled}" if receipt.run_count else f"Update {filled}"
    return f"Import {added}" if receipt.run_count else "Keep the file, with no new run"


def _records(project: Project, runs: QuerySet[Run]) -> Iterable[Any]:
    return records_from(project, list(runs.values_list(*COLUMNS)))


def _as_stored(project: Project, receipt: Receipt) -> list[Draft]:
    """A run that the project has keeps its labels, and gains only the keys that it lacks."""
    matches, drafts = receipt.matches, receipt.drafts[:_SURVEYED]
    merged = {run.draft.position: run.draft for run in matches.completed}
    pks = [pk for draft in drafts if (pk := matches.duplicates.get(draft.position))]
    runs = Run.objects.filter(sql.Among(F("id"), pks)) if pks else Run.objects.none()
    stored = {record.pk: record for record in _records(project, runs)}
    for draft in drafts:
        pk = matches.duplicates.get(draft.position, 0)
        if pk in matches.filled:
            merged[draft.position] = matches.filled[pk][0].draft
        elif record := stored.get(pk):
            fields = (record.experiment, record.batch, record.repetition)
            merged[draft.position] = replace(
                draft, facts=record.group.facts, labels=record.group.labels, fields=fields
            )
    return [merged.get(draft.position, draft) for draft in drafts]


def _upload_with_same_figures(project: Project, receipt: Receipt) -> Upload | None:
    """A table's rows are told apart by their labels, so one more label makes them all new."""
    if not (figures := Counter(_figures(one.metrics) for one in receipt.matches.new if one.is_row)):
        return None
    earlier = project.uploads.filter(
        format=receipt.reading.format, replaced_by=None, run_count__gt=0
    )
    for upload in earlier.only("id", "name", "project", "received_at", "key").order_by("-pk")[
        :_EARLIER_TABLES
    ]:
        records = _records(project, upload.runs.order_by("pk")[:_ROWS_CHECKED])
        if (
            theirs := Counter(_figures(record.metrics) for record in records)
        ) and theirs <= figures:
            return upload
    return None


def _figures(metrics: Mapping[str, float]) -> tuple[float, ...]:
    return tuple(sorted(metrics.values()))


def _values_by_key(drafts: Sequence[Draft]) -> list[tuple[str, str]]:
    values = defaultdict(set)
    for draft in drafts:
        for key, value in draft.dimensions.items():
            values[key].add(value)
    return [
        (key, storable(listing(sorted(values[key], key=partial(sort_key, key)), 8)))
        for key in in_reading_order(values)
    ]


def in_page_words(message: str, controls: Mapping[str, str], roles: Mapping[str, str]) -> str:
    """A reader's advice, with the page's controls in place of the API's parameters."""

    def column(found: re.Match[str]) -> str:
        role = f"the role “{roles[found[2]]}”" if found[2] in roles else "a role"
        name = {None: "", "NAME": " and a name"}.get(found[3], f" and the name {found[3]}")
        return f"{role}{name} for the column {found[1]}"

    def control(found: re.Match[str]) -> str:
        label = f"“{controls[found[1]]}”"
        return f"{found[2]} under {label}" if found[2] != "NAME" else f"a name under {label}"

    names, end = "|".join([*roles, "ROLE"]), r"(?=[.,;)]*(?:\s|$))"
    worded = re.sub(rf"\bcolumn=(.{{1,200}}?):({names})\b(?::(\w+))?", column, message)
    worded = re.sub(r"(metric=(.{1,200}?)):higher or \1:lower", r"\1:higher or lower", worded)
    worded = re.sub(r"\bmetric=(.{1,200}?):(higher or lower|higher|lower)\b", _declaration, worded)
    worded = re.sub(rf"\b({'|'.join(controls)})=(\S+?){end}", control, worded)
    if worded != message:
        worded = re.sub(
            r"\b(?:add|upload again with)(?= the role| a role| a name| \S+ under “)",
            "choose",
            worded,
        )
        worded = re.sub(
            r"\b(?:Add|Choose with)(?= the role| a role| a name| \S+ under “)", "Choose", worded
        )
    return worded.replace("only with tables=1", "only if you tick “read tables too”")


def _declaration(found: re.Match[str]) -> str:
    column = "its column" if found[1] == "NAME" else f"the column {found[1]}"
    return f"the role “metric, {found[2]} is better” for {column}"
