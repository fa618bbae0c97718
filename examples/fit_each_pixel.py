"""Fit a decay to each pixel of a stack of images, as in fluorescence lifetime imaging."""

import argparse

import matplotlib.pyplot as plt

import array_api_gpu as xp


def decay(parameters, times):
    height, rate, background = parameters
    return height * xp.exp(-rate * times) + background


def fit(counts, times):
    """Levenberg and Marquardt's method, for one pixel. Each stops when it has converged."""

    def residuals(parameters):
        return decay(parameters, times) - counts

    def step(state):
        parameters, damping, _ = state
        jacobian, errors = xp.jacfwd(residuals)(parameters), residuals(parameters)
        normal = jacobian.T @ jacobian + damping * xp.eye(3)
        change = xp.linalg.solve(normal, jacobian.T @ errors)
        is_better = xp.sum(residuals(parameters - change) ** 2) < xp.sum(errors**2)
        return (
            xp.where(is_better, parameters - change, parameters),
            xp.where(is_better, damping / 5, damping * 5),
            xp.max(xp.abs(change)),
        )

    start = xp.stack([counts[0] - counts[-1], xp.asarray(1.0), counts[-1]])
    return xp.while_loop(lambda state: state[2] > 1e-6, step, (start, 0.1, 1.0))[0]


def specimen(size, times):
    """The true rates, and a noisy image for each time."""
    x, y = xp.meshgrid(*[xp.linspace(-1, 1, size)] * 2)
    rates = 1 + xp.exp(-8 * ((x - 0.3) ** 2 + y**2)) + 0.5 * (x + y < -0.6)
    images = decay((2 + y, rates, 0.3), times[:, None, None])
    return rates, images + xp.random.default_rng(0).normal(0, 0.01, images.shape)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="pixels along each side")
    parser.add_argument("--output", default="rates.png")
    options = parser.parse_args()

    times = xp.linspace(0, 4, 24)
    rates, images = specimen(options.size, times)
    fit_row = xp.vmap(fit, in_axes=(1, None))
    fitted = xp.jit(xp.vmap(fit_row, in_axes=(1, None)))(images, times)[..., 1]
    print(f"The rates are off by {float(xp.mean(xp.abs(fitted - rates))):.4f} on average")

    figure, panels = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for panel, title, values in zip(panels, ("true", "fitted"), (rates, fitted)):
        drawn = panel.imshow(values.get(), vmin=0.9, vmax=2.1)
        panel.set_title(title)
    figure.colorbar(drawn, label="rate")
    figure.savefig(options.output)
