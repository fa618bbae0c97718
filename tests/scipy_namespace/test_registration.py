"""Transforms of an image by a shift, an angle or a matrix that is on its device."""

import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
from array_api_gpu.scipy import ndimage

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

IMAGE = np.random.default_rng(0).standard_normal((5, 6))
MATRIX = [[0.93, 0.21, 0.37], [-0.13, 1.07, -0.41]]
affine = ndimage.affine_transform


FORMS = {
    "shift": (ndimage.shift, [0.37, -1.21]),
    "one shift": (ndimage.shift, 0.37),
    "mixed shift": (lambda x, p, **k: ndimage.shift(x, (p, 0.3), **k), 0.37),
    "angle": (lambda x, p, **k: ndimage.rotate(x, p, reshape=False, **k), -113.0),
    "matrix": (lambda x, p, **k: affine(x, p, 0.31, **k), [row[:2] for row in MATRIX]),
    "offset": (lambda x, p, **k: affine(x, [1.1, 0.9], p, **k), [0.37, -0.21]),
    "diagonal": (lambda x, p, **k: affine(x, p, (p[1], 0.31), **k), [0.0, 0.83]),
    "wide": (affine, MATRIX),
    "rows": (lambda x, p, **k: affine(x, [p[0], p[1], [0, 0, 1]], **k), MATRIX),
    "entries": (lambda x, p, **k: affine(x, [[1, p], [-p, 1]], 0.31, **k), 0.13),
    "line": (lambda x, p, **k: affine(x, p, 0.31, output_shape=(4,), **k), [[0.93], [1.17]]),
}


@pytest.mark.parametrize("name", FORMS)
def test_arrays_give_the_values_of_numbers_and_have_derivatives(name):
    transform, numbers = FORMS[name]
    x, p = (xp.asarray(each, device="cpu") for each in (IMAGE, numbers))
    for run in (transform, xp.jit(transform)):
        assert_close(run(x, p), host(transform(x, numbers)), 1e-14, 1e-14)

    def moved(p):
        return transform(x, p, order=2, mode="grid-wrap")

    check_gradients(moved, np.array(numbers), device="cpu", order=1)


def test_quarter_turns_are_exact_and_nothing_is_downloaded(gpu):
    x = xp.asarray(IMAGE[:, :5], device=gpu)
    angles = xp.asarray([0.0, 90.0, 180.0, -90.0, 450.0], device=gpu)
    with counting(gpu) as counts:
        turned = xp.vmap(lambda a: ndimage.rotate(x, a, reshape=False, order=1))(angles)
        moved = ndimage.shift(x, angles[:2] / 90, order=1)
        same = affine(x, xp.eye(3, device=gpu), order=1)
        xp.evaluate(turned, moved, same)
    assert not counts.downloaded_bytes
    assert_same(turned, np.stack([np.rot90(IMAGE[:, :5], k) for k in (0, 1, 2, 3, 1)]))
    assert_same(moved[:, 1:], IMAGE[:, :4])
    assert_same(same, IMAGE[:, :5])


@pytest.mark.parametrize(
    "transform", [xp.jit, xp.grad, xp.jacfwd, lambda f: lambda a: xp.vmap(f)(a[None])]
)
def test_an_angle_that_decides_the_shape_is_not_followed(transform):
    x, angle = xp.asarray(IMAGE, device="cpu"), xp.asarray(30.0, device="cpu")
    assert_same(ndimage.rotate(x, angle), host(ndimage.rotate(x, 30)))
    with pytest.raises(TypeError, match="shape depends on the angle"):
        transform(lambda a: ndimage.rotate(x, a).sum())(angle)


def test_bad_parameters_raise():
    x = xp.asarray(IMAGE, device="cpu")
    for error, message, call in [
        (ValueError, "last row", lambda x: affine(x, x[:3, :3])),
        (ValueError, "finite", lambda x: ndimage.rotate(x, x[0, 0] / 0, reshape=False)),
        (RuntimeError, "cannot map", lambda x: affine(x, x)),
        (TypeError, "real number", lambda x: ndimage.shift(x, x[0, :2] * 1j)),
        (TypeError, "real number", lambda x: ndimage.shift(x, x[:2, 0, None])),
        (RuntimeError, "one for each axis", lambda x: ndimage.shift(x, x[0])),
    ]:
        for run in (call, xp.jit(call)):
            with pytest.raises(error, match=message):
                run(x)


def test_an_image_is_registered():
    i, j = np.mgrid[:16, :16]
    blobs = np.exp(-((i - 6) ** 2 + (j - 5) ** 2) / 8) + np.exp(-((i - 9) ** 2 + (j - 11) ** 2) / 5)
    image, truth = xp.asarray(blobs, device="cpu"), [12.0, 0.8, -1.3]

    def moved(p):
        turned = ndimage.rotate(image, p[0], reshape=False, order=1, mode="nearest")
        return xp.reshape(ndimage.shift(turned, p[1:], order=2, mode="nearest"), (-1,))

    target, p = moved(truth), xp.zeros(3, device="cpu")
    for _ in range(7):  # Gauss-Newton
        J = xp.jacfwd(moved)(p)
        p = p - xp.linalg.solve(J.T @ J, J.T @ (moved(p) - target))
    assert_close(p, np.array(truth), 1e-6)
