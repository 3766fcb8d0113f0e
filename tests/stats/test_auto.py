"""`auto` against scipy, and at a small size the simulations that docs/method.md quotes."""

import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.verdicts import SCENARIOS, real_scenario
from runs.stats.auto import Auto, smallest_change
from runs.stats.moderation import PRIOR_DEGREES, moderate
from tests.stats.test_simulations import contrast, noise
from tests.support.shared import CORPUS, needs_shared


def moderated_by_scipy(variance, degrees):
    fits = [
        optimize.minimize_scalar(
            lambda log, d0=d0: -stats.f.logpdf(variance, degrees, d0, scale=np.exp(log)).sum(),
            bounds=(-40, 10),
            method="bounded",
        )
        for d0 in PRIOR_DEGREES
    ]
    best = min(fit.fun for fit in fits)
    d0, fit = next(
        one for one in zip(PRIOR_DEGREES, fits, strict=True) if one[1].fun <= best + 1.35
    )
    return (d0 * np.exp(fit.x) + degrees * variance) / (d0 + degrees), d0 + degrees


@pytest.mark.parametrize(("cells", "unevenness"), [(4, 0), (48, 0), (48, 1), (9, 6)])
def test_moderation_agrees_with_a_fit_of_scipys_f_distribution(cells, unevenness):
    chance = np.random.default_rng(cells)
    degrees = chance.integers(1, 9, cells).astype(float)
    variance = 1e-4 * np.exp(unevenness * noise(1, cells)) * chance.chisquare(degrees) / degrees
    expected = moderated_by_scipy(variance, degrees)
    np.testing.assert_allclose(moderate(variance, degrees), expected, rtol=1e-4)


def test_three_variances_are_left_as_they_are():
    variance, degrees = np.array([1.0, 9, 4, np.nan, 0]), np.full(5, 2.0)
    np.testing.assert_array_equal(moderate(variance, degrees), (variance, degrees))


def test_a_grid_is_tested_with_the_larger_error_the_fewer_degrees_and_the_floor():
    logs = 0.01 * noise(3, 6, 2, 3) * [[1], [2]]
    variance, two = logs.var(axis=2, ddof=1), np.full(6, 2.0)
    pooled, pooled_degrees = moderated_by_scipy(variance.mean(axis=1), 2 * two)
    (left, of_left), (right, of_right) = (moderated_by_scipy(one, two) for one in variance.T)
    degrees = (left + right) ** 2 / (left**2 / of_left + right**2 / of_right)
    error = np.sqrt(np.maximum(2 * pooled, left + right) / 3 + 0.002**2)
    change = np.diff(logs.mean(axis=2))[:, 0]
    expected = stats.t(np.minimum(degrees, pooled_degrees), change, error)
    test = contrast(np.exp(logs), test=Auto).estimate
    np.testing.assert_allclose(np.log(test.interval(0.05)), expected.interval(0.95), atol=1e-6)
    np.testing.assert_allclose(test.p, 2 * np.minimum(expected.cdf(0), expected.sf(0)), rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("row", "most_alarms", "found"), [(1, 7, 50), (4, 5, 69)])
def test_auto_finds_losses_without_false_alarms(row, most_alarms, found):
    rates = SCENARIOS[row].rates("auto", 120)
    assert rates[0] <= most_alarms
    assert rates[1] == pytest.approx(found, abs=6)
    assert rates[2] >= 94.5


@needs_shared
@pytest.mark.slow
def test_auto_finds_most_losses_in_real_noise():
    rates = real_scenario(CORPUS / "series" / "postgresql-28-kernels.csv").rates("auto", 120)
    assert rates[0] <= 6
    assert rates[1] == pytest.approx(70, abs=8)


def test_the_runs_needed_are_the_fewest_that_show_the_margin():
    test = contrast(np.exp(0.02 * noise(5, 200, 2, 3)), test=Auto).estimate
    needed = test.runs_needed(0.05, 0.02)
    assert (smallest_change(test.noise, needed) <= 0.02).all()
    assert (smallest_change(test.noise, needed - 2) > 0.02).all()
