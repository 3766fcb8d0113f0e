"""The vectorised figures against scipy, called directly on one cell at a time."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from runs.stats import verdict
from runs.stats.arrays import order_statistics, pool
from runs.stats.paired import Paired
from runs.stats.welch import Welch

CELLS = 40


@pytest.fixture(scope="module")
def cells():
    random = np.random.default_rng(2)
    return [
        [random.normal(mean, random.uniform(1, 9), random.integers(2, 12)) for mean in (100, 104)]
        for _ in range(CELLS)
    ]


def grouped(samples):
    return np.repeat(np.arange(len(samples)), [len(one) for one in samples]), np.concatenate(
        samples
    )


def moments(samples):
    group, values = grouped(samples)
    return pool(group, len(samples), values)


def welch_of(cells):
    return Welch.between(moments([cell[0] for cell in cells]), moments([cell[1] for cell in cells]))


def test_welch_agrees(cells):
    expected = [stats.ttest_ind(after, before, equal_var=False) for before, after in cells]
    estimate = welch_of(cells)
    assert estimate.p == pytest.approx([one.pvalue for one in expected], rel=1e-9)
    assert estimate.degrees_of_freedom == pytest.approx([one.df for one in expected])


def test_fiellers_bounds_are_where_the_scaled_baseline_becomes_significant(cells):
    estimate = welch_of(cells)
    for (before, after), degrees, *bounds in zip(
        cells, estimate.degrees_of_freedom, *estimate.interval(0.05), strict=True
    ):
        found = [stats.ttest_ind(after, r * before, equal_var=False).statistic for r in bounds]
        critical = stats.t.ppf(0.975, degrees)
        assert found == pytest.approx([critical, -critical])


def test_the_interval_excludes_one_exactly_when_p_is_below_alpha(cells):
    estimate = welch_of(cells)
    low, high = estimate.interval(0.05)
    assert 0 < (estimate.p < 0.05).sum() < CELLS
    assert (((low > 1) | (high < 1)) == (estimate.p < 0.05)).all()


def test_the_paired_test_and_its_interval_agree(cells):
    random = np.random.default_rng(3)
    befores = [before for before, _ in cells if len(before) > 2]
    afters = [before + random.normal(1, 1, len(before)) for before in befores]
    cell, before_values = grouped(befores)
    estimate = Paired.between(cell, len(befores), before_values, np.concatenate(afters))
    for before, after, p, *bounds in zip(
        befores, afters, estimate.p, *estimate.interval(0.05), strict=True
    ):
        assert p == pytest.approx(stats.ttest_rel(after, before).pvalue, rel=1e-8)
        assert [stats.ttest_rel(after, r * before).pvalue for r in bounds] == pytest.approx(
            [0.05] * 2
        )


def test_q_is_benjamini_hochberg_over_the_tested_cells(cells):
    p = welch_of(cells).p
    q = verdict.adjusted(np.insert(p, 3, np.nan))
    assert np.isnan(q[3])
    assert np.delete(q, 3) == pytest.approx(stats.false_discovery_control(p))


def test_summary_rows_pool_to_the_moments_of_the_runs_behind_them(cells):
    parts = cells[0]
    means, n = np.array([part.mean() for part in parts]), np.array([len(part) for part in parts])
    pooled = pool(np.zeros(2, int), 1, means, n, np.array([part.std(ddof=1) for part in parts]))
    runs = np.concatenate(parts)
    assert (pooled.n, pooled.mean, pooled.sd) == pytest.approx(
        (len(runs), runs.mean(), runs.std(ddof=1))
    )


def test_order_statistics_agree_and_an_empty_group_has_none(cells):
    samples = [cell[0] for cell in cells]
    found = order_statistics(grouped(samples)[0], CELLS + 1, grouped(samples)[1])
    for values, statistic in zip(found, (np.min, np.median, np.max), strict=True):
        assert values == pytest.approx([*map(statistic, samples), np.nan], nan_ok=True)


@pytest.mark.parametrize("scale", [1e-300, 1e305])
def test_the_figures_do_not_depend_on_the_unit(cells, scale):
    plain, scaled = welch_of(cells), welch_of([[side * scale for side in cell] for cell in cells])
    assert scaled.p == pytest.approx(plain.p)
    assert np.array(scaled.interval(0.05)) == pytest.approx(np.array(plain.interval(0.05)))


@pytest.mark.parametrize("baseline", [[99.0, 100.0, 101.0], [100.0, 100.0, 100.0]])
@pytest.mark.parametrize("factor", [0.2, 3.0])
def test_an_interval_follows_the_standard_error_that_it_is_given(baseline, factor):
    before = np.array(baseline)
    own = Welch.between(moments([before]), moments([before * 0.9]))
    given = replace(
        own, standard_error=np.array([0.01 * factor]), degrees_of_freedom=np.array([4.0])
    )

    # At the level of its own p, an interval ends exactly at no change.
    assert given.interval(given.p[0])[1] == pytest.approx([1.0])
