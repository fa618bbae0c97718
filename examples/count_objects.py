"""Count the cells in a noisy, unevenly lit image on the GPU, and draw them. Needs matplotlib."""

import argparse

from matplotlib.figure import Figure

import array_api_gpu as xp
from array_api_gpu.scipy import ndimage

SPACING = 40  # each square of this side holds one cell, or none


def micrograph(size):
    """A made-up image, and the number of cells in it."""
    squares, random = size // SPACING, xp.random.default_rng(0)
    present, radius, down, across = random.random((4, squares, 1, squares, 1), dtype=xp.float32)
    at = xp.arange(SPACING, dtype=xp.float32) - SPACING / 2
    distance = xp.hypot(at[:, None, None] + 12 * down - 6, at + 12 * across - 6)
    cells = (present < 0.7) & (distance < 5 + 6 * radius)
    side = squares * SPACING
    image = xp.astype(xp.reshape(cells, (side, side)), xp.float32)
    light = xp.linspace(0, 1.5, side, dtype=xp.float32)
    noise = 0.4 * random.standard_normal((side, side), dtype=xp.float32)
    return image + light + noise, int(xp.sum(present < 0.7))


def segment(image):
    """The labels of the cells, and their number."""
    smooth = ndimage.gaussian_filter(ndimage.median_filter(image, 3), 1.5)
    background = ndimage.grey_opening(smooth, size=31, mode="nearest")
    return ndimage.label(ndimage.binary_opening(smooth - background > 0.7, iterations=2))


def draw(path, image, labels, centres):
    figure = Figure(figsize=(10, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.imshow(image, cmap="gray")
    right.imshow(
        xp.where(labels > 0, labels % 19 + 1, 0), cmap="nipy_spectral", interpolation="none"
    )
    right.plot(centres[:, 1].tolist(), centres[:, 0].tolist(), "w+", markersize=4)
    left.set_title("image")
    right.set_title(f"{centres.shape[0]} cells")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=600, help="pixels along each side")
    parser.add_argument("--output", default="count_objects.png")
    options = parser.parse_args()

    image, planted = micrograph(options.size)
    labels, count = segment(image)
    cells, index = labels > 0, xp.arange(1, count + 1)
    areas = ndimage.sum_labels(cells, labels, index)
    centres = ndimage.center_of_mass(cells, labels, index)
    draw(options.output, *(x.to_device("cpu") for x in (image, labels, centres)))
    print(f"found {count} of {planted} cells on {image.device}, of mean area {xp.mean(areas):.0f}")
    print(f"the picture is in {options.output}")
