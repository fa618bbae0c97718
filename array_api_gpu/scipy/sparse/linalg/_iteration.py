"""What the solvers share: a checked system, and the loop that takes their steps.

A method keeps its scalars on the device, so one step function serves both `while_loop` and a loop
in Python.
"""

from __future__ import annotations

import abc
import contextlib
import math
import numbers
from typing import Any, ClassVar, NamedTuple

import numpy as np

import array_api_gpu as xp

from ...._api.arguments import as_int, tensors_of, unboxed
from ...._api.array_object import Array
from ...._api.compilation import Jitted
from ...._api.contraction import sum_over
from ...._core.dtypes import COMPLEX64, FLOAT32, FLOAT64, DType, floating_of, promote
from ...._core.errors import TracedValueError
from ...._core.sparse import Iterated
from ....numpy._ufunc_formulas import frexp, ldexp
from ..._values import is_batched
from .._tracing import is_tracing
from ._operator import LinearOperator, Matrix, Product, as_operator, dtype_of, multiplied

RUNNING, CONVERGED, NOT_FINITE = 0, 1, 100
_FEW_STEPS, _MOST_STEPS = 4, 2**31 - 1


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


def power_of_two(exponent: Any, dtype: DType) -> Any:
    """A Python number, or for an exponent that is an array, a real array as precise as `dtype`."""
    if type(exponent) is not Array:
        return 2.0**exponent
    return ldexp(xp.ones_like(exponent, dtype=np.finfo(dtype).dtype), exponent)


def times_power(x: Any, exponent: Any) -> Any:
    """`x * 2**exponent`, in two steps, since the whole power might be out of range."""
    if type(exponent) is not Array:
        return x * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2) if exponent else x
    half = exponent // 2
    return x * power_of_two(half, x.dtype) * power_of_two(exponent - half, x.dtype)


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


def _traced_exponent(largest: Array, shift: Any = 0) -> Array:
    """`exponent_for` of `largest / 2**shift`, without a wait."""
    limit = np.finfo(largest.dtype).maxexp - 2
    exponent = xp.where(largest > 0, xp.clip(shift - frexp(largest)[1], -limit, limit), 0)
    return xp.where(largest == math.inf, -limit, exponent)


def _traced_gain(product: Product, probe: Array, largest: Array) -> Array:
    """`gain_for` without a wait, for which it always makes the second product."""
    top = np.finfo(probe.dtype).maxexp
    shift = xp.where(largest == 0, top // 2, xp.full_like(largest, -top // 2, dtype=xp.int32))
    again = _traced_exponent(magnitude(product(probe * power_of_two(shift, probe.dtype))), shift)
    exponent = xp.where((largest > 0) & (largest < math.inf), _traced_exponent(largest), again)
    return xp.where(abs(exponent) > top // 8, exponent, 0)


def amplified(product: Product, exponent: Any) -> Product:
    """The operator times `2**exponent`. Half is applied first, to keep its own terms in range."""
    if type(exponent) is not Array and not exponent:
        return product
    half = exponent // 2
    return lambda x: (
        product(x * power_of_two(half, x.dtype)) * power_of_two(exponent - half, x.dtype)
    )


def working_dtype(*dtypes: DType) -> DType:
    return promote(FLOAT32, *map(floating_of, dtypes))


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


def in_dtype(matrix: Matrix, dtype: DType) -> Product:
    return Scaled(matrix, dtype).__call__


class Scaled(NamedTuple):
    """The product with `(matrix - shift * I) * 2**exponent`, in `dtype`.

    It is plain data, so that a compiled loop can take the matrix's arrays as arguments.
    """

    matrix: Matrix
    dtype: DType
    shift: float | None = None
    exponent: Any = 0

    def __call__(self, x: Array) -> Array:
        return amplified(self._shifted, self.exponent)(x)

    def _shifted(self, x: Array) -> Array:
        y = multiplied(self.matrix, x)
        y = y if y.dtype is self.dtype else xp.astype(y, self.dtype)
        return y if self.shift is None else y - self.shift * x


class Operators(NamedTuple):
    """The products that a step may take."""

    A: Scaled
    M: Scaled | None
    adjoint: Any

    def precondition(self, r: Array) -> Array:
        return r if self.M is None else self.M(r)


class System:
    """`(A - shift * I) @ x = b` in one dtype, scaled so that squares stay in range.

    `A`, `M` and `b` are the given ones times 2 to the `A_exponent`, `M_exponent` and `b_exponent`.
    A method that is `two_sided` also has the `adjoint`, and its `A` need not be square.
    In a trace or a batch it `is_deferred`: the host cannot look at values, so the exponents are
    arrays, and so is `is_trivial`, which says that `b` is zero.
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
        product = Scaled(A._unchecked(), self.dtype, shift or None)
        adjoint = Scaled(A._unchecked_adjoint(), self.dtype) if two_sided else None
        inverse = None if M is None else Scaled(M._unchecked(), self.dtype)
        b = xp.astype(b, self.dtype, copy=False)
        x0 = None if x0 is None else xp.astype(x0, self.dtype)

        # One wait finds the sizes of `b` and of what each operator makes of it.
        probed: list[Any] = [adjoint or product, *filter(None, [inverse])]
        reference = b if x0 is None or not two_sided else xp.where(xp.any(b), b, product(x0))
        size = magnitude(reference)
        probe = xp.where(size > 0, reference / size, 0)
        sizes = [size, *[magnitude(each(probe)) for each in probed]]
        self.is_trivial: Any
        self.b_exponent: Any
        gains: list[Any]
        arrays = sizes if x0 is None else [*sizes, x0]
        self.is_deferred = is_tracing() or is_batched(*[x._tensor for x in arrays])
        if self.is_deferred:
            self.is_trivial, self.b_exponent = size == 0, _traced_exponent(size)
            gains = [_traced_gain(f, probe, image) for f, image in zip(probed, sizes[1:])]
            x0 = x0 if x0 is None or two_sided else xp.where(self.is_trivial, 0, x0)
        else:
            largest, *images = peek(xp.stack(sizes))
            self.is_trivial, self.b_exponent = not largest, exponent_for(largest, self.dtype)
            gains = [gain_for(f, probe, x) if largest else 0 for f, x in zip(probed, images)]
        self.A_exponent, self.M_exponent = gains[0], gains[1] if inverse else 0

        self.operators = Operators(
            product._replace(exponent=self.A_exponent),
            inverse and inverse._replace(exponent=self.M_exponent),
            adjoint and adjoint._replace(exponent=self.A_exponent),
        )
        self.b = b * power_of_two(self.b_exponent, self.dtype)
        self.guess = None if x0 is None else times_power(x0, self.b_exponent - self.A_exponent)
        if from_b:
            guess = self.operators.precondition(self.b)
            self.guess = times_power(guess, -self.M_exponent - self.A_exponent)

    def zeros(self) -> Array:
        return xp.zeros(self.size, dtype=self.dtype, device=self.device)

    def scalar(self, value: float) -> Array:
        return xp.full((), value, dtype=np.finfo(self.dtype).dtype, device=self.device)

    def start(self) -> tuple[Array, Array]:
        """The first `x`, and its residual."""
        if self.guess is None:
            return self.zeros(), self.b
        return self.guess, self.b - self.operators.A(self.guess)

    def goal(self, function: str, rtol: Any, atol: Any) -> Array:
        """The norm that a residual must reach."""
        rtol, atol = as_tolerance(function, "rtol", rtol), as_tolerance(function, "atol", atol)
        relative, absolute = rtol * norm(self.b), atol * power_of_two(self.b_exponent, FLOAT64)
        if type(absolute) is Array:
            absolute = xp.astype(absolute, relative.dtype)
        return xp.maximum(relative, absolute)

    def unscaled(self, x: Array) -> Array:
        return final(times_power(x, self.A_exponent - self.b_exponent), self.b)


class Method(abc.ABC):
    """The state of an iteration. Besides its `operators`, it holds arrays, numbers and tuples."""

    carried: ClassVar[tuple[str, ...]]
    """The attributes that a step changes. Each keeps its shape and dtype."""
    operators: Operators

    @abc.abstractmethod
    def step(self, turn: Any) -> None:
        """Take the step that follows `turn` others. In a traced loop that number is an array."""

    @abc.abstractmethod
    def status(self) -> Array:
        """`RUNNING`, or the code of what ended the iteration, as an int32."""


def iterate(method: Method, system: System, limit: int, watch: Any = None) -> Any:
    """Take up to `limit` steps, and return the status and their number, as arrays if deferred.

    `watch()` follows each step, so each then waits.
    """
    # On the host a look costs nothing, and a few steps cost less than setting up a loop.
    pays = limit > _FEW_STEPS and not system.device._backend.on_host
    if watch is None and (pays or system.is_deferred):
        # An operator that reads values or uses another device still works step by step.
        with contextlib.suppress(TracedValueError, xp.DeviceMismatchError):
            outcome = _on_device(method, system, min(limit, _MOST_STEPS))
            return outcome if system.is_deferred else peek(outcome)
    return step_by_step(method, limit, watch)


def step_by_step(method: Method, limit: int, watch: Any = None) -> tuple[int, int]:
    """`iterate` by a loop in Python, which waits for each step."""
    done = 0
    while (status := peek(method.status())) == RUNNING and done < limit:
        method.step(done)
        done += 1
        if watch:
            watch()
    return status, done


def _on_device(method: Method, system: System, limit: int) -> Array:
    """Take the steps in one loop, and return a vector of the status and their number."""
    values = {name: x for name, x in vars(method).items() if name != "operators"}
    flags = tuple([(name, values.pop(name)) for name, x in [*values.items()] if type(x) is bool])
    exponents = tuple([each and each.exponent for each in method.operators])
    operators = [each and each[:-1] for each in method.operators]
    loop: Any = _loop
    # An operator's functions may have changed since the last solve, so they are traced again.
    if not system.is_deferred and not any(each and callable(each[0]) for each in operators):
        # The device keeps the traces, so that they do not keep the device alive.
        programs = system.device._backend.programs
        if (loop := programs.get(_loop)) is None:
            loop = programs[_loop] = Jitted(_loop, (0, 1, 2), (), warns=False)
    carry, outcome = loop(type(method), flags, exponents, operators, values, limit)
    vars(method).update(zip(method.carried, carry))
    return outcome


def _loop(
    kind: type[Method], flags: Any, exponents: Any, operators: Any, values: Any, limit: int
) -> tuple[Any, Array]:
    """It steps a method of its own, since a trace that fails must leave no array in the given."""
    method = object.__new__(kind)
    vars(method).update(flags, **values)
    scaled: Any = [x and Scaled._make((*x, power)) for x, power in zip(operators, exponents)]
    method.operators = Operators(*scaled)

    def carry() -> list[Any]:
        return [getattr(method, name) for name in kind.carried]

    def step(state: Any) -> Any:
        vars(method).update(zip(kind.carried, state[0]))
        method.step(state[2])
        return carry(), method.status(), state[2] + 1

    status = method.status()
    last, *outcome = xp.while_loop(
        lambda state: (state[1] == RUNNING) & (state[2] < limit),
        step,
        (carry(), status, xp.zeros_like(status)),
    )
    return last, xp.stack(outcome)
