"""Every public function agrees with a loop under `vmap`, and with `vjp` under `jvp`.

The calls are those of the NumPy namespace's table and of the fuzzer. With EVERY_FUNCTION=all, each
is compared in every way; otherwise they take turns at the rarer ways.
"""

import inspect
import os
import re
import sys
from pathlib import Path

import fuzzer
import numpy as np
import pytest
from members import ERRORS, choices, compare_with_loop, compare_with_vjp, is_array, variant
from support import assert_same, host

import array_api_gpu as xp
import array_api_gpu.numpy as onp
from array_api_gpu._core.errors import TracedValueError

sys.path.append(str(Path(__file__).parents[1] / "numpy_namespace"))

from test_compiled import expressions  # noqa: E402
from test_functions import CASES, METHODS, operands  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")

EXHAUSTIVE = os.environ.get("EVERY_FUNCTION") == "all"
OPERANDS = {kind: operands(kind) for kind in CASES[0][1]}


def names_in(reasons):
    return {name for names in reasons.values() for name in names.split()}


# What `vmap` may refuse. `ALWAYS_BATCHED` has the uses of these that it must accept.
REFUSED = names_in({
    "the values decide a shape": """
        argwhere compress delete extract flatnonzero intersect1d ix_ nonzero poly1d polydiv polymul
        repeat roots setdiff1d setxor1d trim_zeros union1d unique unique_all unique_counts
        unique_inverse unique_values
    """,
    "so does a mask, or a rule for the number of bins": r"""
        __getitem__ __setitem__ auto where(?=\(v\))
    """,
    "the values decide the dtype": "emath poly real_if_close np.linalg.eig np.linalg.eigvals",
    "the result is a Python value": """
        __array__ __bool__ __ceil__ __complex__ __contains__ __dask_tokenize__ __dlpack__ __float__
        __floor__ __getstate__ __index__ __int__ __round__ allclose array2string
        array_equal array_equiv array_repr array_str dumps get host_read host_write item tobytes
        tolist
    """,
    "the user's function may branch on an element": "vectorize",
})  # fmt: skip
WITHOUT_CASE = names_in({
    "it takes no array": """
        Domain adapters allow_implicit_transfers bartlett base_repr binary_repr blackman
        broadcast_shapes capabilities default_device default_dtype default_dtypes default_rng
        device_named devices dtypes errstate eye finfo frombuffer fromfile fromfunction fromiter
        fromstring genfromtxt hamming hanning identity iinfo is_available isdtype issubdtype kaiser
        load loadtxt ones profile set_default_device seterr spawn synchronize zeros
    """,
    "its arguments decide the result's shape": """
        arange diag_indices fftfreq indices mask_indices rfftfreq tri tril_indices triu_indices
    """,
    "its result is blank, or describes the stand-in": """
        __format__ __repr__ __str__ allocation_id base empty
    """,
    "it takes Python numbers, where NumPy's takes arrays": "linspace logspace",
    "it takes data from the host": "copy_from set",
    "it is another name for a function that has a case": "in1d row_stack trapz",
    "its result is in a file or on the host": "asnumpy bytes save savetxt savez savez_compressed",
    "it is a transformation, whose nestings have their own tests": """
        checkpoint cond custom_jvp custom_vjp fori_loop grad hessian jacfwd jacobian jit jvp scan
        value_and_grad vjp vmap while_loop
    """,
})  # fmt: skip

# Uses that the tables lack, in terms of the same operands. None of them may be refused.
ALWAYS_BATCHED = """
np.bincount(i, minlength=3), xp.bincount(i, v[:3].real, 5), np.bincount(k, p, 2), np.bincount(i - 1, None, 3)
np.histogram(p), np.histogram(p.astype("f4") / 7, 3), np.histogram(i, 2), np.histogram(p, 3, (p[0], p[0] + 4))
np.histogram(p, np.sort(p)[::2]), np.histogram(p, p), np.histogram2d(p, p[::-1], 2), np.histogram_bin_edges(p * 0)
np.digitize(p, np.sort(i) * (i[0] - 1)), np.digitize(p, i), np.interp(p, np.sort(p) * 2, v), np.polyfit(p, v, 2, w=p + 1)
np.piecewise(v, [k, p > 4], [lambda x: x * x, np.sin, 3]), np.where(k, v, w), xp.where(k, v, 2)
np.insert(v, i, 9), np.insert(m, i[0], 9, 1), np.insert(m, i[:1] - 1, m[:, :2], 1), np.insert(v, i * 9, 1)
np.delete(m, [0, -1, 0], 1), np.delete(m, [True, False, True, False], 1), m.compress([0, 1], 1)
np.repeat(m, [1, 0, 2, 1], 1), np.repeat(v, 2), xp.linalg.eigvals(s).sum(), abs(xp.linalg.eig(s)[1]).sum()
np.unravel_index(i, (2, 2)), np.ravel_multi_index((i, i), (3, 3)), np.packbits(k), np.unpackbits(i.astype("u1"))
np.quantile(v.real, p / 7), np.roll(v, 2), np.searchsorted(np.sort(p), v.real), np.isin(i, i[:1])
m[i], m[:, i], m[i, i], t[:, i[:, None], i], t[i % 2, :, i], t[..., None, i], m[i[0]], m[i[0], ::-2], m[i * 2]
t[1, i, ::-1], m.flat[i], m[[0, 2], i[1]], m[[True, False, True]], t[None, :, [False, True, True], ::2], t[[[True] * 3, [False] * 3], i[0]], v[k].sum(), v.real[k].max(), t[i[0] % 2][i]
put(m, i, s[0]), put(m, (i, i), v[:3]), put(t, (..., i // 2), 7), put(m, i[0], s[1]), put(t, (i % 2, 1, i), w[:3])
put(m, [True, False, True], s[:2]), put(v, k, 0), put(v, k, w[0]), put(v, k, w[k] * 2), put(m, m.real > 0, 1), put(m.T, (1, i), v[0]), put(m, i * 2, 0)
m.cumprod(1), m.partition(1), (k * 1).choose([v, w]), m.put(i, v[:3]), m.fill(v[0])
xp.dot_general(m, s, contracting=((1,), (0,))), xp.einsum("ij,kj", m, s), xp.moveaxis(t, 0, 2), xp.full((2,), v[0])
xp.take_along_axis(m, i[:, None], axis=1), xp.put_along_axis(m, i[:, None], 5, axis=1), xp.take(m, i, axis=1)
xp.linalg.cross(m[:, :3], m[:, 1:]), xp.linalg.outer(v, w), xp.linalg.solve(s, s.T), xp.fft.fftn(t), xp.linalg.lstsq(m.T, s)
np.linspace(p[0], p[1], 4), np.from_dlpack(v), np.geomspace(p[0] + 1, 9, 3), xp.empty_like(m).shape
np.matvec(m, s[0]), np.vecmat(s[0], s), np.vecdot(v, w), np.matmul(m, s), np.add(v, w, out=w, where=k)
np.add.at(v, i // 2, w[:3]), np.multiply.at(v, i // 2, w[:3]), np.hypot.at(p, i // 2, p[:3]), np.negative.at(v, i // 2)
np.add.at(i, i // 2, p[:3] / 2), np.lcm.at(i, i // 2, i + 2), np.lcm.reduce(i + 2), np.lcm.accumulate(i + 2)
np.add.reduceat(v, i), np.power.reduceat(p / 7, i), np.lcm.reduceat(i + 2, i), np.add.reduceat(v, i - 1)
np.subtract.reduce(m), np.logaddexp.accumulate(p), np.maximum.reduce(p, where=k, initial=0), np.add.outer(v, w)
""".strip().splitlines()  # noqa: E501


def put(x, key, values):
    x[key] = values


def function_of(expression):
    """The function of the operands that an expression names, and those names."""
    code = compile(expression, "", "eval")
    scope = {"np": onp, "xp": xp, "METHODS": METHODS, "put": put}
    inner = [x for x in code.co_consts if inspect.iscode(x)]
    used = {name for x in (code, *inner) for name in x.co_names}
    names = [name for name in OPERANDS["real"] if name in used]
    return eval(f"lambda {', '.join(names)}: ({expression})", scope), names


def compare(f, inputs, turn, *, is_first=True):
    """It is False if the call raises. Only a function's first call is compared in more ways."""
    every = choices(len(inputs))
    is_valid = compare_with_loop(f, inputs, every[0], strided=turn % 2)
    if not (is_first or EXHAUSTIVE):
        return is_valid
    for chosen in every[1:]:
        compare_with_loop(f, inputs, chosen, strided=not turn % 2)
    rare = [{"size": 0}, {"size": 1, "strided": True}, {"wrap": xp.jit}]
    for options in rare if EXHAUSTIVE else [rare[turn % 3]]:
        compare_with_loop(f, inputs, every[0], **options)
    return is_valid


def check_line(line, kinds, number, refusable=()):
    """Besides the first kind of operands, each expression gets one of the others."""
    for turn, expression in enumerate(expressions(line), number):
        f, names = function_of(expression)
        others = kinds[1:] if EXHAUSTIVE else kinds[1:][turn % max(len(kinds) - 1, 1) :][:1]
        for place, kind in enumerate([kinds[0], *others] if names else []):
            print(expression, kind)
            inputs = [OPERANDS[kind][name] for name in names]
            if kind in ("real", "complex", "empty"):
                compare_with_vjp(f, inputs, strided=(turn + place) % 2)
            try:
                compare(f, inputs, turn + place, is_first=not place)
            except TracedValueError:
                if not any(re.search(rf"\b{name}\b", expression) for name in refusable):
                    raise


@pytest.fixture(autouse=True)
def on_cpu():
    with xp.default_device("cpu"):
        yield


@pytest.mark.parametrize("number", range(len(CASES)), ids=[line for line, _ in CASES])
def test_the_numpy_namespace(number):
    check_line(*CASES[number], number, REFUSED)


@pytest.mark.parametrize("line", ALWAYS_BATCHED)
def test_what_is_never_refused(line):
    check_line(line, ("real", "complex"), ALWAYS_BATCHED.index(line))
    for f, names in map(function_of, expressions(line)):
        inputs = [OPERANDS["real"][name] for name in names]
        compare_with_loop(f, inputs, range(len(names)), wrap=xp.jit)


UFUNCS = {x.__name__: x for x in vars(onp).values() if isinstance(x, onp.ufunc)}


@pytest.mark.parametrize("name", [name for name, x in UFUNCS.items() if not x.signature])
def test_ufuncs(name):
    f, valid, turn = UFUNCS[name], 0, list(UFUNCS).index(name)
    for kind in "real", "integer", "complex":
        given = OPERANDS[kind]
        inputs = [given["v"], abs(OPERANDS["integer"]["w"]) if name == "ldexp" else abs(given["w"])]
        valid += compare(f, inputs[: f.nin], turn := turn + 1, is_first=not valid)
        compare_with_vjp(f, inputs[: f.nin])
    assert valid


# The standard's namespace, its extensions, and the methods and operators of an array

DRAWS = [name for name in dir(xp.random.Generator) if name[0] != "_" and name not in WITHOUT_CASE]
SPELLED_OUT = set(re.findall(r"(?:xp|xp\.\w+|[m)])\.(\w+)\(", "\n".join(ALWAYS_BATCHED)))
# These are read as Python values, so they cannot differ between the members.
SETTINGS = """
    axes axis axis1 axis2 copy correction ddof decimals descending full_matrices include_initial
    inplace invert k keepdims n negative_slope offset ord return_sign s shape shift stable upper
""".split()  # noqa: SIM905
FUZZED = {}
for place, (name, owner) in enumerate(fuzzer.TARGETS):
    is_draw = name in DRAWS and isinstance(owner(fuzzer.Arguments(0, "cpu")), xp.random.Generator)
    if not is_draw and name not in {*WITHOUT_CASE, *SPELLED_OUT, "elementwise_kernel"}:
        FUZZED[place] = name


def fuzzed(number):
    """One of the fuzzer's calls as a function of its arrays, and those, if it is a modest one."""
    call = fuzzer.Call(number, "cpu")
    whole = call.owner, call.args, call.options
    items = xp.tree.leaves(whole)
    arrays = list(filter(is_array, items))

    def f(*given):
        rest = iter(given)
        owner, args, options = xp.tree.map(lambda x: next(rest) if is_array(x) else x, whole)
        member = getattr(owner, call.name)
        return member(*args, **options) if callable(member) else member

    is_odd = any(x.ndim > 8 or max(x.shape, default=0) > 9 for x in arrays) or any(
        (type(x) is int and abs(x) > 99) or (type(x) is str and "gpu" in x) for x in items
    )
    given = inspect.signature(call.function).bind(*call.args, **call.options).arguments
    is_odd |= any(map(is_array, xp.tree.leaves([given.get(name) for name in SETTINGS])))
    return call, f, [] if is_odd else list(map(host, arrays))


def smooth(x, rng):
    """Values at which every function has a derivative, in double precision."""
    if x.dtype.kind not in "fc":
        return x
    real, imag = rng.uniform(0.2, 0.8, (2, *x.shape))
    return np.asarray(real + 1j * imag if x.dtype.kind == "c" else real)


@pytest.mark.parametrize("place", FUZZED, ids=FUZZED.values())
def test_the_main_namespace(place):
    """Valid calls are drawn until there are enough, so none of these functions lacks a case."""
    valid, rng = 0, np.random.default_rng(0)
    for lap in range(400):
        call, f, inputs = fuzzed(lap * len(fuzzer.TARGETS) + place)
        try:
            if not inputs:
                continue
            call.run()
        except (*ERRORS, BufferError, MemoryError):
            continue
        print(call)
        if call.name == "searchsorted":
            f = sorting_first(f)
        try:
            valid += compare(f, inputs, place + valid, is_first=not valid)
        except TracedValueError:
            assert call.name in REFUSED
            valid += 1
        else:
            compare_with_vjp(f, [smooth(x, rng) for x in inputs], strided=lap % 2)
        if valid == (12 if EXHAUSTIVE else 2):
            return
    assert valid, "give it a line in ALWAYS_BATCHED, or a reason in WITHOUT_CASE"


def sorting_first(f):
    return lambda x, *rest: f(xp.sort(x), *rest)


def test_every_numpy_function_has_a_case_or_a_reason():
    lines = [line for line, _ in CASES] + ALWAYS_BATCHED
    text = " ".join(x for line in lines for x in expressions(line) if function_of(x)[1])
    lacking = []
    for module in onp, onp.linalg, onp.fft, onp.emath:
        prefix = module.__name__.replace(onp.__name__, "np")
        for name in dir(module):
            function = getattr(module, name)
            is_ours = inspect.isfunction(function) and "array_api_gpu" in function.__module__
            is_public = name[0] != "_" and name in getattr(module, "__all__", [name])
            if is_ours and is_public and not re.search(rf"{prefix}\.{name}\b", text):
                lacking.append(name)
    assert not set(lacking) - WITHOUT_CASE


# Random numbers

HALVES, COUNTS = np.array([0.3, 0.6]), np.array([4, 9])
SHARES = np.array([0.2, 0.5, 0.3])
PARAMETERS = {
    "binomial": (COUNTS, HALVES),
    "choice": (np.arange(3.0), 2, False, SHARES),
    "hypergeometric": (COUNTS, COUNTS + 3, COUNTS),
    "integers": (COUNTS, COUNTS + 90),
    "multinomial": (COUNTS, SHARES),
    "multivariate_hypergeometric": (np.array([40, 90, 70]), 50),
    "multivariate_normal": (HALVES, np.diag(HALVES)),
    "triangular": (HALVES, HALVES + 1, HALVES + 2),
    "uniform": (HALVES, HALVES + 1),
    "zipf": (HALVES + 1,),
    **dict.fromkeys(["permutation", "permuted", "shuffle"], (np.arange(9.0),)),
}


def parameters_of(name):
    names = list(inspect.signature(getattr(xp.random.Generator, name)).parameters)[1:]
    return PARAMETERS.get(name) or (HALVES,) * names.index("size")


def another(x):
    return np.roll(x, 1, tuple(range(x.ndim)))


@pytest.mark.parametrize("name", DRAWS)
def test_a_member_draws_as_if_all_had_its_parameters(name):
    given = parameters_of(name)
    places = [n for n, x in enumerate(given) if isinstance(x, np.ndarray)]

    def draw(rng, *arrays):
        own = dict(zip(places, [x.copy() for x in arrays]))
        args = [own.get(n, x) for n, x in enumerate(given)]
        return args[0] if (drawn := getattr(rng, name)(*args)) is None else drawn

    def run(arrays, axes, size=2, wrap=lambda f: f):
        batched = wrap(xp.vmap(draw, (None, *axes), axis_size=size))
        return host(batched(xp.random.default_rng(1), *map(xp.asarray, arrays)))

    first, shared = [given[n] for n in places], [None] * len(places)
    same = run(first, shared, 20)
    assert len(np.unique(same, axis=0)) > 1
    for chosen in choices(len(places)) if name != "hypergeometric" else [range(3)]:
        second = [another(x) if n in chosen else x for n, x in enumerate(first)]
        stacks = [np.stack(x) if n in chosen else x[0] for n, x in enumerate(zip(first, second))]
        axes = [0 if n in chosen else None for n in range(len(places))]
        found = run(stacks, axes)
        np.testing.assert_allclose(found, [same[0], run(second, shared)[1]], 1e-12)
        if len(chosen) == len(places):
            np.testing.assert_array_equal(run(stacks, axes, wrap=xp.jit), found)
            assert run([x[:0] for x in stacks], axes, 0).shape == (0, *found.shape[1:])


def test_members_choose_from_a_large_population():
    rng = xp.random.default_rng(0)
    drawn = host(xp.jit(xp.vmap(lambda: rng.choice(2000, 50, replace=False), axis_size=9))())
    assert [len(set(row)) for row in drawn] == [50] * 9 and len(np.unique(drawn, axis=0)) == 9


def test_members_draw_their_own_from_the_legacy_functions():
    for draw in (
        lambda x: onp.random.normal(x),
        lambda x: onp.random.rand(3) + x,
        lambda x: onp.random.randint(x.astype(int), 10**9),
        lambda x: onp.random.choice(x + onp.arange(999), 3),
        lambda x: onp.random.permutation(x + onp.arange(20)),
    ):
        assert len(np.unique(host(xp.vmap(draw)(xp.zeros(3))), axis=0)) == 3


@pytest.mark.parametrize("wrap", [xp.vmap, lambda f: xp.jit(xp.vmap(f))])
def test_what_would_change_a_shape_or_warn_raises(wrap):
    with pytest.raises(TypeError, match="below minlength"):
        wrap(lambda i: xp.bincount(i, minlength=2))(xp.asarray([[0, 1], [1, 2]]))
    rng = xp.random.default_rng(0)
    with pytest.raises(ValueError, match="semidefinite"):
        wrap(lambda c: rng.multivariate_normal([0, 0], c))(xp.stack([xp.eye(2), -xp.eye(2)]))


# On the GPU


@pytest.mark.portable
@pytest.mark.parametrize(
    "body",
    ["return x * f32(n);", "var y = 0.0; for (var k = 0; k < n; k++) { y += x; } return y;"],
    ids=["plain", "loop"],
)
def test_a_custom_kernel(body, gpu):
    inputs = [np.arange(3, dtype="f4"), np.arange(2, 5, dtype="i4")]
    with xp.default_device(gpu):
        f = xp.elementwise_kernel(f"fn times(x: f32, n: i32) -> f32 {{ {body} }}")
        for chosen in choices(2):
            assert compare_with_loop(f, inputs, chosen)
        assert compare_with_loop(f, inputs, (0, 1), wrap=xp.jit)
        assert compare_with_loop(f, inputs, (0, 1), size=0)
        compare_with_vjp(f, inputs)


@pytest.mark.portable
def test_counts_in_bins_on_a_gpu(gpu):
    values = np.array([0.1, 0.7, 0.3, 0.9, 0.5], "f4")
    stack = xp.asarray(np.stack([values, variant(values, 1) ** 2]), device=gpu)
    counts = xp.vmap(lambda x: onp.histogram(x, 3)[0])(stack)
    assert_same(counts, np.stack([np.histogram(row, 3)[0] for row in host(stack)]))
