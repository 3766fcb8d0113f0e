"""Renaming a host, which may merge two, and undoing that.

`Project.host_names` maps the name that a run is sent with to the name that it is shown under. A
rename's `Change.rename` holds:

- `host`, `name`: the shown name before and after
- `sent`: {name sent: name shown before}, for the entries of `host_names` that it changed
- `newest_run`: the id of the project's newest run at the time
- `undone`: true once it has been undone
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db import transaction

from runs.catalog import Selection, details_of, filter_for, select
from runs.ingest.changes import record_change
from runs.ingest.curation import EDITED, Conflict, Edit, apply_edit
from runs.ingest.delivery import checked_labels
from runs.ingest.ledger import Ledger
from runs.jsontext import storable
from runs.models import Change, Project, sql
from runs.problems import Notice, Refusal


@dataclass(frozen=True, slots=True)
class HostRename:
    #: The host's name now.
    name: str
    run_count: int
    #: None if nothing changed.
    change: Change | None = None
    warnings: list[Notice] = field(default_factory=list)


class WouldMerge(Conflict):
    pass


def runs_of_host(project: Project, name: str) -> Selection:
    return select(project, [filter_for("host", name)])


def rename_host(project: Project, by: str, old: str, new: str, *, may_merge: bool) -> HostRename:
    """Renames the host in its stored runs, and in those that it uploads from now on."""
    old, new = storable(old), checked_labels({"host": new}, settings.LIMITS)["host"]
    with _locked(project) as ledger:
        names = project.host_names
        found = list(runs_of_host(project, old).queryset().values_list(*EDITED))
        sent = {name: old for name, shown in names.items() if shown == old}
        # An entry for `old` is about another machine, if any is shown under that name.
        if old not in names or not (sent or found):
            sent[old] = names.get(old, old)
        if old == new or not (found or set(sent.values()) - {new}):
            return HostRename(new, 0)
        warnings = _merge_warnings(project, old, new, may_merge)
        changed = apply_edit(ledger, found, Edit(labels={"host": new}, renames_host=True))
        _show_as(project, dict.fromkeys(sent, new))
        newest = project.runs.order_by("-id").values_list("id", flat=True).first() or 0
        change = record_change(
            project,
            by,
            f"Merged the host {old} into {new}" if warnings else f"Renamed the host {old} to {new}",
            changed=changed,
            filters=[filter_for("host", new)],
            rename={"host": old, "name": new, "sent": sent, "newest_run": newest},
        )
    if not found:
        message = (
            f"No stored run has the host {old}, so this renames only those that it sends later."
        )
        warnings.append(Notice("unknown-host", message))
    return HostRename(new, len(changed), change, warnings)


def undo_rename(change: Change, by: str) -> HostRename:
    """Gives the earlier name back to the renamed runs, and to those that the host has sent since.

    The runs of the host that it was merged into stay as they are.
    """
    project = change.project
    with _locked(project) as ledger:
        change.refresh_from_db(fields=["rename"])
        rename: dict[str, Any] = change.rename or {}
        old, new = rename["host"], rename["name"]
        if rename.get("undone"):
            return HostRename(old, 0)
        if later := _later_rename(change):
            raise Conflict(
                "renamed-since",
                f"A later change builds on this one: {later.description}. Undo that first.",
                change=later.pk,
            )
        changed = []
        for name, found in _by_earlier_name(change, rename).items():
            changed += apply_edit(ledger, found, Edit(labels={"host": name}, renames_host=True))
        _show_as(project, rename["sent"])
        change.rename = {**rename, "undone": True}
        change.save(update_fields=["rename"])
        description = f"Undid the renaming of the host {old} to {new}"
        filters = [filter_for("host", old)]
        undoing = record_change(project, by, description, changed=changed, filters=filters)
    return HostRename(old, len(changed), undoing)


def rename_by_id(project: Project, pk: int) -> Change:
    if not (change := project.changes.filter(pk=pk, rename__isnull=False).first()):
        raise Refusal("unknown-change", "That change is not the rename of a host of this project.")
    return change


def standing_renames(project: Project) -> list[Change]:
    """The renames that have not been undone, newest first."""
    renames = project.changes.filter(rename__isnull=False).defer("run_ids").order_by("-id")
    return [change for change in renames if change.can_be_undone]


def _merge_warnings(project: Project, old: str, new: str, may_merge: bool) -> list[Notice]:
    if not (count := runs_of_host(project, new).count()):
        return []
    if not may_merge:
        raise WouldMerge(
            "host-exists",
            f"There is a host {new} already, so this would merge two hosts. Nothing was changed. "
            'Choose another name, or send "merge": true if they are one machine.',
            run_count=count,
        )
    message = (
        f"There was a host {new} already, so the runs of {old} now count as its runs. "
        "If they are two machines, undo the rename."
    )
    return [Notice("hosts-merged", message, {"run_count": count})]


def _later_rename(change: Change) -> Change | None:
    """One that moved these runs on, or gave their earlier name to others.

    A further merge into the same host does neither.
    """
    own: Any = change.rename
    names = (own["host"], own["name"])
    for later in standing_renames(change.project):
        other: Any = later.rename
        is_of_same_runs = other["host"] in names or other["sent"].keys() & own["sent"].keys()
        if later.pk > change.pk and (is_of_same_runs or other["name"] == own["host"]):
            return later
    return None


def _by_earlier_name(change: Change, rename: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The runs that have their name through this rename, by the name they would have without."""
    renamed = set(change.changed_ids().tolist())
    found = list(runs_of_host(change.project, rename["name"]).queryset().values_list(*EDITED))
    earlier: dict[str, list[Any]] = defaultdict(list)
    for some in sql.chunks(found, 1000):
        details = details_of([row[0] for row in some])
        for row in some:
            pk, _, curation, *_ = row
            sent_as = details.get(pk, {}).get("sent_host")
            if not sent_as and pk > rename["newest_run"]:
                sent_as = rename["name"]
            # Deleting an upload can leave a renamed run with the host that another upload gave it.
            if sent_as and "host" not in (curation or {}).get("labels", {}):
                if sent_as in rename["sent"]:
                    earlier[rename["sent"][sent_as]].append(row)
            elif pk in renamed:
                earlier[rename["host"]].append(row)
    return earlier


def _show_as(project: Project, names: Mapping[str, str]) -> None:
    merged = {**project.host_names, **names}
    project.host_names = {sent: shown for sent, shown in merged.items() if sent != shown}
    project.save(update_fields=["host_names"])


@contextmanager
def _locked(project: Project) -> Iterator[Ledger]:
    with transaction.atomic():
        ledger = Ledger(project)
        ledger.lock()
        project.refresh_from_db(fields=["host_names"])
        yield ledger
        ledger.close()
