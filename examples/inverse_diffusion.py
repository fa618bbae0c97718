"""Recover the start of a diffusion from its end, by gradients through writes in place."""

import argparse

import array_api_gpu as xp


def diffuse(start, steps):
    u = start.copy()
    for _ in range(steps):
        neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (neighbours - 4 * u[1:-1, 1:-1])
    return u


def misfit(start, end, steps):
    return 0.5 * xp.sum((diffuse(start, steps) - end) ** 2)


def recover(end, steps, iterations):
    """Nesterov's method. Diffusion hardly amplifies anything, so a fixed step will do."""
    guess = previous = end
    for k in range(iterations):
        ahead = guess + k / (k + 3) * (guess - previous)
        previous, guess = guess, ahead - 0.2 * xp.grad(misfit)(ahead, end, steps)
    return guess


def two_spots(size):
    axis = xp.linspace(-1, 1, size)
    x, y = xp.meshgrid(axis, axis)
    return xp.exp(-30 * ((x - 0.25) ** 2 + y**2)) + xp.exp(-30 * ((x + 0.25) ** 2 + (y - 0.2) ** 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=64, help="cells along each side")
    parser.add_argument("--steps", type=int, default=50, help="of the diffusion")
    parser.add_argument("--iterations", type=int, default=200, help="of the optimiser")
    options = parser.parse_args()

    start = two_spots(options.size)
    end = diffuse(start, options.steps)
    found = recover(end, options.steps, options.iterations)
    blurred, recovered = (float(xp.max(xp.abs(u - start))) for u in (end, found))
    print(f"On {start.device}, the end is {blurred:.4f} from the start; the fit is {recovered:.4f}")
