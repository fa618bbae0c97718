"""`scipy.interpolate` against SciPy."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.interpolate as theirs
from support import assert_close, sample

import array_api_gpu as xp
from array_api_gpu.scipy import interpolate as ours

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

GRID = np.array([0, 0.2, 0.7, 1]), np.array([1, 0.5, 0]), np.array([0, 1])
ENDS = [
    "not-a-knot",
    "natural",
    "clamped",
    "periodic",
    ((1, [1.0, 2.0]), "not-a-knot"),
    ((2, [1.0, 2.0]), (2, [-1.0, 3.0])),
]


def values(*shape, dtype="float64"):
    return sample(np.random.default_rng(1), shape, dtype)


def cpu(x):
    return xp.asarray(x, device="cpu")


def knots(n):
    return np.cumsum(0.2 + np.random.default_rng(2).random(n))


@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("fill", [np.nan, None, 7])
def test_grids(method, fill):
    xi = np.random.default_rng(0).uniform(-0.2, 1.2, (5, 8, 6))[..., ::2]
    xi[0, :3] = [0.1, 0.25, 0.5], [1, 1, 1], [np.nan, 2, 0]
    for table in values(4, 3, 2), values(4, 3, 2, 2, 3, dtype="complex128"), values(2, 3, 4).T:
        f = ours.RegularGridInterpolator(GRID, cpu(table), method, False, fill)
        g = theirs.RegularGridInterpolator(GRID, table, method, False, fill)
        for x in xi, xi[1, 1], xi[:0]:
            assert_close(f(cpu(x)), g(x), 1e-12, 1e-14)
        mesh = xi[1, :, :1], xi[2, :, 0], 0.5
        assert_close(f(tuple(map(cpu, mesh))), g(mesh), 1e-12, 1e-14)


def test_integers_and_an_axis_of_one_point():
    arguments = ([0, 2, 3], [5]), [[1], [2], [7]], [[1, 5], [3, 5]]
    with xp.default_device("cpu"):
        assert_close(ours.interpn(*arguments), theirs.interpn(*arguments), 1e-14)


@pytest.mark.portable
@pytest.mark.numeric
def test_a_grid_in_kernels(gpu):
    grid, table = [x.astype("float32") for x in GRID], values(4, 3, 2, dtype="float32")
    xi = np.random.default_rng(0).random((50, 3), "float32")
    found = ours.interpn(grid, xp.asarray(table, device=gpu), xp.asarray(xi, device=gpu))
    assert_close(found, theirs.interpn(grid, table, xi).astype("float32"), 1e-5, 1e-6)


def compare(f, g, x):
    t = np.concatenate([x[[0, -1]], np.linspace(x[0] - 1, x[-1] + 1, 9), [np.nan]]).reshape(3, 4)
    assert_close(f.c, g.c, 1e-9, 1e-10)
    assert_close(f.x, g.x, 0)
    assert f(cpu(t[:0])).shape == g(t[:0]).shape
    for nu in 0, 2, 4:
        assert_close(f(cpu(t), nu), g(t, nu), 1e-9, 1e-10)
    assert_close(f.derivative()(cpu(t)), g.derivative()(t), 1e-9, 1e-10)
    assert_close(f.antiderivative(2)(cpu(t)), g.antiderivative(2)(t), 1e-9, 1e-10)
    for mode in False, "periodic", True:
        assert_close(f(cpu(t[1]), extrapolate=mode), g(t[1], extrapolate=mode), 1e-9, 1e-10)
        for a, b in (x[0] + 0.1, x[-1]), (x[-1] + 2.5, x[0] - 1.5):
            assert_close(f.integrate(a, b, mode), g.integrate(a, b, mode), 1e-9, 1e-10)


@pytest.mark.parametrize("ends", ENDS, ids=str)
@pytest.mark.parametrize("n", [2, 3, 9])
def test_cubic_splines(ends, n):
    x, y = knots(n), values(2, n, dtype="complex128" if n == 9 else "float64")
    if ends == "periodic":
        y[:, -1] = y[:, 0]
    compare(ours.CubicSpline(x, cpu(y), -1, ends), theirs.CubicSpline(x, y, -1, ends), x)


@pytest.mark.parametrize("n", [2, 3, 20])
def test_pchip_hermite_and_plain_pieces(n):
    x, y = knots(n), (3 * values(n, 9)).astype(int)
    g = theirs.PchipInterpolator(x, y)
    compare(ours.PchipInterpolator(x, cpu(y)), g, x)
    compare(ours.PPoly(cpu(g.c), x), g, x)
    compare(ours.CubicHermiteSpline(x, cpu(y), cpu(-y)), theirs.CubicHermiteSpline(x, y, -y), x)


def test_a_spline_in_kernels(gpu):
    x, y = knots(40).astype("float32"), values(40, dtype="float32")
    found = ours.CubicSpline(x, xp.asarray(y, device=gpu))(xp.asarray(x + 0.1, device=gpu))
    assert_close(found, theirs.CubicSpline(x, y)(x + 0.1).astype("float32"), 1e-4, 1e-5)


SMOOTH = {
    "interpn": lambda x, y, t: ours.interpn((x,), y, t),
    "periodic": lambda x, y, t: ours.CubicSpline(x, xp.concat([y[:-1], y[:1]]), 0, "periodic")(t),
    "pchip": lambda x, y, t: ours.PchipInterpolator(x, y).integrate(t[0], t[1]),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_derivatives_batches_and_traces(name):
    f, inputs = SMOOTH[name], (knots(5), values(5, 2), np.array([0.7, 2.0]))
    check_gradients(f, *inputs, device="cpu", order=1, tolerance=1e-5)
    expected = np.asarray(f(*map(cpu, inputs)))
    assert_close(xp.jit(f)(*map(cpu, inputs)), expected, 1e-12)


def test_bad_arguments():
    x, y = [0, 1, 2], cpu([1.0, 2.0, 4.0])
    for error, match, call in [
        (ValueError, "out of bounds in dimension 0", lambda: ours.interpn([x], y, [3])),
        (ValueError, "out of bounds", lambda: xp.jit(lambda y: ours.interpn([x], y, y))(y)),
        (ValueError, "strictly", lambda: ours.RegularGridInterpolator([[0, 1, 1]], y)),
        (ValueError, "2 points and 3 values", lambda: ours.interpn([x[:2]], y, [0])),
        (ValueError, "dimension 2", lambda: ours.interpn([x], y, [[0, 1]])),
        (ValueError, "fill_value", lambda: ours.interpn([x], y, [0], fill_value=1j)),
        (NotImplementedError, "quintic", lambda: ours.interpn([x], y, [0], "quintic")),
        (ValueError, "increasing", lambda: ours.CubicSpline(x[::-1], y)),
        (ValueError, "finite", lambda: ours.PchipInterpolator(x, y * np.nan)),
        (ValueError, "at least 2", lambda: ours.CubicSpline([], y[:0])),
        (ValueError, "first and last", lambda: ours.CubicSpline(x, y, bc_type="periodic")),
        (ValueError, "bc_type", lambda: ours.CubicSpline(x, y, bc_type=((3, 0), "natural"))),
        (ValueError, "nu must", lambda: ours.PchipInterpolator(x, y)(0, -1)),
    ]:
        with pytest.raises(error, match=match):
            call()
