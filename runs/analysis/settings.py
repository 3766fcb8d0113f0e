"""The settings that are no dimensions, and which differences the variants were made to have."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from runs.analysis.arrangement import BUILD_NAMES, Arrangement
from runs.analysis.table import RunTable, Sets
from runs.dimensions import CASE_FACTS, CONNECTION, FIELDS, is_environment, is_version
from runs.hostfacts.settings import ADDRESS_OPTIONS, connection_of
from runs.stats.arrays import Indices, Mask, combine

#: Given runs' ids, each one's `setting.*` and `connection`.
SettingsSource = Callable[[Sequence[bytes]], Sequence[Mapping[str, str]]]
#: The runs of one comparison whose settings are read.
MOST_READ = 600
#: Labels that name code or an occasion, so that a setting which differs too is an accident.
_NOT_CONFIGURATIONS = {*BUILD_NAMES, *FIELDS, "branch", "tag", "release", "pr", "patch", "compiler"}


def sample_settings(layout: Arrangement, source: SettingsSource | None) -> tuple[Indices, RunTable]:
    """A few runs of each side, and a table of them whose only keys are the settings that vary."""
    table = layout.table
    environments, cases = table.environments.sets, table.cases.sets
    # A run has no setting if the agent asked no server, or the wrong one.
    was_asked = _having(table.environments, is_setting)
    has_address = _having(table.cases, lambda key: key in ADDRESS_OPTIONS)
    has_part = was_asked[table.environment]
    runs = _few_of_each_side(layout, np.flatnonzero(has_part | has_address[table.case]))
    read = runs[has_part[runs]]
    stored: dict[int, Mapping[str, str]] = {}
    if source and len(read):
        ids = [row.tobytes() for row in table.ids[read]]
        stored = dict(zip(read.tolist(), source(ids), strict=True))
    found = []
    for run in runs.tolist():
        dimensions = {**environments[table.environment[run]], **cases[table.case[run]]}
        found.append({CONNECTION: connection_of(dimensions), **stored.get(run, {})})

    values: dict[str, set[str]] = {}
    for key, value in set().union(*(one.items() for one in found)):
        values.setdefault(key, set()).add(value)
    varying = {key for key, own in values.items() if len(own - {""}) > 1} - table.keys
    return runs, replace(
        table[runs],
        environments=Sets([{key: one[key] for key in varying if key in one} for one in found]),
        environment=np.arange(len(runs)),
        cases=Sets([{}]),
        case=np.zeros(len(runs), np.int64),
    )


def _having(sets: Sets, is_wanted: Callable[[str], bool]) -> Mask:
    wanted = set(filter(is_wanted, sets.keys))
    return np.array([not wanted.isdisjoint(one) for one in sets.sets], bool)


def _few_of_each_side(layout: Arrangement, runs: Indices) -> Indices:
    """Every side's newest run, then its oldest, then the one between, as far as MOST_READ goes."""
    if not len(runs):
        return runs
    side = layout.side[runs]
    group = combine(layout.side_place[side], layout.stratum[runs], side)[0]
    runs, sizes = runs[np.argsort(group, kind="stable")], np.bincount(group)
    first = np.cumsum(sizes) - sizes
    wanted = np.concatenate([first + sizes - 1, first[sizes > 1], (first + sizes // 2)[sizes > 2]])
    return np.sort(runs[wanted[:MOST_READ]])


def is_setting(key: str) -> bool:
    return key == CONNECTION or key.startswith("setting.")


def intended(
    layout: Arrangement,
    differing: Mapping[str, Mask],
    pooled: Collection[str],
    values_of: Callable[[str, int], Sequence[str]],
) -> dict[str, Mask]:
    """Of the `differing` keys, those that a compared label stands for, with their sides."""
    found: dict[str, Mask] = {}
    labels = [] if layout.spec.last else list(filter(_may_stand_for_setting, layout.spec.by))
    keys = [key for key in differing if is_setting(key) or key.startswith("param.")]
    if not (labels and keys):
        return found
    count = len(layout.variants.values)
    has = {key: np.bincount(layout.side_variant, sides, count) for key, sides in differing.items()}
    for variant, own in enumerate(layout.variants.values):
        reference = max(layout.reference[variant], 0)
        baseline = layout.variants.values[reference]
        changed = [key for key in own if own[key] != baseline[key]]
        others = [key for key in differing if has[key][variant]]
        candidates = {
            key: [*values_of(key, reference), *values_of(key, variant)]
            for key in keys
            if key in others and key not in pooled
        }
        chosen = [
            key
            for label in changed
            if label in labels
            for key in _best_match(label, [baseline[label], own[label]], candidates)
        ]
        if len(others) == 1 and set(changed) <= set(labels):
            chosen += filter(is_setting, candidates)
        for key in chosen:
            found[key] = found.get(key, False) | (differing[key] & (layout.side_variant == variant))
    return found


def _may_stand_for_setting(key: str) -> bool:
    is_captured = is_environment(key) or key in CASE_FACTS or key.startswith("param.")
    return not (is_captured or is_version(key) or key in _NOT_CONFIGURATIONS)


def _best_match(label: str, levels: list[str], candidates: Mapping[str, list[str]]) -> list[str]:
    """The one key that the label resembles most, in name and in values; none if several tie."""

    def likeness(key: str) -> int:
        values = [value.lower() for value in candidates[key]]
        name = _words(key.partition(".")[2] or f"{key} socket unix tcp")
        is_named = any(words and words <= name for words in map(_words, (label, *levels)))
        # Any two switches agree in their values half of the time.
        is_equal = values == [level.lower() for level in levels] and not {"on", "off"} & {*values}
        return 2 * is_named + is_equal

    scores = {key: likeness(key) for key in candidates}
    best = [key for key, score in scores.items() if score == max(1, *scores.values())]
    return best if len(best) == 1 else []


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]{3,}", text.lower()))
