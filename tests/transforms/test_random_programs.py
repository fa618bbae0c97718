"""Whole programs: random views and writes, SciPy's code, the examples and the benchmark's rows."""

import random
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import scipy.special
import scipy.stats
from differences import check_gradients
from support import assert_close, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._core.layout import strided
from benchmarks import gradients
from benchmarks.rows import Scale

EXAMPLES = Path(__file__).parents[2] / "examples"


def random_view(draw, x, shape):
    """Some view of a 4 x 6 array that has `shape`, which fits 3 x 3."""
    if x.dtype.kind == "c" and draw.random() < 0.3:
        x = draw.choice([x.real, x.imag])
    x = draw.choice([x, x.T, xp.reshape(x, (3, 8)), xp.reshape(x, (6, 4)), x[::-1]])
    key = []
    for n, size in zip(shape, x.shape):
        step = draw.choice([s for s in (1, 2) if (n - 1) * s < size])
        start = draw.randrange(size - (n - 1) * step)
        key.append(slice(start, start + (n - 1) * step + 1, step))
    return x[tuple(key)][:, :: draw.choice([1, -1])]


def random_statement(draw, pool):
    shape = draw.randint(1, 3), draw.randint(1, 3)
    whole = draw.random() < 0.25
    a, b, c = (
        draw.choice(pool) if whole else random_view(draw, draw.choice(pool), shape) for _ in "abc"
    )
    if a.dtype.kind != "c":
        b, c = b.real, c.imag + c.real
    rows = xp.asarray([draw.randrange(a.shape[0]) for _ in range(a.shape[0])], device=a.device)
    match draw.randrange(11):
        case 0:
            a[...] = b
        case 1:
            a += 0.5 * b * c
        case 2:
            a *= xp.sin(b.real)
        case 3:
            a[...] = 0.5
        case 4:
            a[rows] = b * c[rows]
        case 5:
            a[b.real > 0.1] *= 0.5
        case 6:
            a -= xp.mean(b * c, axis=0)
        case 7:
            a[0] = b[-1] * c[0, 0]
        case 8:
            pool[draw.randrange(len(pool))] = draw.choice(pool) * xp.cos(b.real[0, 0])
        case 9:
            pool[draw.randrange(len(pool))] = draw.choice(pool).copy(draw.choice("CF"))
        case 10:
            a[...] = xp.roll(b, 1) / (2 + xp.abs(c) ** 2)


def random_program(seed, length=14, wrap=lambda f: f):
    def program(x, y):
        draw = random.Random(seed)
        pool = [x, y, xp.ones((4, 6), dtype=x.dtype, device=x.device)]

        def stretch():
            for _ in range(length // 2):
                random_statement(draw, pool)

        wrap(stretch)()
        wrap(stretch)()
        return pool

    return program


@pytest.mark.parametrize("wrap", [lambda f: f, xp.checkpoint], ids=["plain", "checkpoint"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_random_programs(dtype, wrap, rng):
    for seed in range(30):
        inputs = [sample(rng, (4, 6), dtype) / 2 for _ in "xy"]
        check_gradients(random_program(seed, wrap=wrap), *inputs, device="cpu")


@pytest.mark.portable
@pytest.mark.parametrize("seed", range(2))
def test_random_programs_on_a_gpu(seed, gpu, rng):
    inputs = [sample(rng, (4, 6), "float64") for _ in "xy"]
    program = random_program(seed, 8, xp.checkpoint if seed else lambda f: f)
    check_gradients(program, *inputs, device=gpu, order=1)


def test_views_whose_elements_overlap(rng):
    def windows(x):
        view = xp.Array(x._tensor.view(strided((4, 3), (-1, 1)), 3))
        return xp.sin(view), view[xp.asarray([1, 1, 2], device=x.device)]

    check_gradients(windows, rng.random(7), device="cpu")


@pytest.mark.parametrize(
    "f",
    [
        lambda x: scipy.special.logsumexp(x, axis=1),
        lambda x: scipy.special.softmax(x, axis=0),
        lambda x: scipy.stats.zscore(x, axis=1),
        lambda x: scipy.signal.fftconvolve(x, x[:2, :3]),
    ],
    ids=["logsumexp", "softmax", "zscore", "fftconvolve"],
)
def test_through_scipy(f, device, rng):
    order = 2 if str(device) == "cpu" else 1
    check_gradients(f, rng.standard_normal((3, 4)), device=device, order=order)


def run_example(name, monkeypatch, *options):
    monkeypatch.setattr(sys, "argv", ["", *options])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_gaussian_process_finds_the_noise(monkeypatch):
    names = run_example("gaussian_process.py", monkeypatch, "--points=80")
    assert names["result"].success and names["result"].nfev < 30
    assert names["noise"] == pytest.approx(names["NOISE"], rel=0.2)
    data = [names[name].to_device("cpu") for name in "xy"]
    np.testing.assert_allclose(names["result"].x, names["fit"](*data).x, atol=1e-3)


def test_inverse_diffusion_finds_the_start(monkeypatch):
    options = "--size=24", "--steps=4", "--iterations=80"
    names = run_example("inverse_diffusion.py", monkeypatch, *options)
    assert names["recovered"] < names["blurred"] / 10


def test_the_benchmark_rows_are_differentiable():
    for row in gradients.gradients(Scale(1e-4)):
        f, count = row.run.args
        inputs = [x.astype("float64") for x in row.inputs()]
        fixed = [xp.asarray(x, device="cpu") for x in inputs[count:]]
        check_gradients(
            lambda *xs, f=f, fixed=fixed: f(xp, *xs, *fixed), *inputs[:count], device="cpu", order=1
        )


def test_a_gradient_neither_waits_nor_moves_data(gpu, rng):
    x = xp.asarray(rng.random((4, 6)), device=gpu)
    f = xp.grad(lambda x: xp.sum(xp.sin(x) * xp.roll(x, 1, axis=1)))
    xp.evaluate(f(x))
    with counting(gpu) as counted:
        xp.evaluate(g := f(x))
    assert (counted.host_syncs, counted.uploaded_bytes, counted.downloaded_bytes) == (0, 0, 0)
    assert counted.dispatches <= 3
    a = host(x)
    assert_close(g, np.cos(a) * np.roll(a, 1, 1) + np.roll(np.sin(a), -1, 1), rtol=1e-12)
