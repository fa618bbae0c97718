"""Each function gives the same under `jit`, and once the library has compiled it, as plainly."""

import ast
import contextlib
import itertools
import re
import warnings

import fuzzer
import numpy
import pytest
from support import host
from test_functions import CASES, METHODS, operands

import array_api_gpu as xp
import array_api_gpu.numpy as np
from array_api_gpu._core.errors import TracedValueError
from array_api_gpu._transforms import memo
from array_api_gpu._transforms.trees import leaves

pytestmark = pytest.mark.filterwarnings("ignore")

# Their results are on the host, or have shapes that depend on values.
NEED_VALUES = """
    allclose argwhere array2string array_equal array_equiv array_repr array_str bincount compress
    auto delete eig eigvals emath extract flatnonzero intersect1d ix_ mask_indices nonzero poly
    poly1d polydiv polymul real_if_close roots setdiff1d setxor1d tolist trim_zeros union1d unique
    unique_all unique_counts unique_inverse unique_values vectorize where
""".split()  # noqa: SIM905


def described(x, given):
    """All that a caller can see of a result, including which arguments share its memory."""
    if isinstance(x, (tuple, list)):
        return type(x).__name__, [described(item, given) for item in x]
    if type(x) is not xp.Array:
        return [re.sub("0x[0-9a-f]+", "", repr(x))]
    if x.size > 10**5 or max(x.shape, default=0) > 10**5:
        return x.dtype, x.shape
    shared = [(x is y, x._tensor.storage is y._tensor.storage) for y in given if x.size]
    strides = [step for step, n in zip(x.strides, x.shape) if n > 1 and x.size]
    return x.dtype, x.shape, strides, shared, repr(host(x).tolist())


def outcome(f, given):
    """The result or the error, the warnings, and the arguments afterwards."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = described(f(*given), given)
        except TracedValueError:
            raise
        except Exception as error:
            result = type(error), re.sub("0x[0-9a-f]+", "", str(error))
    return result, described(given, ()), {str(x.message) for x in caught}


def expressions(line):
    tree = ast.parse(line.lstrip("* "), mode="eval").body
    is_several = isinstance(tree, ast.Tuple) and ":=" not in line
    return list(map(ast.unparse, tree.elts if is_several else [tree]))


def function_of(expression):
    scope = {"np": np, "xp": xp, "METHODS": METHODS}
    return eval(f"lambda {', '.join(operands('real'))}: ({expression})", scope)


def arrays(kind, scale=1):
    return [np.array(x * scale if x.dtype.kind in "fc" else x) for x in operands(kind).values()]


def compare_under_jit(expression, kinds):
    f = function_of(expression)
    g = xp.jit(f)
    for kind, scale in [*[(kind, 1) for kind in kinds], ("real", -0.5), ("real", 0)]:
        if not scale and "lstsq" in expression:  # under jit, residuals come whatever the rank is
            continue
        try:
            found = outcome(g, arrays(kind, scale))
        except TracedValueError:
            assert set(NEED_VALUES) & set(re.findall(r"\w+", expression)), expression
        else:
            assert found[:2] == outcome(f, arrays(kind, scale))[:2], (expression, kind, scale)


def fuzzed(number, device):
    """One of the fuzzer's calls, as a function of its arrays, and those arrays."""
    call = fuzzer.Call(number, device)
    places = [n for n, x in enumerate(call.args) if type(x) is xp.Array]

    def f(*given):
        own = dict(zip(places, given))
        return call.function(*[own.get(n, x) for n, x in enumerate(call.args)], **call.options)

    return call, f, [call.args[n] for n in places]


@contextlib.contextmanager
def compiling(device, is_on):
    """The library compiles each of its functions at the first call, or else never."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memo, "TRACE_AFTER", 0)
        patch.setattr(memo, "_MISSES", 10**9)
        patch.setattr(device._backend, "programs", {}, raising=False)
        patch.setattr(device._backend, "largest_compiled", 1 << 16 if is_on else -1)
        yield


def gradient_of(f):
    def total(*given):
        parts = [x for x in leaves(f(*[x.copy() for x in given])) if type(x) is xp.Array]
        return sum(xp.sum(xp.sin(x.real)) for x in parts if x.dtype.kind in "fc")

    return xp.grad(total, (0, 1, 2, 3, 4))


def compare_with_memo(f, kinds, device):
    found = []
    for is_on in (False, True):
        with compiling(device, is_on):
            found.append([outcome(f, arrays(*x)) for x in itertools.product(kinds, (1, -0.5))])
    assert found[0] == found[1]


@pytest.mark.parametrize(("line", "kinds"), CASES, ids=[line for line, _ in CASES])
def test_numpy_functions_under_jit(line, kinds):
    with xp.default_device("cpu"):
        for expression in expressions(line):
            compare_under_jit(expression, kinds)


@pytest.mark.parametrize(("line", "kinds"), CASES[::3], ids=[line for line, _ in CASES[::3]])
def test_the_memo_changes_nothing(line, kinds):
    with xp.default_device("cpu") as cpu:
        for f in map(function_of, expressions(line)):
            compare_with_memo(f, kinds, cpu)
            compare_with_memo(gradient_of(f), ["real"], cpu)


@pytest.mark.parametrize("line", [line for line, _ in CASES if line[0] == "*"][::12])
def test_the_memo_changes_nothing_on_the_gpu(line, gpu):
    with xp.default_device(gpu):
        for f in map(function_of, expressions(line)):
            compare_with_memo(f, ["real"], gpu)


WRITES = [
    "x[i] = v",
    "x[i] = x[:4]",
    "x[i + 3] = v",
    "x[i] += v",
    "x[::-2][i // 2] = 7",
    "n[n[:4]] = i",
    "x.reshape(2, 4)[i % 2, i // 2] = v[0]",
    "np.broadcast_to(x[:1], (8,))[i] = v",
    "np.add.at(x, i, v)",
    "np.maximum.at(x, i, x[4:])",
    "np.clip(v, 0, 1, out=x[2:6])",
    "np.clip(x[:4], 0, 1, out=x[2:6])",
]


@pytest.mark.parametrize("line", WRITES)
def test_a_compiled_write_is_numpys_whatever_shares_memory_or_is_out_of_range(line, gpu):
    for shift in (0, 0, 3, -9):
        theirs = {"x": numpy.arange(8.0), "v": numpy.arange(4.0) - 1, "n": numpy.arange(8)[::-1]}
        theirs["i"] = numpy.array([4, 0, -1, 0]) + shift
        ours = {name: xp.asarray(a, device=gpu) for name, a in theirs.items()}
        try:
            exec(line, {"np": numpy}, copies := {name: a.copy() for name, a in theirs.items()})
            theirs = copies
        except (IndexError, ValueError) as error:
            with pytest.raises(type(error)):
                exec(line, {"np": np}, ours)
        else:
            exec(line, {"np": np}, ours)
        assert [x.tolist() for x in ours.values()] == [a.tolist() for a in theirs.values()]


# These give blank memory or new generators, or describe an array that is only a stand-in.
NOT_COMPARED = """
    Domain __dlpack__ __format__ __repr__ __str__ adapters allocation_id empty empty_like spawn
""".split()  # noqa: SIM905


@pytest.mark.parametrize("lap", range(4))
def test_fuzzed_calls_of_every_function(lap):
    count = len(fuzzer.TARGETS)
    with xp.default_device("cpu") as cpu:
        for number in range(lap * count, (lap + 1) * count):
            call, f, given = fuzzed(number, cpu)
            if call.name in NOT_COMPARED:
                continue
            wanted = outcome(f, given)
            with compiling(cpu, True):
                assert outcome(*fuzzed(number, cpu)[1:]) == wanted, str(call)
            _, f, given = fuzzed(number, cpu)
            with contextlib.suppress(TracedValueError):
                found = outcome(xp.jit(f), given)
                if "jit: the function must return" in str(found[0]):
                    assert type(wanted[0]) is list, str(call)  # it is an object of another kind
                elif found[0][0] in (TypeError, xp.OutOfMemoryError):
                    # These come while tracing, before any values are checked.
                    assert wanted[0][0] in (found[0][0], ValueError), str(call)
                else:
                    assert found[:2] == wanted[:2], str(call)
