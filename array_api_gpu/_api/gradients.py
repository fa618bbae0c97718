"""Derivatives of functions of arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from . import differentiation

__all__ = [
    "checkpoint",
    "custom_vjp",
    "grad",
    "hessian",
    "jacobian",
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


def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of each element of the real result of `f`.

    Each block has the axes of a result and then those of an argument. `f` runs once, and there is
    one backward pass for each element of its result.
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
        return differentiation.call_custom(self._f, self._rule, self._fixed, args, kwargs)
