"""Seeded simulations of what the method promises. docs/method.md quotes these figures."""

from types import SimpleNamespace

import numpy as np
import pytest

from runs.stats import verdict
from runs.stats.paired import Paired
from runs.stats.samples import Sides, outliers
from runs.stats.verdict import repetition_interval
from runs.stats.welch import Welch


def sides_of(values, batch=None):
    """`values` is [cell, side, run]. Runs pair by their place; `batch` is [side, run]."""
    cells, _, runs = values.shape
    return Sides(
        count=2 * cells,
        side=np.repeat(np.arange(2 * cells), runs),
        value=values.ravel(),
        n=np.ones(values.size),
        sd=np.zeros(values.size),
        batch=np.full(values.size, -1) if batch is None else np.tile(batch.ravel(), cells),
        pair=np.tile(np.arange(runs), 2 * cells),
    )


def contrast(values, batch=None, *, test=Welch, use_batches=True):
    baseline = 2 * np.arange(len(values))
    sides = sides_of(values, batch)
    samples = sides.cells(baseline, baseline + 1, use_batches=use_batches)
    return SimpleNamespace(samples=samples, estimate=test.of(samples))


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize(
    ("runs", "coverage", "by_p", "by_q"),
    [(2, 0.97, 0.66, 0.01), (3, 0.96, 0.81, 0.02), (5, 0.95, 0.91, 0.03), (10, 0.95, 0.89, 0.04)],
)
def test_coverage_and_false_alarms_are_as_documented(runs, coverage, by_p, by_q):
    grids = 1500
    values = 1 + 0.02 * noise(runs, grids * 48, 2, runs)
    low, high = contrast(values[:40_000] * [[1], [0.9]]).estimate.interval(0.05)
    assert np.mean(~((low > 0.9) | (high < 0.9))) == pytest.approx(coverage, abs=0.01)

    p = contrast(values).estimate.p.reshape(grids, 48)
    # The documented figure is itself good to about 3 points.
    assert np.mean(p.min(axis=1) < 0.05) == pytest.approx(by_p, abs=0.04)
    flagged = np.mean([verdict.adjusted(grid).min() < 0.05 for grid in p])
    assert flagged == pytest.approx(by_q, abs=0.015)


def booted(batches, cells=5000, runs=5):
    """Two equal systems, with 1% of noise between boots and 0.5% between runs."""
    boots = np.repeat(noise(1, cells, 2, batches), runs, axis=2)
    values = 1 + 0.01 * boots + 0.005 * noise(2, *boots.shape)
    return values, np.repeat(np.arange(2 * batches), runs).reshape(2, -1)


def test_one_boot_a_side_passes_luck_off_as_an_effect_and_is_flagged():
    found = contrast(*booted(batches=1))
    assert np.mean(found.estimate.p < 0.05) == pytest.approx(0.62, abs=0.03)
    assert found.samples.one_batch.all()


@pytest.mark.parametrize("batches", [2, 3, 5])
@pytest.mark.parametrize("test", [Welch, Paired])
def test_boot_noise_raises_no_more_false_alarms_once_there_are_several_batches(batches, test):
    found = contrast(*booted(batches), test=test)
    assert found.samples.by_batch.all()
    assert np.mean(found.estimate.p < 0.05) < 0.06
    as_runs = contrast(*booted(batches), test=test, use_batches=False)
    assert np.mean(as_runs.estimate.p < 0.05) > 0.3


@pytest.mark.parametrize("test", [Welch, Paired])
@pytest.mark.parametrize(
    ("spreads", "cells"),
    [((0.01, 0.01), 1), ((0.01, 0.01), 48), ((0.005, 0.03), 6), ((0.04, 0.04), 48)],
)
def test_the_runs_needed_deliver_their_power(spreads, cells, test):
    alpha, spread = 0.05 / cells, np.array(spreads)[:, None]
    # Three runs a side with exactly these spreads, and uncorrelated.
    pilot = 1 + spread * np.array([[[-1, 0, 1], np.array([1, -2, 1]) / np.sqrt(3)]])
    estimate = contrast(pilot, test=test).estimate
    runs = int(estimate.runs_needed(alpha, 0.02)[0])

    values = np.array([[1], [1.02]]) + spread * noise(4, 3000, 2, runs)
    power = np.mean(contrast(values, test=test).estimate.p < alpha)
    assert 0.77 < power < 0.9


def test_a_change_of_just_the_margin_is_called_equivalent_no_more_often_than_alpha():
    values = (1 + 0.01 * noise(5, 20_000, 2, 5)) * [[1], [0.98]]
    assert 0.03 < verdict.within_margin(contrast(values).estimate, 0.05, 0.02).mean() < 0.055


@pytest.mark.parametrize("batch", [None, np.repeat(np.arange(6), 2).reshape(2, -1)])
def test_the_geomeans_interval_holds_though_cells_share_their_luck(batch):
    grids, cells = 2000, 8
    luck = (
        noise(6, grids, 1, 2, 6)
        if batch is None
        else np.repeat(noise(6, grids, 1, 2, 3), 2, axis=3)
    )
    values = np.exp(0.03 * luck + 0.01 * noise(7, grids, cells, 2, 6)) * [[1], [0.95]]
    pairs = contrast(values.reshape(-1, 2, 6), batch).samples.pairs
    interval = repetition_interval(pairs, np.repeat(np.arange(grids), cells), grids, 0.05)
    assert np.mean((interval.low < 0.95) & (interval.high > 0.95)) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(("runs", "spread"), [(3, 0.02), (3, 0.08), (5, 0.05), (12, 0.15)])
def test_ordinary_grids_rarely_have_an_outlier(runs, spread):
    grids = 1 + spread * noise(8, 200, 48, 2, runs)
    assert np.mean([outliers(sides_of(grid)).any() for grid in grids]) <= 0.02
