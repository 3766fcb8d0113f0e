"""The commands and plans that made a comparison's runs, frozen with it.

They name paths, addresses and scripts, so a shared link does not show them.
"""

import shlex
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

import numpy as np
import orjson
from django.db.models.fields.json import KeyTransform
from numpy.typing import NDArray

from benchdash_agent.passwords import remove_from_command, remove_passwords
from runs.analysis import wording
from runs.analysis.arrangement import Arrangement
from runs.models import Experiment, Project, Upload
from runs.models.sql import query
from runs.stats.arrays import Indices

#: Whatever the number of runs, only so many are looked up: the last of each side of a cell.
MOST_SIDES = 200
MOST_COMMANDS, MOST_PLANS = 20, 3
_LONGEST_COMMAND, _LONGEST_PLAN = 2000, 20_000
_MOST_EXPERIMENTS = 200
_CUT = " [cut short]"


class Command(TypedDict):
    #: The first cell and variant that it measured.
    place: str
    text: str


class Plan(TypedDict):
    experiment: str
    text: str


class Procedure(TypedDict):
    commands: list[Command]
    plans: list[Plan]
    #: Whether these limits may have left some out.
    is_partial: bool


class Origins(NamedTuple):
    """For each selected run: its key, as in `RunTable.ids`, and its upload's database id."""

    ids: NDArray[np.uint8]
    uploads: Indices

    def uploads_of(self, keys: list[bytes]) -> dict[bytes, int]:
        """For these keys, and for the few others that begin as one of them does."""
        is_wanted = np.zeros((256, 256), bool)
        is_wanted[[key[0] for key in keys], [key[1] for key in keys]] = True
        runs = np.flatnonzero(is_wanted[self.ids[:, 0], self.ids[:, 1]])
        return dict(zip(map(bytes, self.ids[runs]), self.uploads[runs].tolist(), strict=True))


def freeze_procedure(project: Project, layout: Arrangement, origins: Origins) -> Procedure:
    places = _last_runs(layout)
    keys = list(places)[:MOST_SIDES]
    upload_of = origins.uploads_of(keys)
    found = Upload.objects.filter(pk__in={upload_of[key] for key in keys})
    # For "meta__command" Django keeps an exception, whose frames hold all the runs until collected.
    rows = found.values_list("pk", KeyTransform("command", "meta"), "received_at")
    uploads = {row[0]: row[1:] for row in rows}
    runs = [places[key] for key in keys]
    experiments = layout.table.column("experiment")[np.array(runs)].texts()
    arrivals: set[tuple[str, datetime]] = set()
    commands: dict[str, str] = {}
    for key, experiment in zip(keys, experiments, strict=True):
        argv, received_at = uploads[upload_of[key]]
        if not (isinstance(argv, list) and argv):
            continue
        if experiment:
            arrivals.add((experiment, received_at))
        if len(commands) <= MOST_COMMANDS:
            # Release 0.1.0 stored some passwords that are recognised today.
            text = shlex.join(remove_from_command([str(word) for word in argv]))
            commands.setdefault(_cut(text, _LONGEST_COMMAND), _place(layout, places[key]))
    plans = _plans(project, arrivals)
    return {
        "commands": [
            {"place": place, "text": text} for text, place in list(commands.items())[:MOST_COMMANDS]
        ],
        "plans": plans[:MOST_PLANS],
        "is_partial": len(commands) > MOST_COMMANDS
        or len(plans) > MOST_PLANS
        or (len(places) > MOST_SIDES and bool(commands or plans)),
    }


def stored_procedure(public_id: str) -> Procedure | None:
    statement = "SELECT CAST(frozen_procedure AS text) FROM runs_comparison WHERE public_id = %s"
    rows = query(statement, [public_id])
    return orjson.loads(rows[0][0]) if rows and rows[0][0] else None


def _last_runs(layout: Arrangement) -> dict[bytes, int]:
    """Keys and places in the table. Each row comes once before any comes at a second column."""
    last = np.zeros(len(layout.side_place), np.int64)
    np.maximum.at(last, layout.side, np.arange(len(layout.side)))
    row, column = layout.place_row[layout.side_place], layout.place_column[layout.side_place]
    chosen = last[np.lexsort((layout.side_variant, row, column))[: MOST_SIDES + 1]].tolist()
    return {layout.table.ids[run].tobytes(): run for run in chosen}


def _place(layout: Arrangement, run: int) -> str:
    values: dict[str, str] = {}
    for axis in (layout.rows, layout.columns, layout.variants):
        values |= axis.values[axis.codes[run]]
    return wording.place_name(values)


def _plans(project: Project, arrivals: set[tuple[str, datetime]]) -> list[Plan]:
    """Experiments may share a name. A run is of the last one that began before it arrived."""
    if not arrivals:
        return []
    named = Experiment.objects.filter(
        project=project,
        name__in={name for name, _ in arrivals},
        filter__startswith="experiment=",
        started_at__lte=max(at for _, at in arrivals),
    ).order_by("-started_at")
    if not (starts := list(named.values_list("pk", "name", "started_at")[:_MOST_EXPERIMENTS])):
        return []
    chosen = {
        next((pk for pk, one, start in starts if one == name and start <= at), 0)
        for name, at in arrivals
    }
    stored = named.filter(pk__in=chosen).values_list("name", "plan")[: MOST_PLANS + 1]
    texts = dict.fromkeys((name, _plan_text(parts)) for name, parts in stored if parts)
    return [{"experiment": name, "text": text} for name, text in texts]


def _plan_text(parts: list[dict[str, Any]]) -> str:
    text = "\n\n".join(f"# {part['title']}\n{part['text'].strip()}" for part in parts)
    return _cut(remove_passwords(text[: 2 * _LONGEST_PLAN]), _LONGEST_PLAN)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + _CUT
