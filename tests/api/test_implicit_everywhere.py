"""Inside `allow_implicit_transfers()`, every function takes a NumPy array for any of ours.

The calls are those that test `vmap`. They run on the host side of a shared domain, which treats
NumPy's arrays as a GPU does and compiles no kernel.
"""

import inspect
import re
import sys
from pathlib import Path

import fuzzer
import numpy as np
import pytest
from support import host

import array_api_gpu as xp
from array_api_gpu._api import implicit
from array_api_gpu.scipy import linalg as dense, ndimage, sparse

sys.path += [str(Path(__file__).parents[1] / name) for name in ("transforms", "scipy_namespace")]

import test_batched as scipy_table  # noqa: E402
import test_every_function as table  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def side():
    return xp.Domain(shared=True).cpu


@pytest.fixture
def uploads(monkeypatch):
    """The arrays that have been uploaded implicitly."""
    seen, convert = [], implicit.as_host_array
    monkeypatch.setattr(implicit, "as_host_array", lambda *a: seen.append(a[1]) or convert(*a))
    return seen


def outcome(f, inputs, chosen, device, default):
    given = [
        x.copy() if n in chosen else xp.asarray(x.copy(), device=device)
        for n, x in enumerate(inputs)
    ]
    with xp.default_device(default):
        results = xp.tree.leaves(f(*given))
    return [x for x in results if isinstance(x, (xp.Array, np.ndarray, int, float))], given


def compare(f, inputs, device, uploads, *, is_one_call=True, values=True):
    """Results and writes are the same with each input on the host, and with all. Returns whether
    the call is valid."""
    try:
        wanted = outcome(f, inputs, (), device, device)
    except (*table.ERRORS, BufferError, MemoryError):
        return False
    every = tuple(range(len(inputs)))
    for chosen in {every, *zip(every)}:
        uploads.clear()
        default = "cpu" if is_one_call and chosen != every else device
        with xp.allow_implicit_transfers():
            results, given = outcome(f, inputs, chosen, device, default)
            for got, expected in zip([*results, *given], [*wanted[0], *wanted[1]], strict=True):
                if values:
                    np.testing.assert_allclose(np.asarray(got), np.asarray(expected), 1e-6, 1e-9)
                assert np.shape(got) == np.shape(expected)
                assert getattr(got, "dtype", None) == getattr(expected, "dtype", None)
        if is_one_call:
            assert all(sum(x is y for y in uploads) <= 1 for x in given)
    return True


def is_one_call(expression):
    """Whether the operands go straight into one function, each in one place."""
    names = re.findall(r"\b[vwmstikp]\b(?![.\[]| [-+*/=<>%])", expression)
    every = re.findall(r"\b[vwmstikp]\b", expression)
    return len(re.findall(r"\b[nx]p\.[\w.]+\(", expression)) == 1 and len(set(names)) == len(every)


def test_the_numpy_namespace(side, uploads):
    lines = [line for line, _ in table.CASES] + table.ALWAYS_BATCHED
    done = set()
    for expression in (x for line in lines for x in table.expressions(line)):
        f, names = table.function_of(expression)
        call = re.match(r"[nx]p\.([\w.]+)\(", expression)
        if call and names and (key := (call[0], *names)) not in done:
            print(expression)
            inputs = [table.OPERANDS["real"][name] for name in names]
            options = {"is_one_call": is_one_call(expression), "values": "empty" not in expression}
            if compare(f, inputs, side, uploads, **options):
                done.add(key)
    assert len(done) > 300


def test_the_main_namespace_and_the_methods(side, uploads):
    # The argument of the first is a dtype. The others name a device, or make one on the host.
    apart = {"__array__", "to_device", "to_device_async", "host_read", "host_write"}
    compared = 0
    for place, name in table.FUZZED.items():
        for lap in range(30 * (name not in apart)):
            call, f, inputs = table.fuzzed(lap * len(fuzzer.TARGETS) + place)
            if type(call.owner) is xp.Array and inputs:
                f, inputs = with_owner(f, inputs[0], side), inputs[1:]
            elif type(call.owner) is xp.Array or not inputs:
                continue
            if not inputs and lap > 3:
                break
            print(call)
            is_shaped = all(x.ndim for x in inputs)  # a 0-d NumPy array counts as a scalar
            if (
                inputs
                and is_shaped
                and compare(f, inputs, side, uploads, values="empty" not in name)
            ):
                compared += 1
                break
    assert compared > 200


def with_owner(f, owner, device):
    return lambda *rest: f(xp.asarray(owner.copy(), device=device), *rest)


@pytest.mark.parametrize("name", table.DRAWS)
def test_draws(name, side, uploads):
    given = table.parameters_of(name)
    places = [n for n, x in enumerate(given) if isinstance(x, np.ndarray)]

    def draw(*arrays):
        args = [dict(zip(places, arrays)).get(n, x) for n, x in enumerate(given)]
        return getattr(xp.random.default_rng(1, device=side), name)(*args)

    assert compare(draw, [given[n] for n in places], side, uploads)


FUNCTIONS = {
    name: module
    for module in (ndimage, dense, sparse.linalg)
    for name in module.__all__
    if name in scipy_table.CASES and inspect.isfunction(getattr(module, name))
} | {name: module for name, (module, _) in scipy_table.SIGNALS.items() if name.islower()}
CASES = scipy_table.CASES | {name: case for name, (_, case) in scipy_table.SIGNALS.items()}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_scipy(name, side, uploads, monkeypatch):
    """Each call that the case makes to the function of its name is compared."""
    monkeypatch.setitem(scipy_table.ON_GPU, side, scipy_table.banded(scipy_table.N, side))
    a, case = scipy_table.members(device=side)[1], CASES[name]
    function = getattr(FUNCTIONS[name], name)

    def comparing(*args, **options):
        whole = args, options

        def f(*given):
            rest = iter(given)
            args, options = xp.tree.map(lambda x: next(rest) if is_array(x) else x, whole)
            return function(*args, **options)

        inputs = [host(x) for x in xp.tree.leaves(whole) if is_array(x)]
        assert compare(f, inputs, side, uploads)
        return function(*args, **options)

    monkeypatch.setattr(FUNCTIONS[name], name, comparing)
    case(a)


def is_array(x):
    return type(x) is xp.Array and x.ndim > 0


def to_host(x):
    return host(x) if implicit.is_allowed() else x


SPARSE = {
    "products": lambda A, a: (A @ a, a @ A, A.dot(a[0]), A + a, a - A),
    "entries": lambda A, a: [B.toarray() for B in (A * a, a * A, A / a, A.multiply(a[0]))],
    "operator": lambda A, a: [
        f(a) for L in [sparse.linalg.aslinearoperator(A)] for f in (L.dot, L.matmat, L.__rmatmul__)
    ],
    "host matvec": lambda A, a: sparse.linalg.cg(
        sparse.linalg.LinearOperator(A.shape, lambda x: to_host(A @ x), dtype=a.dtype), a[0]
    ),
    "dense operator": lambda A, a: sparse.linalg.aslinearoperator(a) @ a,
    "eigsh": lambda A, a: sparse.linalg.eigsh(A, 1, v0=a[0])[0],
    "svds": lambda A, a: sparse.linalg.svds(a, 1, v0=a[0])[1],
    "label": lambda A, a: ndimage.label(a > 0),
}


@pytest.mark.parametrize("name", SPARSE)
def test_sparse_matrices_and_the_rest_of_scipy(name, side, uploads):
    A, a = scipy_table.banded(scipy_table.N, side), host(scipy_table.members()[1])
    assert compare(lambda a: SPARSE[name](A, a), [a], side, uploads, is_one_call=False)
