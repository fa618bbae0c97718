"""With float32 as the default, nothing becomes double unasked, and double data loses nothing."""

import asyncio
import io
import os
import subprocess
import sys
import threading

import fuzzer
import numpy as np
import pytest
from members import ERRORS, is_array
from support import host
from test_every_function import (
    ALWAYS_BATCHED,
    CASES,
    DRAWS,
    OPERANDS,
    UFUNCS,
    expressions,
    function_of,
    parameters_of,
)

import array_api_gpu as xp
import array_api_gpu.numpy as onp
from array_api_gpu.scipy import linalg, ndimage, sparse

pytestmark = pytest.mark.filterwarnings("ignore")

F32, F64 = np.dtype("f4"), np.dtype("f8")
SINGLE = {F64: F32, np.dtype("c16"): np.dtype("c8")}
LINES = [*CASES, *[(line, ("real", "complex")) for line in ALWAYS_BATCHED]]


@pytest.fixture(autouse=True)
def on_cpu():
    with xp.default_device("cpu"):
        yield


def arrays_in(result):
    return [x for x in xp.tree.leaves(result) if is_array(x)]


def run(f, inputs, default):
    with xp.default_dtype(default):
        return arrays_in(f(*[xp.asarray(x, copy=True) for x in inputs]))


def narrow(x):
    return x.astype(SINGLE.get(x.dtype, x.dtype))


def drifts(f, inputs):
    """Whether a valid call on single inputs has other dtypes than float64's, narrowed."""
    inputs = list(map(narrow, inputs))
    try:
        wanted = run(f, inputs, F64)
    except ERRORS:
        return False
    return [x.dtype for x in run(f, inputs, F32)] != [SINGLE.get(x.dtype, x.dtype) for x in wanted]


def loses(f, inputs):
    """Whether a double result of double inputs depends on the default."""
    try:
        wanted = run(f, inputs, F64)
    except ERRORS:
        return False
    pairs = [pair for pair in zip(run(f, inputs, F32), wanted) if pair[0].dtype in SINGLE]
    return not all(np.array_equal(host(a), host(b), equal_nan=True) for a, b in pairs)


def test_the_numpy_namespace_stays_single():
    found = [
        (expression, kind)
        for line, kinds in LINES
        for expression in expressions(line)
        for f, names in [function_of(expression)]
        for kind in sorted({"real", "integer", "complex"} & set(kinds))
        if drifts(f, [OPERANDS[kind][name] for name in names])
    ]
    assert not found


def test_double_data_keeps_its_digits():
    found = [
        expression
        for line, _ in LINES
        for expression in expressions(line)
        for f, names in [function_of(expression)]
        if loses(f, [OPERANDS["real"][name] for name in names])
    ]
    # This one makes its levels by dividing integers, which gives float32.
    assert [expression for expression in found if "np.arange(15) / 14" not in expression] == []


def test_ufuncs_stay_single():
    i, x = np.arange(1, 4), np.arange(1.0, 4)
    found = [
        (name, n)
        for name, f in UFUNCS.items()
        for n, (call, inputs) in enumerate([
            (f, [i, i][: f.nin]), (f, [i, x][: f.nin]), (f, [i > 1, x + 0j][: f.nin]),
            (lambda a, f=f: f(a, 0.5), [i]), (lambda a, f=f: f(np.sqrt(2), a), [x]),
            (lambda a, f=f: f(a, [0.5] * 3), [i]), (f.reduce, [i]), (f.outer, [i, x]),
        ])
        if drifts(call, inputs)
    ]  # fmt: skip
    assert not found


def test_the_main_namespace_stays_single():
    found = []
    for number in range(12 * len(fuzzer.TARGETS)):
        call = fuzzer.Call(number, "cpu")
        whole = call.owner, call.args, call.options
        items = xp.tree.leaves(whole)
        is_large = any(x.size > 999 for x in arrays_in(items))
        if is_large or call.name == "Domain" or any(map(is_odd, items)):
            continue
        owner, args, options = xp.tree.map(lambda x: narrow(x) if is_array(x) else x, whole)
        try:
            with xp.default_dtype(F32):
                member = getattr(owner, call.name)
                result = member(*args, **options) if callable(member) else member
        except (*ERRORS, BufferError, MemoryError):
            continue
        found += [str(call) for x in arrays_in(result) if x.dtype in SINGLE]
    assert not found


def is_odd(x):
    """Whether an argument asks for double precision, a GPU or a large array."""
    if isinstance(x, (np.dtype, type, str)):
        return x in (np.float64, np.complex128, "float64", "complex128") or "gpu" in str(x)
    return (type(x) is int and abs(x) > 99) or (type(x) is np.ndarray and x.dtype in SINGLE)


@pytest.mark.parametrize("name", DRAWS)
def test_draws(name):
    given = parameters_of(name)
    arrays = [x for x in given if isinstance(x, np.ndarray)]

    def draw(*own):
        rest, method = iter(own), getattr(xp.random.default_rng(0), name)
        return method(*[next(rest) if isinstance(x, np.ndarray) else x for x in given])

    assert not drifts(draw, arrays)
    assert not drifts(lambda: draw(*[x.tolist() for x in arrays]), [])
    assert not loses(draw, arrays)


SCOPE = {"xp": xp, "np": onp, "io": io, "linalg": linalg, "ndimage": ndimage, "sparse": sparse}
SINGLE_RESULTS = """
i / i; i * 0.5; x * i; x @ i; m @ m.astype(float); i**0.5; x * np.sqrt(2); np.sqrt(2) * i; x + [0.1] * 3
xp.asarray([1.5, np.sqrt(2)]); xp.asarray(np.sqrt(2)); np.array([x[0], 0.5]); xp.full(2, np.exp(1)); i * 1j
i.astype(float); i.astype(complex); xp.zeros(2, dtype=float); xp.where(i > 1, 1.0, 0.0); xp.stack([x, i])
np.random.rand(2); np.random.randn(2); np.random.uniform(0, 1, 2); np.random.gamma(2, size=2); np.random.normal(i)
np.loadtxt(io.StringIO("1 2")); np.genfromtxt(io.StringIO("1 2")); np.fromiter([1, 2], float); np.fromstring("1", sep=" ")
np.hanning(4); np.kaiser(4, 2); np.mgrid[0:1:3j, 0:2]; np.r_[0.5, i]; np.fft.fftfreq(4); np.fft.fft(i)
xp.special.erf(i); xp.special.gammainc(i, 0.5); xp.special.logsumexp(i); xp.nn.softmax(i); xp.linalg.inv(m)
linalg.expm(m); linalg.lu_factor(m)[0]; linalg.cho_factor(m); linalg.solve_triangular(m, x); linalg.eigh(m); linalg.toeplitz(i, x)
ndimage.mean(m); ndimage.center_of_mass(m); ndimage.spline_filter(m, output=float); ndimage.zoom(x, 2); ndimage.gaussian_filter(x, 1)
sparse.csr_array(m) @ x; sparse.csr_array(m).mean(); (sparse.csr_array(m) / 2).toarray(); sparse.eye_array(2).toarray()
sparse.linalg.cg(sparse.csr_array(m), i); sparse.linalg.gmres(m, i); sparse.linalg.lsqr(m, i)[0]
xp.jit(lambda a: a * i)(0.5); xp.jit(lambda a: x * a)(np.sqrt(2)); xp.jit(lambda a: np.array([a, 1]))(0.5); xp.jit(np.zeros_like)(0.5)
xp.jit(lambda a: np.sqrt(a) * x)(2.0); xp.jit(lambda a: xp.random.default_rng(0).gamma(a, size=2))(2.0)
xp.grad(lambda a: xp.sum(a * i))(0.5); xp.grad(lambda a: xp.mean(a @ m))(x); xp.jvp(xp.sin, (0.5,), (1.0,))
xp.fori_loop(0, 3, lambda k, a: a + k / 2, 0.0); xp.while_loop(lambda a: a < 2, lambda a: a + 0.7, 0.0)
xp.scan(lambda a, k: (a + k, a), 0.5, i); xp.scan(lambda a, k: (0.5, 0.5), 0.5, i); xp.vmap(lambda k: k / 2)(i)
xp.cond(i[0] > 0, lambda: 0.5, lambda: 1.5); xp.cond(i[0] > 0, lambda a: a, lambda a: a * 2, 0.5)
"""  # noqa: E501
EXACT_RESULTS = """
d * 0.1; d + [0.1] * 3; d * np.sqrt(2); d * i; d @ m; np.append(d, 0.1); np.add(d, [0.1] * 3); np.where(d > 1, d, 0.1)
xp.asarray(d.get()); xp.asarray([d.get()]); xp.asarray([0.1], dtype=xp.float64); np.array([d[0], 0.1]); i.astype("f8") / 3
np.linspace(0, 1, 4, dtype=np.float64); np.fft.fftfreq(3, 0.1) * 0 + d; np.frombuffer(d.tobytes())
np.loadtxt(io.StringIO("0.1 2"), np.float64); np.divide(i, 3, dtype=np.float64); np.random.default_rng(0).normal(d)
xp.jit(lambda a: a * d)(0.1); xp.grad(lambda a: xp.std(a) + xp.max(a) + xp.mean(a**0.1))(d)
xp.fori_loop(0, 3, lambda k, a: a + d[0], 0.1); linalg.expm(m * d / 9); ndimage.gaussian_filter(d, 1.1)
"""  # noqa: E501


def each(table):
    return [call.strip() for line in table.strip().splitlines() for call in line.split(";")]


def evaluated(source, default):
    i = xp.asarray([1, 2, 3])
    given = {"i": i, "x": i.astype(F32), "d": i.astype(F64) / 1.1, "m": xp.diag(i + 4) + 1}
    with xp.default_dtype(default):
        return arrays_in(eval(source, SCOPE | given))


@pytest.mark.parametrize("source", each(SINGLE_RESULTS))
def test_what_is_single(source):
    results = evaluated(source, F32)
    assert results and {x.dtype for x in results} <= {*SINGLE.values()}
    for got, wanted in zip(results, evaluated(source, F64)):
        if "random" not in source:
            np.testing.assert_allclose(host(got), host(wanted), 1e-4, 1e-6)


@pytest.mark.parametrize("source", each(EXACT_RESULTS))
def test_what_stays_double(source):
    (got,), (wanted,) = evaluated(source, F32), evaluated(source, F64)
    assert got.dtype == F64
    np.testing.assert_array_equal(host(got), host(wanted))


def test_comparisons_of_integers_stay_exact():
    i = xp.asarray([2**24, 2**24 + 1])
    with xp.default_dtype(F32):
        for got in i > 2.0**24, onp.greater(i, 2.0**24), i != xp.full(2, 2.0**24):
            assert got.tolist() == [False, True]


def test_what_the_namespace_reports():
    with xp.default_dtype("float32") as chosen:
        defaults = xp.__array_namespace_info__().default_dtypes()
        assert list(defaults.values()) == [chosen, xp.complex64, xp.int64, xp.int64]
        for namespace in xp, onp:
            assert namespace.result_type(xp.int64, 1.0) == F32
            assert namespace.result_type(xp.int64, xp.float32) == F32
            assert namespace.result_type(xp.float32, xp.float64) == F64
        with xp.default_dtype(xp.float64):
            assert xp.ones(1).dtype == F64


@pytest.mark.parametrize("dtype", [xp.float16, xp.complex64, int, None, "nonsense"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises((TypeError, ValueError), match="default_dtype: needs float32 or float64"):
        xp.default_dtype(dtype)


def test_threads_that_share_a_window_keep_their_own_defaults(gpu):
    i, halved = xp.arange(3, device=gpu), xp.jit(lambda k: k / 2)
    turn, found = threading.Barrier(2, timeout=60), {F32: [], F64: []}

    def work(default):
        with xp.default_dtype(default):
            for _ in range(5):  # enough for the library to compile its own functions
                turn.wait()
                results = i / 2, 0.5 * i, onp.divide(i, 2), halved(i), xp.mean(i) * i / 2
                found[default] += [(x.dtype, x.tolist()) for x in results]

    threads = [threading.Thread(target=work, args=(default,)) for default in found]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for default, results in found.items():
        assert results == [(default, [0, 0.5, 1])] * 25


def test_a_task_has_its_own_default():
    async def made(default):
        with xp.default_dtype(default):
            await asyncio.sleep(0)
            return xp.ones(1).dtype

    async def both():
        return await asyncio.gather(made(F32), made(F64))

    assert asyncio.run(both()) == [F32, F64]


def test_the_variable_is_read_at_first_need():
    script = """
import os, pytest, array_api_gpu as xp, array_api_gpu.numpy, array_api_gpu.scipy.ndimage
os.environ["ARRAY_API_GPU_DEFAULT_DTYPE"] = "half"
with pytest.raises(ValueError, match="must be float32 or float64"):
    xp.ones(1)
os.environ["ARRAY_API_GPU_DEFAULT_DTYPE"] = "float32"
assert (xp.arange(2) / 2).dtype == xp.float32
"""
    environment = os.environ | {"ARRAY_API_GPU_DEVICE": "cpu"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
