"""With `last`: leaving out the old runs of a long baseline, before any is read."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
from django.db.models import F, Q, QuerySet

from runs.analysis.builds import BUILD_KEYS, TIME, sorts_by_value, value_order
from runs.analysis.spec import Spec
from runs.catalog.columns import MISSING
from runs.catalog.filters import filter_for
from runs.catalog.selection import Selection, select
from runs.models import Run
from runs.models.sql import Among, fetch
from runs.stats.arrays import Indices, combine
from runs.stats.series import NOISE_POINTS

#: Of a baseline's builds, the newest so many runs are read.
MOST_BASELINE_RUNS = 50_000
#: Above so many runs, a baseline whose runs name their builds is cut by the number of builds.
LONG_BASELINE_RUNS = 5000
#: So many times the builds that are used are read, since the oldest may be read only in part.
_SPARE = 3
_WINDOWS_DAYS = (2, 16, 128, 1024)


def recent_baseline(selection: Selection, spec: Spec) -> Selection:
    catalog = selection.catalog
    is_named = all(spec.baseline.get(key) and key in catalog.keys for key in spec.by)
    is_long = selection.at_most() > MOST_BASELINE_RUNS
    if not (spec.last and is_named and (is_long or selection.at_most() > LONG_BASELINE_RUNS)):
        return selection
    wanted = select(selection.project, [filter_for(*pair) for pair in spec.baseline.items()]).passes
    baseline, builds = (
        replace(selection, passes=selection.passes & wanted),
        spec.last + NOISE_POINTS,
    )
    if is_long and spec.over and spec.over in catalog.keys:
        sets, places = catalog.side(spec.over)
        column = sets.column(spec.over)
        codes = column.codes[places]
        used = np.flatnonzero(np.bincount(codes[baseline.candidates]))
        used = used[used != MISSING]
        if sorts_by_value(spec.over, column.texts(used)):
            ordered = column.in_order(used)
            newest = ordered[value_order(column.texts(ordered))][-builds:]
            return replace(selection, passes=selection.passes & (~wanted | np.isin(codes, newest)))
    is_by_time = spec.over in (None, TIME)
    has_many_builds = is_by_time and any(
        key in catalog.keys and len(catalog.side(key)[0].column(key).values) > _SPARE * builds
        for key in BUILD_KEYS
    )
    if baseline.at_most() <= (LONG_BASELINE_RUNS if has_many_builds else MOST_BASELINE_RUNS):
        return selection
    for runs in _newest_first(baseline):
        rows = fetch(runs.values_list("id", "bucket_id")[: MOST_BASELINE_RUNS + 1])
        places = catalog.places_of(row[1] for row in rows)
        firsts = _first_of_each_build(baseline, places, spec) if has_many_builds else []
        if len(firsts) > _SPARE * builds:
            oldest = firsts[_SPARE * builds]
        elif len(rows) > MOST_BASELINE_RUNS:
            oldest = MOST_BASELINE_RUNS
        else:
            continue
        is_read = ~wanted
        is_read[places if len(rows) <= MOST_BASELINE_RUNS else baseline.candidates] = True
        cutoff = Run.objects.values_list(TIME, flat=True).get(pk=rows[oldest][0])
        others = catalog.buckets["id"][selection.passes & ~wanted].tolist()
        condition = selection.row_condition & (
            Q(started_at__gte=cutoff) | Q(Among(F("bucket_id"), others))
        )
        return replace(selection, passes=selection.passes & is_read, row_condition=condition)
    return selection


def _newest_first(baseline: Selection) -> Iterator[QuerySet[Run]]:
    """Its runs of ever longer times, and at last all that have a time, so that few are sorted."""
    buckets, places = baseline.catalog.buckets, baseline.candidates
    others = np.flatnonzero(baseline.catalog.occupied & ~baseline.passes)
    # Adding zero has the planner go by time, and not read every run of these buckets.
    listed = Q(Among(F("bucket_id") + 0, buckets["id"][min(places, others, key=len)].tolist()))
    is_own = listed if len(places) <= len(others) else ~listed
    runs = Run.objects.filter(is_own, baseline.row_condition, project=baseline.project)
    runs = runs.filter(started_at__isnull=False).order_by("-started_at", "-id")
    latest = Run.objects.filter(pk=int(buckets["newest"][places].max()))
    if start := latest.values_list(TIME, flat=True).first():
        for window in map(timedelta, _WINDOWS_DAYS):
            if window < start - datetime.min.replace(tzinfo=UTC):
                yield runs.filter(started_at__gte=start - window)
    yield runs


def _first_of_each_build(baseline: Selection, places: Indices, spec: Spec) -> list[int]:
    """Of runs in these buckets: the first good one with each build's label, in the same order."""
    catalog = baseline.catalog
    has_metrics = np.array([{*spec.metric} <= {*names} for names in catalog.layouts])
    good = np.flatnonzero(catalog.is_good[places] & has_metrics[catalog.buckets["layout"][places]])
    build = combine(*(catalog.codes_of(key, places[good])[1] for key in BUILD_KEYS))[0]
    return sorted(good[np.unique(build, return_index=True)[1]].tolist())
