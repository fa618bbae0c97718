"""The ufuncs of array_api_gpu.numpy, against NumPy's."""

import itertools
import operator
import pickle

import numpy as np
import pytest
from support import DTYPES, assert_close, assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as gnp
from array_api_gpu._host.backend import HostBackend

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UFUNCS = sorted({f.__name__ for f in vars(np).values() if type(f) is np.ufunc} - {"isnat"})
ELEMENTWISE = [name for name in UFUNCS if not getattr(np, name).signature]
BINARY = [name for name in ELEMENTWISE if (getattr(np, name).nin, getattr(np, name).nout) == (2, 1)]
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 8, -27, 10.25, np.inf, -np.inf, np.nan]


def values(dtype):
    kind = np.dtype(dtype).kind
    if kind == "c":
        return np.asarray([1 + 2j, 1 - 1j, -0.5 + 3j, 2, complex(np.nan, np.nan)], dtype)
    return np.asarray(SPECIAL if kind == "f" else [0, 1, 2, 3, 6, 12, -1, -4, -9]).astype(dtype)


def put(value, device):
    if type(value) is tuple:
        return tuple(put(item, device) for item in value)
    return xp.asarray(value, device=device, copy=True) if type(value) is np.ndarray else value


def agree(got, expected):
    if type(expected) is tuple:
        for pair in zip(got, expected, strict=True):
            agree(*pair)
    elif expected.dtype.kind in "fc":
        assert_close(got, expected, rtol=8 * float(np.finfo(expected.dtype).eps))
    else:
        assert_same(got, expected)


def check(device, name, *args, method="__call__", **options):
    """Both give the same result, or both raise the same kind of error."""
    ours, theirs = (getattr(getattr(module, name), method) for module in (gnp, np))
    moved, keywords = put(args, device), {key: put(x, device) for key, x in options.items()}
    try:
        expected = theirs(*args, **options)
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        kinds = (TypeError, ValueError, IndexError, OverflowError)
        with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))):
            ours(*moved, **keywords)
        return
    got = ours(*moved, **keywords)
    agree(*((moved[0], args[0]) if method == "at" else (got, expected)))


def operands(name, *dtypes):
    first, *others = map(values, dtypes)
    if name in ("power", "float_power") and others[0].dtype.kind in "iu":
        others[0] = others[0] % 4  # an array of negative exponents is not looked at
    if name == "reciprocal" and first.dtype.kind in "biu":
        first = first[first != 0]  # C leaves the rest undefined
    return (first[:, None], *others) if others else (first,)


def test_every_name_is_present_and_aliases_are_one_object():
    for name, theirs in vars(np).items():
        if type(theirs) is np.ufunc and name != "isnat":
            ours = getattr(gnp, name)
            assert isinstance(ours, gnp.ufunc) and ours is getattr(gnp, theirs.__name__)
            for attribute in ("__name__", "nin", "nout", "identity", "signature"):
                assert getattr(ours, attribute) == getattr(theirs, attribute)
            assert pickle.loads(pickle.dumps(ours)) is ours and ours.__doc__


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_pair_of_dtypes(name):
    for dtypes in itertools.product(DTYPES, repeat=getattr(np, name).nin):
        if "power" in name and any("complex" in dtype for dtype in dtypes):
            continue  # test_complex_powers
        args = operands(name, *dtypes)
        check("cpu", name, *args)
        check("cpu", name, *(x[:0] for x in args[:1]), *args[1:])


def test_complex_powers():
    for name in ("power", "float_power"):
        check("cpu", name, values("complex64")[:4, None], values("complex64")[:4])


@pytest.mark.parametrize("name", BINARY)
def test_scalar_operands(name):
    scalars = [True, 3, 300, 2.5, np.float32(2), np.int64(2), np.asarray(2.0)[()], 1 + 1j]
    for dtype, scalar in itertools.product(
        ["bool", "uint8", "int64", "float32", "float64", "complex64"], scalars
    ):
        x = values(dtype)[2:4]
        for _ in range(2):  # the second call takes a shorter way
            check("cpu", name, x, scalar)
            check("cpu", name, scalar, x)


OWN = {
    "cbrt exp2 frexp modf spacing degrees": ["float16", "float32", "float64"],
    "fmod fmax heaviside logaddexp2": ["float32"],
    "gcd lcm fmod bitwise_count reciprocal": ["int8", "int64", "uint32"],
    "maximum less_equal exp2": ["complex64"],
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(n, t) for names, types in OWN.items() for n in names.split() for t in types],
)
def test_numpys_own_on_the_gpu(gpu, name, dtype):
    check(gpu, name, *operands(name, *[dtype] * getattr(np, name).nin))


@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_powers_of_two_and_roots_over_the_whole_range(gpu, rng, dtype):
    top = np.finfo(dtype).maxexp - 3
    powers = rng.uniform(-top, top, 500).astype(dtype)
    x = np.exp2(powers) * rng.choice([-1, 1], 500).astype(dtype)
    eps = float(np.finfo(dtype).eps)
    assert_close(gnp.exp2(put(powers, gpu)), np.exp2(powers), rtol=2 * eps)
    assert_close(gnp.cbrt(put(x, gpu)), np.cbrt(x.astype(np.longdouble)).astype(dtype), rtol=eps)
    assert_same(gnp.exp2(put(powers.round(), gpu)), np.exp2(powers.round()))
    roots = np.arange(-250, 250, dtype=dtype)
    assert_same(gnp.cbrt(put(roots**3, gpu)), roots)
    fraction, exponent = gnp.frexp(put(x, gpu))
    assert_same(exponent, np.frexp(x)[1])
    assert_same(gnp.ldexp(fraction, exponent), x)
    check(gpu, "ldexp", values(dtype)[:, None], np.asarray([0, 5, -70, 1 << 40, -(1 << 40)]))


@pytest.mark.portable
def test_integers_at_their_limits(gpu):
    x = np.asarray([-(1 << 63), (1 << 63) - 1, 7540113804746346429, 4660046610375530309, 0, -6])
    for name in ("gcd", "fmod"):
        check(gpu, name, x[:, None], x)
    check(gpu, "bitwise_count", x)
    check(gpu, "less", x[:, None], x.astype("uint64"))


def test_scalars_alone_give_numpys_scalar(gpu):
    with counting(gpu) as change:
        results = [gnp.sqrt(2), gnp.sqrt(2), gnp.add(np.float32(1), 2), gnp.sin(1, dtype="f4")]
    assert [type(x) for x in results] == [np.float64, np.float64, np.float32, np.float32]
    assert results[0] == 2**0.5 and not change.uploaded_bytes


def test_lists_are_uploaded_and_numpy_arrays_refused(gpu):
    x = xp.ones(2, device=gpu)
    with counting(gpu) as change:
        total = gnp.add(x, [1.0, 2.0])
    assert (total.tolist(), change.uploaded_bytes) == ([2, 3], 16)
    with pytest.raises(TypeError, match="add: .*numpy.ndarray"):
        gnp.add(x, np.ones(2))
    with pytest.raises(xp.DeviceMismatchError, match="fmax"):
        gnp.fmax(x, x.to_device("cpu"))


def test_keywords(device):
    x, mask = np.arange(6.0).reshape(2, 3), np.asarray([True, False, True])
    for options in [
        {"out": np.ones((2, 3))},
        {"out": np.ones((2, 2, 3), "float32"), "where": mask},
        {"out": np.ones((2, 3), "int64")},
        {"out": np.ones((2, 3), "int64"), "casting": "unsafe"},
        {"out": np.ones(3)},
        {"out": np.ones((2, 3)), "where": np.ones(3)},
        {"dtype": "float32"},
        {"dtype": "int8"},
        {"dtype": "int8", "casting": "unsafe"},
        {"signature": "ff->f"},
        {"axis": 0},
    ]:
        check(device, "add", x, 1.5, **options)
    check(device, "add", 1, 2.5, out=np.ones(3))
    check(device, "divmod", x, 4, np.ones((2, 3)))
    check(device, "modf", x / 4, out=(None, np.ones((2, 3))))
    y = put(x, device)
    assert gnp.negative(y, y) is y and gnp.exp(y, order="F").strides == (8, 16)
    gnp.add(y[:, 1:], y[:, :-1], out=y[:, 1:])
    assert y.tolist() == [[0, -1, -3], [-3, -7, -9]]


def folded(dtype):
    x = np.random.default_rng(0).integers(1, 4, (5, 2, 3))
    return (x % 2 if dtype == "bool" else x / 2 if "float" in dtype else x).astype(dtype)


@pytest.mark.parametrize("name", sorted(set(BINARY) - {"ldexp"}))
@pytest.mark.parametrize("dtype", ["bool", "int8", "float64"])
def test_folds(name, dtype):
    x = folded(dtype)
    x = x[:2] if "power" in name else x
    reorders = getattr(np, name).identity is not None or name[-3:] in ("mum", "max", "min")
    for axis in [0, 1, (), *([None, (0, 2)] if name != "lcm" else [])]:
        check("cpu", name, x, method="reduce", axis=axis, keepdims=axis == 1)
    check("cpu", name, x[:0], method="reduce")
    check("cpu", name, x[:0], method="reduce", initial=1)
    check("cpu", name, x[:2], method="reduce", where=x[:2] > 1)
    if reorders or name in ("subtract", "divide"):
        check("cpu", name, x, method="reduce", where=x > 1, initial=1)
    for axis in (0, 1):
        check("cpu", name, x, method="accumulate", axis=axis)
    # Reversed, since NumPy's AVX-512 loop for arctan2 gets this wrong where strides are positive.
    check("cpu", name, x[::-1], np.asarray([0, 1, 1, 0]), method="reduceat")
    check("cpu", name, x[0], x[1, 0], method="outer")


def test_folds_of_every_length(rng):
    for size in range(1, 36):
        x, at = rng.integers(0, 1 << 30, size), rng.integers(0, size, 20)
        check("cpu", "bitwise_xor", x, method="reduce")
        check("cpu", "bitwise_xor", x, method="accumulate")
        check("cpu", "add", x, at, method="reduceat")
        check("cpu", "subtract", x, at, method="reduceat")


def test_folds_with_dtypes_nan_and_bad_input():
    x = np.asarray([[1, np.nan, 3], [np.nan, np.nan, 2]])
    for name, method in itertools.product(["fmax", "fmin", "maximum"], ["reduce", "accumulate"]):
        check("cpu", name, x, method=method)
        check("cpu", name, values("complex64"), method=method)
    small = np.full(4, 100, "int8")
    check("cpu", "add", small, method="reduce", dtype="int8")
    check("cpu", "add", small, method="reduce", out=np.zeros((), "float32"))
    check("cpu", "add", small, method="accumulate", out=np.zeros(5))
    check("cpu", "hypot", np.asarray([-3.0]), method="reduce")
    check("cpu", "sin", x, method="reduce")
    for at in ([4], [-1], []):
        check("cpu", "add", small, np.asarray(at, int), method="reduceat")


@pytest.mark.parametrize("longest", [1, 2, 63, 64, 65])
def test_short_segments_of_a_long_array_are_summed_whole(gpu, rng, longest):
    x, at = rng.integers(0, 99, 5000, "int32"), np.arange(1, 5000, longest)
    assert_same(gnp.add.reduceat(put(x, gpu), at), np.add.reduceat(x, at))


def test_folds_on_the_gpu_download_nothing(gpu, rng):
    x, at = rng.standard_normal(21).astype("float32"), [0, 4, 4, 2, 20]
    y = put(x, gpu)
    with counting(gpu) as change:
        results = gnp.maximum.accumulate(y), gnp.maximum.reduceat(y, at), gnp.hypot.reduce(y)
    assert (change.downloaded_bytes, change.host_syncs) == (0, 0)
    agree(results, (np.maximum.accumulate(x), np.maximum.reduceat(x, at), np.hypot.reduce(x)))


ROWS = np.asarray([2, 0, 2, -1, 2])
KEYS = [ROWS, (ROWS, ROWS), (slice(None), ROWS), (1, slice(2)), (), np.asarray([True, False] * 2)]


@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "maximum", "fmin", "bitwise_or", "divide", "logical_or"]
)
@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "complex128"])
def test_at(rng, name, dtype):
    for key in [*KEYS, ROWS[:0], ROWS + 2]:
        x = rng.integers(0, 9, (4, 3)).astype(dtype)
        try:
            shape = x[key].shape
        except IndexError:
            shape = ()
        for b in (2, 1.5, rng.integers(1, 4, shape).astype(dtype)):
            check("cpu", name, x.copy(), key, b, method="at")
    check("cpu", "square", x.copy(), ROWS, method="at")


MIXED = """
    add subtract multiply maximum minimum fmax fmin bitwise_and bitwise_or bitwise_xor gcd
    logical_and logical_or logical_xor
"""


@pytest.mark.parametrize("name", MIXED.split())
def test_at_casts_after_each_element(rng, name):
    index = rng.integers(0, 3, 12)
    for target, source in itertools.product(["bool", "int8", "uint8", "uint32", "int64"], repeat=2):
        for most in (1, 400):
            expected = rng.integers(0, 100, (4, 2)).astype(target)
            values = rng.integers(1 - most, most + 1, (12, 2)).astype(source)
            if name not in ("subtract", "gcd") or (target, source) != ("bool", "bool"):
                x = xp.asarray(expected, device="cpu", copy=True)
                getattr(np, name).at(x, index, xp.asarray(values, device="cpu"))
                getattr(np, name).at(expected, index, values)
                assert_same(x, expected)


def repeated(name, target, source):
    def call(lib, n):
        x, values = lib.full(2, 9, target), (lib.arange(n) % 5 + 1).astype(source)
        getattr(lib, name).at(x, lib.arange(n) % 2, 1 if source is int else values)
        return x

    return call


@pytest.mark.parametrize(
    "call",
    [
        repeated("add", "uint32", int),
        repeated("add", "uint64", "int64"),
        repeated("add", "int32", "float64"),
        repeated("subtract", "uint8", "int16"),
        repeated("maximum", "int32", int),
        repeated("minimum", "uint8", "int64"),
        repeated("maximum", "int16", "float32"),
        repeated("bitwise_xor", "uint8", "int64"),
        repeated("bitwise_or", "bool", int),
        repeated("logical_xor", "int32", "int64"),
        repeated("lcm", "int32", "int64"),
        lambda lib, n: lib.subtract.reduce(lib.arange(n)),
        lambda lib, n: lib.subtract.accumulate(lib.arange(n)),
        lambda lib, n: lib.subtract.reduceat(lib.arange(n), [0, 3]),
        lambda lib, n: lib.not_equal.accumulate(lib.arange(n) % 3 == 0),
        lambda lib, n: lib.equal.reduce(lib.arange(n) % 3 == 0),
    ],
)
def test_a_fold_takes_no_pass_for_each_element(call, monkeypatch):
    calls, run = [], HostBackend.run
    monkeypatch.setattr(HostBackend, "run", lambda *args: calls.append(0) or run(*args))
    with xp.default_device("cpu"):
        assert_same(call(gnp, 4000), call(np, 4000))
    assert len(calls) < 800


def test_a_maximum_that_does_not_fit_replaces_the_element(device):
    x, index = xp.asarray([5, 5, 5], dtype=xp.uint8, device=device), [0, 1, 0, 1, 0, 2]
    gnp.maximum.at(x, index, xp.asarray([200, 257, 258, 9, 1, -1], device=device))
    assert x.tolist() == [2, 9, 5]


def test_at_on_the_gpu(gpu):
    x = np.arange(12, dtype="int32").reshape(4, 3)
    for name in ("add", "bitwise_xor"):
        check(gpu, name, x.copy(), (ROWS, ROWS), np.arange(5, dtype="int32"), method="at")
    check(gpu, "negative", x.copy(), ROWS, method="at")
    y = put(x, gpu)
    gnp.add.at(y[::-1].T, ([0, 0], [1, 1]), 10)
    assert host(y)[2, 0] == 26


def test_products(rng):
    a, b = (rng.integers(0, 5, (2, 3, 3)) + 1j * rng.integers(0, 5, (2, 3, 3)) for _ in "ab")
    for name in set(UFUNCS) - set(ELEMENTWISE):
        for pair in [
            (a, b[0]),
            (a[0], b[0, 0]),
            (a[0, 0], b[0].real),
            (a[0], 2),
            (a[0], b[0, :, 1:]),
        ]:
            if not (name in ("matvec", "vecmat") and pair[0] is a):
                check("cpu", name, *pair)
    check("cpu", "matmul", a, b, axes=[(2, 1), (1, 2), (0, 1)])
    check("cpu", "matmul", a.real, b.real, out=np.ones((2, 3, 3), "float32"))
    check("cpu", "vecdot", a, b, axis=1, keepdims=True)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
def test_folds_of_lcm_keep_their_order_when_it_overflows(dtype):
    rng = np.random.default_rng(0)
    terms, places = rng.integers(1, 120, 200).astype(dtype), rng.integers(0, 3, 200)
    x = xp.asarray(terms, device="cpu")
    for fold in (
        lambda lcm, y: lcm.reduce(y, dtype=dtype),
        lambda lcm, y: lcm.reduce(y[:2], dtype=dtype, initial=127),
        lambda lcm, y: lcm.accumulate(y, dtype=dtype),
        lambda lcm, y: lcm.reduceat(y, [0, 90], dtype=dtype),
    ):
        assert fold(gnp.lcm, x).tolist() == fold(np.lcm, terms).tolist()
    for values in (terms, terms.astype("int64")):
        expected, found = np.ones(3, dtype), xp.ones(3, dtype=dtype, device="cpu")
        np.lcm.at(expected, places, values)
        gnp.lcm.at(found, places, xp.asarray(values, device="cpu"))
        assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("compare", [operator.lt, operator.le, operator.gt, operator.ge])
def test_operators_order_complex_numbers(compare):
    z = np.array([1 + 2j, 1 - 1j, 3j, 2, 1])
    for other in (z[::-1], z.real, 1, 0.5, 1 + 1j, np.float32(1)):
        theirs = xp.asarray(other, device="cpu") if np.ndim(other) else other
        for values in (z, z.imag):
            x = xp.asarray(values, device="cpu")
            assert compare(x, theirs).tolist() == compare(values, other).tolist()
            assert compare(theirs, x).tolist() == compare(other, values).tolist()
