"""Derivatives of functions of arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from . import differentiation
from .custom_derivatives import Custom, by_pullback, by_tangent, call_custom
from .lending import uploading

__all__ = [
    "checkpoint",
    "custom_jvp",
    "custom_vjp",
    "grad",
    "hessian",
    "jacfwd",
    "jacobian",
    "jvp",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]


def _check(function: str, f: Any, argnums: Any = (), name: str = "argnums") -> None:
    if not callable(f):
        raise TypeError(f"{function}: needs a function, got {type(f).__name__}")
    numbers = argnums if isinstance(argnums, (tuple, list, range)) else [argnums]
    if not all(hasattr(n, "__index__") and not isinstance(n, bool) for n in numbers):
        raise TypeError(f"{function}: {name} must be an int or a tuple of ints, got {argnums!r}")


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of `f`, which returns a real scalar.

    It is taken by the arguments at `argnums`: floating arrays, or nested tuples, lists and dicts of
    them, of which `f` gets copies. For complex input it points uphill. With `has_aux`, `f` returns
    `(scalar, anything)`, and the new function `(gradient, anything)`.

    >>> float(grad(lambda x: x * x)(3.0))
    6.0
    """
    _check("grad", f, argnums)

    @functools.wraps(f, updated=())
    def gradient_of(*args: Any, **kwargs: Any) -> Any:
        _, aux, gradient = differentiation.gradient("grad", f, argnums, has_aux, args, kwargs)
        return (gradient, aux) if has_aux else gradient

    return gradient_of


def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """As `grad`, for `(value, gradient)`, or with `has_aux` for `((value, anything), gradient)`."""
    _check("value_and_grad", f, argnums)

    @functools.wraps(f, updated=())
    def both(*args: Any, **kwargs: Any) -> Any:
        value, aux, gradient = differentiation.gradient(
            "value_and_grad", f, argnums, has_aux, args, kwargs
        )
        return ((value, aux) if has_aux else value), gradient

    return both


def vjp(f: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`f(*primals)` and its pullback, followed with `has_aux` by the second thing that `f` returns.

    The pullback takes a cotangent shaped like the result, and gives a tuple with one for each
    argument. It may be called many times, and later writes to any array do not affect it.
    """
    _check("vjp", f)
    return differentiation.vjp(f, primals, has_aux)


def jvp(
    f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """`f(*primals)` and its derivative along `tangents`, followed with `has_aux` by the second
    thing that `f` returns.

    The tangents are nested like the primals, with None for zero. `f` gets copies. Nothing is kept
    for a later pass, so a long loop needs no memory, and `while_loop` works too.

    >>> value, slope = jvp(lambda x: x * x, (3.0,), (1.0,))
    >>> float(value), float(slope)
    (9.0, 6.0)
    """
    _check("jvp", f)
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise TypeError("jvp: primals and tangents must be tuples; write jvp(f, (x,), (t,))")
    return differentiation.jvp("jvp", f, primals, tangents, has_aux)[: 3 if has_aux else 2]


def jacfwd(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """As `jacobian`, by one batch of forward derivatives. It is the faster when the arguments have
    fewer elements than the result. They must be real, and the result may be complex."""
    _check("jacfwd", f, argnums)

    @functools.wraps(f, updated=())
    def jacobian_of(*args: Any, **kwargs: Any) -> Any:
        return differentiation.jacfwd(f, argnums, has_aux, args, kwargs)

    return jacobian_of


def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of each element of the real result of `f`.

    Each block has the axes of a result and then those of an argument. `f` runs once. The
    backward passes for all the elements go together, in chunks if they would need much memory.

    >>> import array_api_gpu as xp
    >>> jacobian(lambda x: x * x[0])(xp.asarray([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """
    _check("jacobian", f, argnums)
    return _jacobian("jacobian", f, argnums, has_aux)


def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function that gives the second derivatives of `f` by real arguments: the Jacobian of its
    Jacobian."""
    _check("hessian", f, argnums)
    return _jacobian("hessian", _jacobian("hessian", f, argnums, has_aux), argnums, has_aux)


def _jacobian(function: str, f: Function, argnums: Argnums, has_aux: bool) -> Function:
    @functools.wraps(f, updated=())
    def jacobian_of(*args: Any, **kwargs: Any) -> Any:
        return differentiation.jacobian(function, f, argnums, has_aux, args, kwargs)

    return jacobian_of


@uploading
def stop_gradient(x: Any, /) -> Any:
    """A copy of an array, or of nested arrays, that every derivative treats as a constant."""
    return differentiation.detached(x)


def checkpoint(f: Function) -> Function:
    """`f`, but a gradient keeps only the arrays that it reads, and computes the rest again.

    The array operations are repeated, not the Python, so `f` may draw random numbers and write.
    """
    _check("checkpoint", f)

    @functools.wraps(f, updated=())
    def forgetful(*args: Any, **kwargs: Any) -> Any:
        with differentiation.checkpoint():
            return f(*args, **kwargs)

    return forgetful


class custom_vjp:
    """A function with a derivative of your own, which `defvjp` supplies.

    The arguments at `nondiff_argnums` get no cotangent, and may be any objects.
    """

    def __init__(self, f: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        _check("custom_vjp", f, nondiff_argnums, "nondiff_argnums")
        functools.update_wrapper(self, f, updated=())
        self._f, self._fixed = f, nondiff_argnums
        self._rule: tuple[Function, Function] | None = None

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        """Set the rule. `fwd(*args)` returns `(result, residuals)`, and
        `bwd(*nondiff_args, residuals, cotangent)` a tuple with a cotangent, or None, for each of
        the other arguments."""
        _check("defvjp", fwd)
        _check("defvjp", bwd)
        self._rule = fwd, bwd

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._rule is None:
            return call_custom(Custom("custom_vjp", self._f, self._fixed), args, kwargs)
        return call_custom(by_pullback(self._f, self._fixed, *self._rule), args, kwargs)


class custom_jvp:
    """A function with a forward derivative of your own, which `defjvp` supplies. Its gradient
    follows from that.

    >>> import array_api_gpu as xp
    >>> softplus = custom_jvp(lambda x: xp.log1p(xp.exp(x)))
    >>> @softplus.defjvp
    ... def slope(primals, tangents):
    ...     return softplus(*primals), tangents[0] / (1 + xp.exp(-primals[0]))
    >>> float(grad(softplus)(1000.0))
    1.0
    """

    def __init__(self, f: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        _check("custom_jvp", f, nondiff_argnums, "nondiff_argnums")
        functools.update_wrapper(self, f, updated=())
        self._f, self._fixed = f, nondiff_argnums
        self._rule: Function | None = None

    def defjvp(self, rule: Function) -> Function:
        """Set the rule, and return it. `rule(*nondiff_args, primals, tangents)` gets two tuples
        for the other arguments, and returns `(result, tangent)`. It is linear in the tangents."""
        _check("defjvp", rule)
        self._rule = rule
        return rule

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._rule is None:
            return call_custom(Custom("custom_jvp", self._f, self._fixed), args, kwargs)
        return call_custom(by_tangent(self._f, self._fixed, self._rule), args, kwargs)
