"""Grow a Gray-Scott reaction-diffusion pattern on the GPU, and draw it. Needs matplotlib."""

import argparse

from matplotlib import image

import array_api_gpu as xp

FEED, KILL = 0.0545, 0.062  # rates that grow coral


def laplacian(z):
    """The five-point stencil. The slices are views, so it fuses into the update that uses it."""
    return z[:-2, 1:-1] + z[2:, 1:-1] + z[1:-1, :-2] + z[1:-1, 2:] - 4 * z[1:-1, 1:-1]


def simulate(xp, size, steps):
    """The concentration of the second chemical. `xp` is any Array API namespace."""
    axis = xp.linspace(-1, 1, size, dtype=xp.float32)
    x, y = xp.meshgrid(axis, axis)
    seeds = (xp.sin(9 * x + 4 * y * y) * xp.cos(7 * y - 3 * x) > 0.8) & (x * x + y * y < 0.7)
    v = 0.5 * xp.astype(seeds, xp.float32)
    u = 1 - v
    for _ in range(steps):
        inner_u, inner_v = u[1:-1, 1:-1], v[1:-1, 1:-1]
        reaction = inner_u * inner_v * inner_v
        change_u = 0.2 * laplacian(u) - reaction + FEED * (1 - inner_u)
        change_v = 0.1 * laplacian(v) + reaction - (FEED + KILL) * inner_v
        inner_u += change_u
        inner_v += change_v
    return v


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="cells along each side")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--output", default="reaction_diffusion.png")
    options = parser.parse_args()

    pattern = simulate(xp, options.size, options.steps)
    image.imsave(options.output, pattern.to_device("cpu"), cmap="magma")
    print(f"{options.steps:,} steps on {pattern.device}; the picture is in {options.output}")
