"""A few eigenvalues or singular values of a large matrix."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

import array_api_gpu as xp

from ...._api.arguments import as_float, as_int
from ...._api.array_object import Array
from ...._api.lending import uploading
from ...._core.errors import TracedValueError
from ._gmres import gmres
from ._iteration import (
    amplified,
    as_count,
    as_square,
    as_tolerance,
    as_vector,
    gain_for,
    in_dtype,
    peek,
    times_power,
    working_dtype,
)
from ._krylov import cg
from ._locking import Pairs, Search
from ._operator import LinearOperator, Product, as_operator, dtype_of, multiplied

_RESTART = 100
# With a shift s, an eigenvalue w becomes (a w + b s + c) / (w - s). These are a, b and c.
_MODES = {"normal": (0, 0, 1), "buckling": (1, 0, 0), "cayley": (1, 1, 0)}
_Arguments = ParamSpec("_Arguments")


class ArpackError(RuntimeError):
    """`eigsh` or `svds` failed. The name is SciPy's."""


class ArpackNoConvergence(ArpackError):
    """Not all pairs converged. `eigenvalues` and `eigenvectors` hold those that did."""

    def __init__(self, msg: str, eigenvalues: Any = None, eigenvectors: Any = None) -> None:
        super().__init__(msg)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


def needing_values(solver: Callable[_Arguments, Any]) -> Callable[_Arguments, Any]:
    @functools.wraps(solver)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        try:
            return solver(*args, **kwargs)
        except TracedValueError as error:
            raise TracedValueError(
                f"{solver.__name__} needs an array's values, since the shapes of its basis and of "
                "its locked pairs depend on them; call it outside jit and vmap, or use xp.linalg"
            ) from error

    return call


@needing_values
@uploading
def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Array | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """`k` ascending eigenvalues of a Hermitian `A`, or of `A @ x = w * M @ x`, and their vectors.

    `which` picks the largest or smallest in magnitude ("LM", "SM") or in value ("LA", "SA"), or
    both ends ("BE"). With `sigma` it applies to `1 / (w - sigma)`, to `w / (w - sigma)` in the
    `mode` "buckling", which needs a positive definite `A`, and to `(w + sigma) / (w - sigma)` in
    "cayley". `Minv` inverts the positive definite `M`, and `OPinv` inverts `A - sigma * M`; without
    them those systems are iterated on.
    The basis has `ncv` vectors. A run of `maxiter` restarts raises `ArpackNoConvergence`.
    A repeated value is returned as often as it occurs.
    """
    name = "eigsh"
    if mode not in _MODES:
        raise ValueError(f"eigsh: mode must be 'normal', 'buckling' or 'cayley', got {mode!r}")
    if mode != "normal" and sigma == 0:
        raise ValueError(f"eigsh: mode={mode!r} needs a sigma other than 0")
    if which not in ("LM", "SM", "LA", "SA", "BE"):
        raise ValueError(f"eigsh: which must be 'LM', 'SM', 'LA', 'SA' or 'BE', got {which!r}")
    if Minv is not None and (M is None or sigma is not None):
        raise ValueError("eigsh: Minv is used only with M and without sigma")
    if OPinv is not None and sigma is None:
        raise ValueError("eigsh: OPinv is used only with sigma")
    A = as_square(name, "A", A)
    n = A.shape[0]
    M, Minv, OPinv = (
        None if value is None else as_square(name, key, value, n)
        for key, value in (("M", M), ("Minv", Minv), ("OPinv", OPinv))
    )
    operators = [each for each in (A, M, Minv, OPinv) if each is not None]
    start, generator = _start(name, operators, n, v0, rng)
    metric = None if M is None else in_dtype(M.matvec, start.dtype)
    if sigma is not None:
        sigma = as_float(name, "sigma", sigma)
        weigh = metric or (lambda x: x)
        shifted = LinearOperator(A.shape, lambda x: A @ x - sigma * weigh(x), dtype=start.dtype)  # type: ignore
        invert = OPinv or _inverse("OPinv", shifted, gmres, restart=_RESTART)
        slope, offset = _MODES[mode][0], _MODES[mode][1] * sigma + _MODES[mode][2]
        numerator = (lambda x: A @ x + offset * weigh(x)) if slope else weigh
        metric = in_dtype(A.matvec, start.dtype) if mode == "buckling" else metric
        operator: Product = lambda x: invert(numerator(x))  # noqa: E731
    elif M is not None:
        invert = Minv or _inverse("Minv", M, cg)
        operator = lambda x: invert(A @ x)  # noqa: E731
    else:
        operator = functools.partial(multiplied, A._unchecked())

    values, vectors, converged, is_drowned = _pairs(
        name, operator, metric, start, v0 is None, generator, k, which, ncv, maxiter, tol
    )
    values = values if sigma is None else sigma + (slope * sigma + offset) / (values - slope)
    order = xp.argsort(values)
    values, vectors = values[order], vectors[order].T
    if not converged:
        message = _shortfall(name, "eigenvalues", values.size, k, is_drowned)
        raise ArpackNoConvergence(message, values, vectors)
    return (values, vectors) if return_eigenvectors else values


@needing_values
@uploading
def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Array | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """`u, s, vh` for the `k` largest ("LM") or smallest ("SM") singular values, which ascend.

    They come from the eigenvectors of `A.H @ A` or `A @ A.H`, whichever is smaller, as `eigsh`
    finds them. `return_singular_vectors` may be False for `s` alone, or "u" or "vh" for one side.
    """
    name = "svds"
    if solver in ("lobpcg", "propack"):
        raise NotImplementedError(f"svds: solver={solver!r} is not built")
    if solver != "arpack":
        raise ValueError(f"svds: solver must be 'arpack', got {solver!r}")
    if options:
        raise NotImplementedError("svds: options is not built")
    if which not in ("LM", "SM"):
        raise ValueError(f"svds: which must be 'LM' or 'SM', got {which!r}")
    if return_singular_vectors not in (True, False, "u", "vh"):
        raise ValueError("svds: return_singular_vectors must be True, False, 'u' or 'vh'")
    if rng is not None and random_state is not None:
        raise TypeError("svds: give rng or random_state, not both")
    A = as_operator(name, "A", A)
    wide = A.shape[0] < A.shape[1]
    tall = A.H if wide else A
    start, generator = _start(name, [A], tall.shape[1], v0, random_state if rng is None else rng)
    tol = as_tolerance(name, "tol", tol) ** 2
    matrices = (A._unchecked(), A._unchecked_adjoint())[:: -1 if wide else 1]
    there: Product
    back: Product
    there, back = (functools.partial(multiplied, each) for each in matrices)
    gain = gain_for(there, start)
    there, back = amplified(there, gain), amplified(back, gain)
    values, vectors, converged, is_drowned = _pairs(
        name,
        lambda x: back(there(x)),
        None,
        start,
        v0 is None,
        generator,
        k,
        which,
        ncv,
        maxiter,
        tol,
    )
    if not converged:
        message = _shortfall(name, "singular values", values.size, k, is_drowned)
        raise ArpackNoConvergence(message, times_power(values, -2 * gain), vectors.T)

    # The small decomposition restores the digits that squaring the matrix lost.
    image = tall.matmat(vectors.T)
    if not return_singular_vectors:
        return xp.linalg.svdvals(image)[::-1]
    u, s, rotation = xp.linalg.svd(image, full_matrices=False)
    u, vh = u[:, ::-1], rotation[::-1] @ xp.conj(vectors)
    if wide:
        u, vh = xp.conj(vh).T, xp.conj(u).T
    left_out = {"u": "vh", "vh": "u"}.get(return_singular_vectors)  # type: ignore[arg-type]
    return None if left_out == "u" else u, s[::-1], None if left_out == "vh" else vh


def _start(
    function: str, operators: list[LinearOperator], n: int, v0: Any, rng: Any
) -> tuple[Array, xp.random.Generator]:
    """The first vector, and a generator on its device. With no seed, every run is the same."""
    given = None if v0 is None else as_vector(function, "v0", v0, n)
    device = next((x.device for x in (given, *operators) if x is not None and x.device), None)
    dtype = working_dtype(*[dtype_of(operator, device) for operator in operators])
    if isinstance(rng, np.random.RandomState):
        rng = rng.randint(1 << 31)
    elif isinstance(rng, (np.random.Generator, xp.random.Generator)):
        rng = int(rng.integers(1 << 62))
    generator = xp.random.default_rng(0 if rng is None else rng, device=device)
    if given is None:
        return xp.astype(
            generator.standard_normal(n, dtype=np.finfo(dtype).dtype), dtype
        ), generator
    if given.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"{function}: v0 is complex, and the matrix is real")
    if not peek(xp.any(given)):
        raise ArpackError(f"{function}: v0 is zero")
    return xp.astype(given / xp.max(abs(given)), dtype), generator


def _pairs(
    function: str,
    operator: Product,
    metric: Product | None,
    start: Array,
    is_random: bool,
    generator: xp.random.Generator,
    k: Any,
    which: str,
    ncv: Any,
    maxiter: Any,
    tol: Any,
) -> Pairs:
    n, k = start.size, as_int(function, "k", k)
    if not 0 < k < n:
        raise ValueError(f"{function}: k must be from 1 to {n - 1}, got {k}")
    length = min(as_count(function, "ncv", ncv, max(2 * k + 1, 20)), n)
    if length <= k:
        raise ValueError(f"{function}: ncv must be more than k = {k}, got {ncv}")
    restarts, tol = (
        as_count(function, "maxiter", maxiter, 10 * n),
        as_tolerance(function, "tol", tol),
    )
    search = Search(in_dtype(operator, start.dtype), metric, generator, k, which, tol)
    return search.run(start, is_random, length, ncv is None, restarts)


def _shortfall(function: str, what: str, found: int, k: int, is_drowned: bool) -> str:
    if is_drowned:
        return (
            f"{function}: the wanted {what} are lost in the rounding errors of far larger ones; "
            "use a wider dtype, remove the large rows, or give eigsh sigma and OPinv"
        )
    if found < k:
        return f"{function}: only {found} of {k} {what} converged"
    return f"{function}: {k} {what} converged, but the check that none was missed did not"


def _inverse(name: str, operator: LinearOperator, solve: Any, **settings: Any) -> Product:
    """Rounding keeps a residual from reaching `eps`, so one solve finds half of the digits, and a
    second one corrects it."""

    def roughly(b: Array) -> Array:
        x, info = solve(operator, b, rtol=float(np.finfo(b.dtype).eps) ** 0.5, **settings)
        if info:
            raise ArpackError(
                f"eigsh: {solve.__name__} did not converge in place of {name}; give it"
            )
        return x

    def apply(b: Array) -> Array:
        x = roughly(b)
        return x + roughly(b - operator @ x)

    return apply
