"""What the solvers share: a checked system, and a loop that seldom waits.

A method keeps its scalars on the device, and stops changing its result once it has converged. So
the host may queue several steps before it looks, and the result is that of looking at every step.
"""

from __future__ import annotations

import abc
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from ...._api.arguments import as_int, tensors_of, unboxed
from ...._api.array_object import Array
from ...._api.contraction import sum_over
from ...._core.dtypes import COMPLEX64, FLOAT32, FLOAT64, DType, promote
from ...._core.sparse import Iterated
from ._operator import LinearOperator, Product, as_operator, dtype_of

RUNNING, CONVERGED, NOT_FINITE = 0, 1, 100
_MOST_STEPS = 16


def peek(status: Array) -> Any:
    """A few numbers that steer an iteration, as Python's. It waits."""
    return status._tensor.backend.peek(status._tensor).tolist()


def final(result: Array, *inputs: Array) -> Array:
    """What a solver returns. A gradient that reaches it raises."""
    return Array(Iterated()(*[x._tensor for x in (result, *inputs)]))


def inner(x: Array, y: Array) -> Array:
    """`vecdot` of two vectors, without the checks, on which a small system would spend its time."""
    return Array(sum_over(x._tensor.conj() * y._tensor, (0,)))


def squared_norm(x: Array) -> Array:
    return inner(x, x).real


def norm(x: Array) -> Array:
    return xp.sqrt(squared_norm(x))


def quotient(a: Any, b: Array) -> Array:
    """`a / b`, or zero where `b` is."""
    return xp.where(b == 0, 0, a / b)


def orthogonalise(w: Array, basis: Array, duals: Array) -> tuple[Array, Array]:
    """One pass of Gram-Schmidt against the rows of `basis`: what is left, and the coefficients."""
    h = xp.conj(duals @ xp.conj(w)) if w.dtype.kind == "c" else duals @ w
    return w - h @ basis, h


def magnitude(x: Array) -> Array:
    return xp.max(abs(x)) if x.size else xp.sum(abs(x))


def exponent_for(largest: float, dtype: DType) -> int:
    """That of a power of two which brings a magnitude near 1, so that squares stay in range."""
    limit = np.finfo(dtype).maxexp - 2
    return -limit if largest == math.inf else -min(max(math.frexp(largest)[1], -limit), limit)


def times_power(x: Any, exponent: int) -> Any:
    """`x * 2**exponent`, in two steps, since the whole power might be out of range."""
    return x * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2) if exponent else x


def gain_for(product: Product, probe: Array, largest: float | None = None) -> int:
    """The exponent that brings an operator's results near 1, or 0 if they are near enough.

    `probe` has elements near 1, and `largest` is the magnitude of its image, if that is known.
    """
    top = np.finfo(probe.dtype).maxexp
    if largest is None:
        largest = peek(magnitude(product(probe)))
    if not 0 < largest < math.inf:  # the terms may have left the range
        factor = 2.0 ** (top // 2 if largest == 0 else -top // 2)
        largest = peek(magnitude(product(probe * factor))) / factor
    exponent = exponent_for(largest, probe.dtype)
    return exponent if abs(exponent) > top // 8 else 0


def amplified(product: Product, exponent: int) -> Product:
    """The operator times `2**exponent`. Half is applied first, to keep its own terms in range."""
    before, after = 2.0 ** (exponent // 2), 2.0 ** (exponent - exponent // 2)
    return (lambda x: product(x * before) * after) if exponent else product


def working_dtype(*dtypes: DType) -> DType:
    return promote(FLOAT32, *[dtype if dtype.kind in "fc" else FLOAT64 for dtype in dtypes])


def as_tolerance(function: str, name: str, value: Any) -> float:
    value = unboxed(value)
    if not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise ValueError(f"{function}: {name} must be a number that is not negative, got {value!r}")
    return float(value)


def as_count(function: str, name: str, value: Any, default: int) -> int:
    if value is None:
        return max(default, 1)
    if as_int(function, name, value) < 1:
        raise ValueError(f"{function}: {name} must be positive, got {value}")
    return int(value)


def as_square(function: str, name: str, A: Any, size: int | None = None) -> LinearOperator:
    operator = as_operator(function, name, A)
    if operator.shape[0] != operator.shape[1] or size not in (None, operator.shape[0]):
        wanted = "square" if size is None else f"of shape {(size, size)}"
        raise ValueError(f"{function}: {name} must be {wanted}, got shape {operator.shape}")
    return operator


def as_vector(function: str, name: str, x: Any, size: int, *others: Array) -> Array:
    if tensors_of(function, x, *others)[0].shape not in ((size,), (size, 1)):
        raise ValueError(f"{function}: {name} must have shape {(size,)}, got {x.shape}")
    return x.reshape(size)


def product_in(operator: LinearOperator, dtype: DType) -> Product:
    return in_dtype(operator._unchecked(), dtype)


def in_dtype(product: Product, dtype: DType) -> Product:
    return lambda x: y if (y := product(x)).dtype is dtype else xp.astype(y, dtype)


def steps_before_looking(done: int, device: xp.Device) -> int:
    """Few enough that little is wasted after convergence, and a power of two, so that it recurs."""
    if device._backend.on_host or not done:
        return 1
    return min(done, 1 << (done.bit_length() + 1) // 2, _MOST_STEPS)


class System:
    """`(A - shift * I) @ x = b` in one dtype, scaled so that squares stay in range.

    `A`, `M` and `b` are the given ones times 2 to the `A_exponent`, `M_exponent` and `b_exponent`.
    A method that is `two_sided` also has the `adjoint`, and its `A` need not be square.
    """

    def __init__(
        self,
        function: str,
        A: LinearOperator,
        b: Any,
        x0: Any,
        M: Any = None,
        *,
        shift: float = 0.0,
        two_sided: bool = False,
    ) -> None:
        b = as_vector(function, "b", b, A.shape[0])
        self.size, self.device = A.shape[1], b.device
        M = None if M is None else as_square(function, "M", M, self.size)
        for name, operator in (("A", A), ("M", M)):
            if operator is not None and operator.device not in (None, b.device):
                raise xp.DeviceMismatchError(
                    f"{function}: {name} is on {operator.device} and b on {b.device}; "
                    "move one with to_device"
                )
        from_b = isinstance(x0, str) and x0 == "Mb"
        x0 = None if x0 is None or from_b else as_vector(function, "x0", x0, self.size, b)
        others = [dtype_of(M, b.device)] if M is not None else []
        others += [x0.dtype] if x0 is not None else []
        # A preconditioner or a guess may make the system complex, but adds no precision.
        extra = [COMPLEX64 for dtype in others if dtype.kind == "c"]
        self.dtype = working_dtype(dtype_of(A, b.device), b.dtype, *extra)
        self.eps = float(np.finfo(self.dtype).eps)
        plain = product_in(A, self.dtype)
        adjoint = in_dtype(A._unchecked_adjoint() if two_sided else A.rmatvec, self.dtype)
        product = (lambda x: plain(x) - shift * x) if shift else plain
        inverse = None if M is None else product_in(M, self.dtype)
        b = xp.astype(b, self.dtype, copy=False)
        x0 = None if x0 is None else xp.astype(x0, self.dtype)

        # One wait finds the sizes of `b` and of what each operator makes of it.
        probed = [adjoint if two_sided else product, *filter(None, [inverse])]
        reference = b if x0 is None or not two_sided else xp.where(xp.any(b), b, product(x0))
        size = magnitude(reference)
        probe = xp.where(size > 0, reference / size, 0)
        largest, *images = peek(xp.stack([size, *[magnitude(each(probe)) for each in probed]]))
        self.is_trivial = not largest
        gains = [gain_for(f, probe, image) if largest else 0 for f, image in zip(probed, images)]
        self.A_exponent, self.M_exponent = gains[0], gains[1] if inverse else 0
        self.b_exponent = exponent_for(largest, self.dtype)

        self.A, self.adjoint = (amplified(each, self.A_exponent) for each in (product, adjoint))
        self.M = None if inverse is None else amplified(inverse, self.M_exponent)
        self.b = b * 2.0**self.b_exponent
        self.guess = None if x0 is None else times_power(x0, self.b_exponent - self.A_exponent)
        if from_b:
            self.guess = times_power(self.precondition(self.b), -self.M_exponent - self.A_exponent)

    def precondition(self, r: Array) -> Array:
        return r if self.M is None else self.M(r)

    def zeros(self) -> Array:
        return xp.zeros(self.size, dtype=self.dtype, device=self.device)

    def scalar(self, value: float) -> Array:
        return xp.full((), value, dtype=np.finfo(self.dtype).dtype, device=self.device)

    def start(self) -> tuple[Array, Array]:
        """The first `x`, and its residual."""
        if self.guess is None:
            return self.zeros(), self.b
        return self.guess, self.b - self.A(self.guess)

    def goal(self, function: str, rtol: Any, atol: Any) -> Array:
        """The norm that a residual must reach."""
        rtol, atol = as_tolerance(function, "rtol", rtol), as_tolerance(function, "atol", atol)
        return xp.maximum(rtol * norm(self.b), atol * 2.0**self.b_exponent)

    def unscaled(self, x: Array) -> Array:
        return final(times_power(x, self.A_exponent - self.b_exponent), self.b)


class Method(abc.ABC):
    """The state of an iteration."""

    x: Array

    @abc.abstractmethod
    def step(self) -> None:
        """Improve `x`, or leave it as it is unless the status is `RUNNING`."""

    @abc.abstractmethod
    def status(self) -> Array:
        """`RUNNING`, or the code of what ended the iteration."""


def iterate(method: Method, system: System, limit: int, callback: Callable[..., Any] | None) -> int:
    """Take up to `limit` steps, and return the status. A callback sees each, so each waits."""
    done = 0
    while (status := peek(method.status())) == RUNNING and done < limit:
        steps = 1 if callback else min(steps_before_looking(done, system.device), limit - done)
        for _ in range(steps):
            method.step()
        done += steps
        if callback:
            callback(system.unscaled(method.x))
    return status
