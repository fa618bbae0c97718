"""Find the potential of two charges in a grounded box by conjugate gradients. Needs matplotlib."""

import argparse

from matplotlib import image

import array_api_gpu as xp
from array_api_gpu.scipy import sparse


def laplacian(size):
    """Minus the five-point stencil on the unit square, for a potential that is zero on its edge."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
    eye = sparse.eye_array(size)
    return (sparse.kron(line, eye) + sparse.kron(eye, line)) * (size + 1) ** 2


def charges(size):
    axis = xp.linspace(0, 1, size + 2)[1:-1]
    x, y = axis[None, :], axis[:, None]

    def cloud(at_x, at_y):
        return xp.exp(-((x - at_x) ** 2 + (y - at_y) ** 2) / 0.005)

    return cloud(0.3, 0.35) - cloud(0.7, 0.6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="points along each side")
    parser.add_argument("--output", default="poisson.png")
    options = parser.parse_args()

    matrix, density = laplacian(options.size), charges(options.size)
    solution, info = sparse.linalg.cg(matrix, density.ravel(), rtol=1e-8)
    if info:
        raise SystemExit(f"no convergence in {info} steps")
    potential = solution.reshape(density.shape)
    image.imsave(options.output, potential.to_device("cpu"), cmap="RdBu_r")
    print(f"{solution.size:,} unknowns on {solution.device}; the picture is in {options.output}")
