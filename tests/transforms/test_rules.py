"""Each rule against finite differences: all of them on "cpu", and a share on the GPU.

With GRADIENT_TEST_DEVICE=gpu they all run there, which compiles some thousands of kernels.
"""

import importlib
import os
import pkgutil

import numpy as np
import pytest
from differences import check_gradients
from support import sample

import array_api_gpu as xp
from array_api_gpu._core.checks import Check, Report
from array_api_gpu._core.compound import Compound
from array_api_gpu._core.guarded import Guarded
from array_api_gpu._core.operation import Op
from array_api_gpu._core.primitives import Checkpoint, Primitive, Query
from array_api_gpu._core.program import Program
from array_api_gpu._host.memory import HostMemory
from array_api_gpu._transforms.batching import BATCHING_RULES
from array_api_gpu._transforms.rules import RULES
from array_api_gpu._transforms.shadowed_loops import CONTROL_FLOW

SWEPT = os.environ.get("GRADIENT_TEST_DEVICE", "cpu")
NAMES = {
    **vars(xp.linalg),
    **vars(xp.special),
    **vars(xp.nn),
    **vars(xp),
    **vars(xp.fft),
    "H": lambda a: xp.conj(a.mT),
    "I": lambda a: xp.eye(a.shape[-1], device=a.device),
    "at": lambda x, *items: xp.asarray(items, device=x.device),
    "onp": importlib.import_module("array_api_gpu.numpy"),
}


def function_of(source):
    """A function of x, y and z. All but the last of the statements are run for their effect."""
    *effects, result = source.split("; ")

    def f(*args):
        names = {**NAMES, **dict(zip("xyz", args))}
        exec("\n".join(effects), names)
        return eval(result, names)

    return f


def arity(source):
    used = compile(source, "", "exec").co_names
    return 3 if "z" in used else 2 if "y" in used else 1


def cases(text):
    return [case.strip() for case in text.replace("\n", "|").split("|") if case.strip()]


ANALYTIC = cases("""
    abs(x - 0.5) | acos(x) | acosh(x + 1) | asin(x) | asinh(x) | atan(x) | atanh(x) | conj(x)
    cos(x) | cosh(x) | exp(x) | expm1(x) | log(x) | log1p(x) | log2(x) | log10(x) | -x | +x
    real(x) | imag(x) * x | reciprocal(x) | sign(x - 0.5) * x | sin(x) | sinh(x) | sqrt(x)
    square(x) | tan(x) | tanh(x) | x + y | x - y | x * y | x / y | x ** y | x * x | 2 - x | 2 / x
    x / 3 | x * (1 + 2j) | (2 - 1j) / x | 2 ** x | x ** 0 | x ** 1 | x ** 2 | x ** 3 | x ** 4
    x ** 7 | x ** -1 | x ** -3 | x ** 0.5 | x ** 2.5 | x ** -2.5 | x ** 0.3 | x ** (1 + 1j)
    round(3 * x) * x | where(real(x) > 0.5, x * x, y) | where(real(x) > 0.5, 1, x)
    x.real * y.imag + y | astype(x, complex128) * 1j | x * real(y) | x * astype(real(y) > 0.5, int8)
""")
REAL = cases("""
    atan2(x, y - 0.5) | atan2(1, x) | hypot(x, y) | hypot(x, 2) | copysign(x - 0.5, y - 0.5)
    logaddexp(x, y) | logaddexp(0, x) | maximum(x, y) | minimum(x, y) | maximum(0.5, x)
    minimum(x, 0.5) | clip(x, 0.4, 0.6) | clip(x, y - 0.1, z + 0.3) | (3 * x) % y | x % 0.3
    nextafter(x, y) | floor(3 * x) * x + ceil(3 * x) + trunc(3 * x) + x // 0.3
    relu(x - 0.5) | leaky_relu(x - 0.5) | sigmoid(x) | softplus(x) | silu(x) | gelu(4 * x - 2)
    gelu(x / 999) | erf(x) | erfc(x) | erfinv(x) | ndtr(x) | ndtri(x) | log_ndtr(x)
    log_ndtr(-30 * x) | expit(x) | logit(x) | entr(x) | rel_entr(x, y) | xlogy(x, y) | xlogy(2, x)
    xlog1py(x, y) | gammaln(x) | psi(x) | psi(x - 2) | polygamma(1, x) | zeta(2.5, x)
    gammainc(2.5, x) | gammaincc(0.5, x) | chdtr(3, x) | chdtrc(3, x) | betainc(2, 3.5, x)
    betaincc(0.5, 3, x) | stdtr(4, x) | stdtr(1e7, x) | i0(x - 0.5) | i1(x - 0.5) | i0e(x - 0.5)
    gamma(x - 2) | beta(x, y) | betaln(x, y) | erfcx(x - 0.5) | erfcx(30 * x) | j0(9 * x)
    j1(x - 0.5) | y0(9 * x) | y1(9 * x) | k0(x) | k1(x)
    jv(0.7, 4 * x) | iv(-1.3, 4 * x) | kv(2, x)
    i1e(x - 0.5) | onp.cbrt(x) | onp.exp2(x) | onp.ldexp(x, 3) ** 2 | onp.frexp(5 * x)[0] ** 2
""")
# These take arrays of shape (2, 3, 4).
ARRAYS = cases("""
    sum(x) | sum(x, axis=(0, 2), keepdims=True) | mean(x, axis=1) | prod(x, axis=(0, 2))
    prod(x, axis=1) | var(x, axis=1, correction=1) | std(x) | vector_norm(x, axis=-1)
    vector_norm(x, ord=3) | cumulative_sum(x, axis=1) | diff(x, n=2)
    cumulative_sum(x, axis=2, include_initial=True) | cumulative_prod(reshape(x, (2, 12)), axis=1)
    cumulative_prod(x, axis=1, include_initial=True) | x @ y.mT | x @ y[0].mT | x[0] @ y[0, 0]
    x[0, 0] @ y[1, 1] | x.mT @ x | real(x) @ y.mT | vecdot(x, y) | outer(x[0, 0], y[1, 1])
    tensordot(x, y, axes=((0, 2), (0, 2))) | einsum("bij,bkj,bil->kl", x, y, z) | trace(x)
    diagonal(x, offset=1) | cross(x, y, axis=1) | matrix_power(x[..., :3], 3) | tril(x)
    triu(x, k=1) | x[1, ::-1, 1::2] | x[0, 1, 2] | x.T * y.T | reshape(x.T, (4, 6))
    reshape(x, (6, 4)).T * y[0, 0, :, None] | broadcast_to(x[:, :1], (5, 2, 3, 4)) | flip(x) * x
    x[0] * x[1] + x | concat([x, y * y, x], axis=1) | stack([x[0], y[1]], axis=-1)
    stack(unstack(x, axis=2)[::-1]) | tile(x, (2, 1, 2)) | repeat(x, 2, axis=1)
    repeat(x, at(x, 1, 0, 3), axis=1) | roll(x, (1, -1), axis=(1, 2)) | roll(x.T[::-1], 5)
    asarray([x[0, 0, 0], y[1, 1, 1]]) | x[at(x, 1, 0, 1)] | x[:, at(x, 2, 2, 0), at(x, 1, 1, -1)]
    take(x, at(x, 3, 3), axis=2) | x[::-1, :, at(x, [0, 1], [1, 1])] | x[real(x) > 0]
    broadcast_to(x[0, 0], (3, 4))[at(x, 0, 2, 2)] | x[:, real(x[0, :, 0]) > -9]
    take_along_axis(x, argsort(real(y), axis=1), axis=1) | sort(x) | unique_values(x)
    sort(x, axis=0, descending=True) | meshgrid(x[0, 0], y[0, 0]) | full((2, 4), x[0, 0])
    x[0] = y[1] * x[1]; x | x[1:, 1:] = x[:-1, :-1]; x | x[..., 0] = 2; x * x | x *= y; x *= x; x
    x[...] = y[0, 0]; x | v = x.T[::2]; v *= y.T[1::2]; x | w = exp(x); w[0] += y[0]; w
    x[real(y) > 0] = 0; x | x[real(y) > 0] *= y[real(y) > 0]; x | x.real[0] *= real(y[1]); x
    x[at(x, 1, 0, 1)] = concat([y, y[:1] ** 2]); x | x[:, at(x, 2, 0)] = x[:, :2] ** 2; x
    w = zeros_like(x); w[1, at(x, 0, 0)] = y[0, 0]; w | x[0, 0, 0] = sum(x * y); x
    onp.add.at(x, at(x, 1, 1), y * y); x * x
    fft(x) | ifft(x, axis=1, norm="ortho") | fft(x, n=6) | fftn(x) | irfft(x) | irfftn(x)
    irfft(x, n=5, axis=1) | hfft(x) | fftshift(x) | irfft(x, n=1) | irfft(x, n=3) | irfft(x, n=12)
""")
REAL_ARRAYS = cases("""
    max(x) | min(x, axis=1) | max(x, axis=(0, 2), keepdims=True) | softmax(x)
    log_softmax(x, axis=1) | logsumexp(x, axis=1) | logsumexp(x, b=y * y) | rfft(x)
    rfft(x, axis=1) | rfftn(x) | ihfft(x) | rfft(x, n=2) | vector_norm(x, ord=inf)
    x.view(complex128) ** 2 | bincount(at(x, 2, 0, 2, 1), weights=x[0, 0])
    onp.maximum.at(x, at(x, 1, 1), y); x * x
""")
SQUARE = cases("""
    cholesky(x + 9 * I(x)) | cholesky(x @ H(x) + I(x), upper=True) | solve(x, y) | solve(x, y[0, 0])
    solve(x[0], y) | inv(x) | det(x) | slogdet(x) | matrix_power(x, -2) | eigvalsh(x)
    w, v = eigh(x); w, (v * exp(w)[..., None, :]) @ H(v) | abs(eigh(x)[1][..., -1]) ** 2
    sum(eigvals(x) ** 3, axis=-1) | w, v = eig(x); (v * sin(w)[..., None, :]) @ H(v)
""")
RECTANGULAR = cases("""
    q, r = qr(x); abs(q) ** 2, abs(r) ** 2 | q, r = qr(x); q @ (r * abs(r)) | svdvals(x) | pinv(x)
    q, r = qr(x, mode="complete"); q[..., 2:] @ H(q[..., 2:]), abs(r) ** 2
    u, s, vh = svd(x, full_matrices=False); (u * sin(s)[..., None, :]) @ vh
    u, s, vh = svd(x); u[..., 2:] @ H(u[..., 2:]), H(vh[..., 2:, :]) @ vh[..., 2:, :]
    abs(svd(x)[0][..., 0]) ** 2 | abs(svd(x)[2][..., 0, :]) ** 2 | lstsq(x, y)[:2]
    pinv(x, rtol=0.6) | matrix_norm(x) | matrix_norm(x, ord="nuc") | matrix_norm(x, ord=2)
""")


# The shapes of these depend on the values, so `vmap` refuses them.
COUNTED = cases("x[real(x) > 0] | x[:, real(x[0, :, 0]) > -9] | unique_values(x) | x[x > 0]")


def typed(both, real=()):
    pairs = [(case, dtype) for case in both for dtype in ("float64", "complex128")]
    return pairs + [(case, "float64") for case in real]


def check_elementwise(source, dtype, shapes):
    rng = np.random.default_rng(0)
    inputs = [rng.uniform(0.2, 0.8, shape) for shape in shapes[: arity(source)]]
    if dtype == "complex128":
        inputs = [x + 1j * rng.uniform(-0.5, 0.5, x.shape) for x in inputs]
    check_gradients(function_of(source), *map(np.asarray, inputs), device=SWEPT)


def check_on_shape(source, dtype, device, shape, strided=False):
    rng, f = np.random.default_rng(2), function_of(source)
    if not strided:
        inputs = [sample(rng, shape, dtype) for _ in range(arity(source))]
        check_gradients(f, *inputs, device=device, counts=source in COUNTED)
        return
    inputs = [sample(rng, (*shape[:0:-1], 2 * shape[0]), dtype) for _ in range(arity(source))]
    check_gradients(
        lambda *xs: f(*(x.T[::-2] for x in xs)), *inputs, device=device, counts=source in COUNTED
    )


@pytest.mark.parametrize(("source", "dtype"), typed(ANALYTIC, REAL))
def test_elementwise(source, dtype):
    for shapes in [(2, 3), (3,), (2, 1)], [(), (), ()], [(0, 3), (3,), (1,)]:
        check_elementwise(source, dtype, shapes)


@pytest.mark.parametrize(("source", "dtype"), typed(ARRAYS, REAL_ARRAYS))
def test_arrays(source, dtype):
    check_on_shape(source, dtype, SWEPT, (2, 3, 4))
    if "view" not in source:
        check_on_shape(source, dtype, SWEPT, (2, 3, 4), strided=True)


@pytest.mark.parametrize(("source", "dtype"), typed(SQUARE))
def test_square_matrices(source, dtype):
    check_on_shape(source, dtype, SWEPT, (2, 3, 3))
    check_on_shape(source, dtype, SWEPT, (2, 3, 3), strided=True)


@pytest.mark.parametrize("shape", [(2, 3, 3), (2, 4, 2), (2, 4), (3, 1)], ids=str)
@pytest.mark.parametrize(("source", "dtype"), typed(RECTANGULAR))
def test_rectangular_matrices(source, dtype, shape):
    if shape == (3, 1):  # only all the extra columns together have a span that is not arbitrary
        source = source.replace("2:", "1:")
    check_on_shape(source, dtype, SWEPT, shape, strided=len(shape) == 3)


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)], ids=str)
@pytest.mark.parametrize(
    "source",
    cases("""
        sum(x) | prod(x, axis=1) | cumulative_prod(x, axis=1, include_initial=True) | x @ y
        sort(x) | x[x > 0] | x[...] = y; x | roll(x, 1) | cholesky(x) | solve(x, y) | det(x)
        slogdet(x) | qr(x) | eigh(x) | eig(x) | svd(x) | pinv(x) | concat([x, y])
    """),
)
def test_empty_input(source, shape):
    check_on_shape(source, "float64", SWEPT, shape)


@pytest.mark.portable
@pytest.mark.parametrize(
    ("source", "dtype", "shape"),
    [
        ("tanh(x @ y.mT + x[..., :3]) / max(y, axis=-1, keepdims=True)", "float64", (2, 3, 4)),
        ("x[at(x, 1, 0, 1)] *= y[:1]; x[1:] += sort(x)[:-1]; x", "float64", (2, 3, 4)),
        ("x.imag[0] *= y.real[1]; irfft(x)", "complex128", (2, 3, 4)),
        ("solve(cholesky(x + 9 * I(x)), y)", "float64", (2, 3, 3)),
    ],
)
def test_on_a_gpu(source, dtype, shape, gpu):
    check_on_shape(source, dtype, gpu, shape)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_solve_that_keeps_its_factors(dtype, monkeypatch):
    from array_api_gpu._transforms import kept_factors

    monkeypatch.setattr(kept_factors, "_LEAST_SIZE", 0)
    monkeypatch.setattr(HostMemory, "on_host", False)
    for source in "solve(x, y)", "solve(x[0], y[..., :1])", "solve(I(x)[::-1], x)":
        check_on_shape(source, dtype, SWEPT, (2, 3, 3), strided=True)


def test_a_large_matrix_is_factored_once(gpu, rng):
    a, b = rng.standard_normal((80, 80)), rng.standard_normal(80)
    check_gradients(xp.linalg.solve, a, b, device=gpu, order=1, tolerance=1e-5)
    a, b = (xp.asarray(x, device=gpu) for x in (a, b))
    gradient = xp.grad(lambda a: xp.sum(xp.linalg.solve(a, b)))
    counts = []
    for f in gradient, lambda a: xp.linalg.solve(a, b):
        with xp.profile() as recorded:
            xp.evaluate(f(a))
            xp.synchronize(gpu)
        counts.append(sum("eliminate" in event.name for event in recorded.events))
    assert counts[0] == counts[1] > 0
    with pytest.raises(xp.linalg.LinAlgError, match="singular"):
        gradient(a * 0)


def primitives():
    found = set()
    for module in pkgutil.walk_packages(xp.__path__, "array_api_gpu."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, Op) or (isinstance(value, type) and issubclass(value, Primitive)):
                found.add(value)
    assert len(found) > 130
    return found - {Primitive, Compound}


def test_every_primitive_has_a_type_rule():
    kinds = [x for x in primitives() if isinstance(x, type) and x.is_typed and not x.written]
    untyped = [x.__name__ for x in kinds if x.abstract_eval is Primitive.abstract_eval]
    assert not untyped


def test_everything_has_a_rule_or_a_reason():
    # These give no array, or the tape handles them itself.
    plain = Query, Check, Report, Checkpoint, Program
    lacking = [x for x in primitives() if x not in RULES]
    lacking = [x for x in lacking if not (isinstance(x, type) and issubclass(x, plain))]
    # Only a back end calls these, beneath all interpreters.
    assert {x.__name__ for x in lacking} <= {"Launch", "Planned"}
    assert all(rule.pullback or rule.partials or rule.reason for rule in RULES.values())


def test_everything_has_a_batching_rule_or_a_reason():
    """A tangent needs no rule of its own, since it is derived from the one that is tested above."""
    # The interpreter takes these itself, as it does every elementwise operation.
    plain = Query, Program, Guarded, *CONTROL_FLOW
    kinds = [x for x in primitives() if isinstance(x, type) and not issubclass(x, plain)]
    lacking = {x.__name__ for x in kinds if x not in BATCHING_RULES}
    assert lacking <= {"Check", "Launch", "Planned"}


def test_a_compiled_rule_gives_the_same_bits(gpu, rng):
    def loss(x):
        h = xp.nn.gelu(x @ x)
        return xp.sum(xp.max(xp.maximum(h, 0.1), axis=0)) + xp.sum(xp.prod(xp.tan(h), axis=1))

    x = xp.asarray(rng.random((5, 5)), device=gpu)
    first, *later = [xp.grad(loss)(x).tolist() for _ in range(12)]
    assert all(each == first for each in later)
    compiled = [key[0] for key, entry in gpu._backend.programs.items() if type(entry) is tuple]
    assert any(function.__name__ == "_gelu" for function in compiled)
