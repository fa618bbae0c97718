"""Fit a Gaussian process with SciPy's optimiser, and the likelihood's gradient from the GPU."""

import argparse

import numpy as np
from scipy.optimize import minimize

import array_api_gpu as xp

NOISE = 0.1


def negative_log_likelihood(logs, x, y):
    """Up to a constant. `logs` are those of the length scale, the amplitude and the noise."""
    length, amplitude, noise = xp.exp(logs)
    kernel = amplitude**2 * xp.exp(-0.5 * ((x[:, None] - x) / length) ** 2)
    factor = xp.linalg.cholesky(kernel + noise**2 * xp.eye(x.size, device=x.device))
    white = xp.linalg.solve(factor, y)
    return 0.5 * (white @ white) + xp.sum(xp.log(xp.linalg.diagonal(factor)))


def fit(x, y):
    def objective(logs):
        logs = xp.asarray(logs, device=x.device)
        value, gradient = xp.value_and_grad(negative_log_likelihood)(logs, x, y)
        return float(value), np.asarray(gradient.to_device("cpu"))

    return minimize(objective, np.zeros(3), jac=True, method="L-BFGS-B", bounds=[(-5, 3)] * 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1000)
    points = parser.parse_args().points

    rng = np.random.default_rng(0)
    places = rng.uniform(0, 10, points)
    x, y = xp.asarray(places), xp.asarray(np.sin(places) + NOISE * rng.standard_normal(points))
    result = fit(x, y)
    length, amplitude, noise = np.exp(result.x)
    print(f"{result.nfev} evaluations on {x.device}")
    print(f"length {length:.3f}, amplitude {amplitude:.3f}, noise {noise:.3f} (truly {NOISE})")
