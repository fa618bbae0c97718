"""scikit-learn and SciPy on each library's arrays."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .rows import Row, Scale


@functools.lru_cache(maxsize=2)
def _table(rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features from three overlapping clusters, their labels, and a linear response."""
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 3
    features = rng.standard_normal((rows, 50)) * np.linspace(1, 2, 50)
    features += rng.standard_normal((3, 50))[labels] / 4
    return features, labels, features @ rng.standard_normal(50) + rng.standard_normal(rows)


def libraries(scale: Scale) -> Iterator[Row]:
    try:
        import scipy.stats
        import sklearn
        from sklearn import decomposition, discriminant_analysis, linear_model, mixture
        from sklearn.preprocessing import StandardScaler
    except ImportError:
        return

    def fit(model: Any, attribute: str, xp: Any, *data: Any) -> Any:
        with sklearn.config_context(array_api_dispatch=True), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the iterative fits stop after a fixed count
            return getattr(sklearn.clone(model).fit(*data), attribute)

    rows = scale.length(1_000_000) + 400 * (scale.factor < 0.01)
    mixture_model = mixture.GaussianMixture(
        3, init_params="random", max_iter=5, tol=0, random_state=0
    )
    fits = [
        (StandardScaler(), "scale_", (0,), 1),
        (decomposition.PCA(10, svd_solver="covariance_eigh"), "explained_variance_", (0,), 1),
        (linear_model.Ridge(solver="svd"), "coef_", (0, 2), 1),
        (discriminant_analysis.LinearDiscriminantAnalysis(), "coef_", (0, 1), 1),
        (linear_model.LogisticRegression(max_iter=10, tol=0), "coef_", (0, 1), 10),
        (mixture_model, "means_", (0,), 5),
    ]
    for model, attribute, columns, passes in fits:
        yield Row(
            "libraries",
            f"{type(model).__name__}, 10^6 x 50 float64",
            functools.partial(fit, model, attribute),
            lambda columns=columns: tuple(_table(rows)[column] for column in columns),
            400 * rows * passes,
        )
    calls = [
        ("zscore", lambda xp, x: scipy.stats.zscore(x, axis=0), 3),
        ("ttest_ind", lambda xp, x: scipy.stats.ttest_ind(x[: rows // 2], x[rows // 2 :])[:2], 1),
    ]
    for name, run, passes in calls:
        name = f"scipy.stats.{name}, 10^6 x 50 float64"
        yield Row("libraries", name, run, lambda: _table(rows)[:1], 400 * rows * passes)


FAMILIES = [libraries]
