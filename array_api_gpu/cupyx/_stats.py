"""`cupyx.scipy.stats`: the five of SciPy's functions that CuPy has."""

from __future__ import annotations

from .. import numpy as np, special
from .._api.array_object import Array
from ..numpy._operands import ArrayLike, as_array, as_arrays

__all__ = ["boxcox_llf", "entropy", "trim_mean", "zmap", "zscore"]


def entropy(
    pk: ArrayLike, qk: ArrayLike = None, base: float | None = None, axis: int | None = 0
) -> Array:
    """The entropy of the weights `pk`, or their divergence from `qk`. Both are normalised."""
    if base is not None and base <= 0:
        raise ValueError(f"entropy: base must be positive or None, got {base}")
    weights = np.broadcast_arrays(*as_arrays("entropy", *([pk] if qk is None else [pk, qk])))
    shares = [x / x.sum(axis, keepdims=True) for x in weights]
    total = (special.entr(*shares) if qk is None else special.rel_entr(*shares)).sum(axis)
    return total if base is None else total / float(np.log(base))


def trim_mean(a: ArrayLike, proportiontocut: float, axis: int | None = 0) -> Array:
    """The mean without that share of the smallest elements, and of the largest."""
    x = as_array("trim_mean", a)
    x = x.ravel() if axis is None else np.moveaxis(x, axis, -1)
    cut = int(proportiontocut * x.shape[-1])
    if not 0 <= 2 * cut <= x.shape[-1]:
        raise ValueError(f"trim_mean: cannot cut {proportiontocut} from each end")
    return np.sort(x)[..., cut : x.shape[-1] - cut].mean(-1)


def zmap(
    scores: ArrayLike,
    compare: ArrayLike,
    axis: int | None = 0,
    ddof: int = 0,
    nan_policy: str = "propagate",
) -> Array:
    """How many of `compare`'s standard deviations each score lies from `compare`'s mean."""
    if nan_policy not in ("propagate", "omit", "raise"):
        raise ValueError(f"zmap: nan_policy is 'propagate', 'omit' or 'raise', not {nan_policy!r}")
    x, sample = as_arrays("zmap", scores, compare)
    if nan_policy == "raise" and np.isnan(sample).any():
        raise ValueError("zmap: the input holds NaN, and nan_policy is 'raise'")
    omit = nan_policy == "omit"
    mean = (np.nanmean if omit else np.mean)(sample, axis, keepdims=True)
    deviation = (np.nanstd if omit else np.std)(sample, axis, ddof=ddof, keepdims=True)
    if axis is None:
        mean, deviation = mean.reshape(()), deviation.reshape(())
    # The deviation of equal numbers is zero, or only the rounding error of their mean.
    is_constant = deviation <= float(np.finfo(deviation.dtype).eps) * abs(mean)
    return (x - mean) / np.where(is_constant, np.nan, deviation)


def zscore(
    a: ArrayLike, axis: int | None = 0, ddof: int = 0, nan_policy: str = "propagate"
) -> Array:
    """How many standard deviations each element lies from the mean."""
    x = as_array("zscore", a)
    return zmap(x, x, axis, ddof, nan_policy)


def boxcox_llf(lmb: float, data: ArrayLike) -> Array:
    """The log-likelihood of the Box-Cox transform with exponent `lmb`, along the first axis."""
    logs = np.log(as_array("boxcox_llf", data))
    if lmb == 0:
        log_variance = np.log(logs.var(0))
    else:
        # The largest power is taken out, so that none overflows.
        largest = (lmb * logs).max(0)
        log_variance = 2 * largest + np.log((np.expm1(lmb * logs - largest) / lmb).var(0))
    return (lmb - 1) * logs.sum(0) - len(logs) / 2 * log_variance
