"""Intervals, paired tests and agreement. Errors cluster by patient, so patients are the unit."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import beta, binomtest, bootstrap

type Figures = dict[str, Any]
"""Numbers by name, ready for JSON."""

type ByPatient = Sequence[tuple[Hashable, float]]
"""One (patient, value) pair for each scan."""

_RESAMPLES = 2000


def mean_with_interval(pairs: ByPatient) -> Figures | None:
    """Return the mean of values from 0 to 1, with a 95% interval from resampling patients."""
    if not pairs:
        return None
    sums, counts = _totals(pairs)
    mean = float(sums.sum() / len(pairs))
    low, high = _resampled(sums, counts) or exact_interval(mean, len(sums))
    return {"value": mean, "low": low, "high": high, "count": len(pairs)}


def paired_difference(pairs: ByPatient) -> Figures | None:
    """Return the mean of differences from -1 to 1, with a 95% interval from resampling patients."""
    if not pairs:
        return None
    sums, counts = _totals(pairs)
    mean = float(sums.sum() / len(pairs))
    # Where all patients agree, this share of others could still differ from them, either way.
    unseen = exact_interval(0, len(sums))[1]
    low, high = _resampled(sums, counts) or (mean - unseen * (1 + mean), mean + unseen * (1 - mean))
    return {"value": mean, "low": low, "high": high, "count": len(pairs)}


def count_with_interval(flags: Sequence[bool]) -> Figures | None:
    """Return how many are true, with the exact 95% interval."""
    if not flags:
        return None
    hits, count = sum(flags), len(flags)
    low, high = exact_interval(hits / count, count)
    return {"hits": hits, "count": count, "value": hits / count, "low": low, "high": high}


def exact_interval(share: float, count: int, level: float = 0.95) -> tuple[float, float]:
    """Return the Clopper-Pearson interval for a share of so many, which need not be whole."""
    hits, misses, tail = share * count, (1 - share) * count, (1 - level) / 2
    return (
        float(beta.ppf(tail, hits, misses + 1)) if hits > 0 else 0.0,
        float(beta.ppf(1 - tail, hits + 1, misses)) if misses > 0 else 1.0,
    )


def mcnemar(pairs: ByPatient) -> Figures:
    """Run McNemar's exact test on gains: 1 where only B is right, -1 where only A is, else 0.

    `p` takes scans to be independent. `p_by_patient` counts each patient once, for the model that
    is right on more of their scans.
    """
    gains = np.array([gain for _, gain in pairs])
    return {
        "only_a": int((gains < 0).sum()),
        "only_b": int((gains > 0).sum()),
        "p": _sign_test(gains),
        "p_by_patient": _sign_test(_totals(pairs)[0]),
    }


def bland_altman(reference: ArrayLike, predicted: ArrayLike) -> Figures:
    """Return the mean of predicted less reference, and the 95% limits of agreement."""
    differences = np.asarray(predicted, np.float64) - np.asarray(reference, np.float64)
    bias, spread = float(differences.mean()), 1.96 * float(differences.std(ddof=1))
    return {"bias": bias, "low": bias - spread, "high": bias + spread}


def icc(ratings: ArrayLike) -> float | None:
    """Return Shrout and Fleiss's ICC(2,1), of absolute agreement, or None if nothing varies.

    Args:
        ratings: Shape (subject, rater), with at least two of each.
    """
    values = np.asarray(ratings, np.float64)
    n, k = values.shape
    subjects, raters = k * values.mean(axis=1).var(ddof=1), n * values.mean(axis=0).var(ddof=1)
    error = (values.var() * n * k - subjects * (n - 1) - raters * (k - 1)) / ((n - 1) * (k - 1))
    total = subjects + (k - 1) * error + k * (raters - error) / n
    return float((subjects - error) / total) if total > 1e-12 else None


def _totals(pairs: ByPatient) -> tuple[NDArray[Any], NDArray[Any]]:
    numbers: dict[Hashable, int] = {}
    patients = np.array([numbers.setdefault(p, len(numbers)) for p, _ in pairs], np.intp)
    return np.bincount(patients, [float(value) for _, value in pairs]), np.bincount(patients)


def _resampled(sums: NDArray[Any], counts: NDArray[Any]) -> tuple[float, float] | None:
    """Return the percentile interval, or None where every resampling would agree."""
    if np.ptp(sums / counts) < 1e-12:
        return None
    low, high = bootstrap(
        (sums, counts),
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        paired=True,
        n_resamples=_RESAMPLES,
        batch=max(1, 2_000_000 // len(sums)),
        method="percentile",
        rng=0,
    ).confidence_interval
    return float(low), float(high)


def _sign_test(gains: NDArray[Any]) -> float:
    differing = int(np.count_nonzero(gains))
    return float(binomtest(int((gains > 0).sum()), differing).pvalue) if differing else 1.0
