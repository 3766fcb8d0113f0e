"""Moderated variances (Smyth 2004): each is drawn towards what the others say is usual.

The variances are modelled as `usual * F(their degrees of freedom, the prior's)`.
"""

import numpy as np
import scipy

from runs.stats.arrays import Floats

#: Fewer variances say too little about each other.
MIN_VARIANCES = 4
PRIOR_DEGREES = np.array([0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32])
#: The weakest prior within this of the best log-likelihood is taken. The likeliest prior
#: overrates how alike the cells are, and gave up to 11% of false alarms.
LIKELIHOOD_SLACK = 1.35


def moderate(variance: Floats, degrees: Floats) -> tuple[Floats, Floats]:
    """The variances and their degrees of freedom, moderated. A NaN stays NaN.

    A variance of zero comes from rounding, so it is moderated but has no say in what is usual.
    """
    known = np.isfinite(variance) & (degrees > 0)
    varying = known & (variance > 0)
    if np.count_nonzero(varying) < MIN_VARIANCES:
        return variance, degrees
    usual, weight = prior(variance[varying], degrees[varying])
    total = np.where(known, degrees + weight, np.nan)
    return (weight * usual + degrees * variance) / total, total


def prior(variance: Floats, degrees: Floats) -> tuple[float, float]:
    """The usual variance and its degrees of freedom, from variances that are all positive."""
    weight = PRIOR_DEGREES[:, None]
    half, both = degrees / 2, (degrees + weight) / 2
    scaled = degrees * variance / weight
    usual = np.full(weight.shape, np.exp(np.log(variance).mean()))
    # Newton's method on the logarithm, in which the likelihood is concave.
    for _ in range(100):
        share = scaled / (scaled + usual)
        pull = both * share
        step = (pull.sum(axis=1) - half.sum()) / ((pull * (1 - share)).sum(axis=1) + 1e-300)
        if (size := np.abs(step).max()) > 1:
            step /= np.maximum(np.abs(step), 1) * 1.1
        usual *= np.exp(step)[:, None]
        if size < 1e-4:
            break
    odds = scaled / usual
    distinct, times = np.unique(half, return_counts=True)
    likelihood = (half * np.log(odds) - both * np.log1p(odds)).sum(axis=1)
    likelihood -= scipy.special.betaln(distinct, weight / 2) @ times
    chosen = np.argmax(likelihood >= likelihood.max() - LIKELIHOOD_SLACK)
    return float(usual[chosen, 0]), float(PRIOR_DEGREES[chosen])
