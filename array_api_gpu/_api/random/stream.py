"""What all of a generator's methods share: its counter, and the checks of their parameters."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._core import philox
from ..._core.checks import raise_where
from ..._core.dtypes import BOOL, FLOAT64, INT64, DType, precision_of
from ..._core.layout import Shape, broadcast_shapes
from ..._core.operation import INTEGRAL, REAL, Signature, check_kind
from ..._core.primitives import Reduction
from ..._core.stack import active
from ..._core.tensor import Tensor, apply, device_mismatch
from ..._devices.device import Device
from ..._transforms.batching import batches_after, member_number
from ..._transforms.draws import Counted, next_draws
from ..._transforms.numbers import HostProgram
from ..._transforms.traced import as_tensor, number_of, on_host
from ..arguments import as_float, as_int, as_shape
from ..array_object import Array
from ..creation_functions import asarray
from ..elementwise_functions import log1p, maximum

Size: TypeAlias = int | Shape | None
Parameter: TypeAlias = Any
"""A scalar, an array, or a list that becomes one. Once checked, a Python scalar or an `Array`."""


# Under `vmap`, each member has so many indices, whichever branch it takes.
_MEMBER_INDICES = 1 << 32
_key_of = operator.attrgetter("_key")


class Rule(NamedTuple):
    """What a parameter must be. Like NumPy, continuous distributions let NaN through."""

    wording: str
    is_broken: Callable[[Parameter], Any]


ANY = Rule("", lambda x: False)
POSITIVE = Rule("be above 0", lambda x: x <= 0)
NOT_NEGATIVE = Rule("not be negative", lambda x: x < 0)
PROBABILITY = Rule("be in [0, 1]", lambda x: (x < 0) | (x > 1) | (x != x))


class Stream(Counted):
    """A key, and how many draws were made with it."""

    device: Device
    _key: Any
    """An integer, or in a trace perhaps a tensor for one."""

    def _next(self) -> Any:
        return next_draws(self, self.device._backend)

    def _stand_in(self, host: HostProgram) -> Stream:
        other: Any = super()._stand_in(host)
        other._key = as_tensor(host.derive(_key_of, other._original), self.device._backend)
        return other

    def _draw(self, signature: Signature, shape: Shape, *parameters: Any) -> Array:
        operands = [x._tensor if type(x) is Array else x for x in parameters]
        backend, size = self.device._backend, math.prod(shape)
        index = backend.arange(size).reshape(shape)
        if active and (batches := batches_after(self._batch)):
            index = index + member_number(backend, batches) * max(size, _MEMBER_INDICES)
        return Array(apply(signature, index, self._next(), self._key, *operands))

    def _uniform(self, shape: Shape, dtype: DType = FLOAT64) -> Array:
        return self._draw(philox.UNIFORM[dtype], shape)

    def _open_uniform(self, shape: Shape) -> Array:
        """Never zero, so that it has a logarithm."""
        return maximum(self._uniform(shape), 2.0**-54)

    def _normal(self, shape: Shape, dtype: DType = FLOAT64) -> Array:
        return self._draw(philox.NORMAL[dtype], shape)

    def _exponential(self, shape: Shape, dtype: DType = FLOAT64) -> Array:
        return -log1p(-self._draw(philox.UNIFORM[dtype], shape))

    def _here(self, function: str, x: Tensor) -> Tensor:
        if x.backend is not self.device._backend:
            raise device_mismatch(function, x, self.device._backend.empty((0,), BOOL))
        return x

    def _array(self, function: str, value: Any, kinds: str | None = None) -> Tensor:
        try:
            array = value if type(value) is Array else asarray(value, device=self.device)
        except (TypeError, ValueError, OverflowError) as error:
            raise type(error)(f"{function}: {str(error).removeprefix('asarray: ')}") from None
        if kinds:
            check_kind(function, array.dtype, kinds)
        return self._here(function, array._tensor)

    def _lifted(self, x: Parameter) -> Array:
        """A checked parameter as an array, for which no arithmetic raises."""
        if type(x) is Array:
            return x
        return Array(self.device._backend.full((), x, INT64 if type(x) is int else FLOAT64))

    def _integer(self, function: str, name: str, value: Any) -> int | Tensor:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, (int, float)):
            whole = isinstance(value, int) or value.is_integer()
            return int(value) if whole else as_int(function, name, value)
        return self._array(function, value, INTEGRAL)

    def _count(self, function: str, name: str, value: Any) -> Parameter:
        """A Python integer or an int64 array."""
        given = self._integer(function, name, value)
        n: Parameter = Array(given.astype(INT64)) if type(given) is Tensor else given
        refuse(function, (n < 0) | (n > 2**63 - 1), f"{name} must be from 0 to 2^63 - 1")
        return n

    def _real(
        self, function: str, name: str, value: Any, rule: Rule = ANY, dtype: DType = FLOAT64
    ) -> Parameter:
        """A Python float or an array of `dtype`."""
        x: Parameter
        if isinstance(value, (int, float, np.integer, np.floating)):
            x = as_float(function, name, value)
        elif type(value) is Array and (number := on_host(float, value._tensor)):
            x = Array(number)
        else:
            with precision_of(dtype):
                x = Array(self._array(function, value, REAL).astype(dtype))
        refuse(function, rule.is_broken(x), f"{name} must {rule.wording}")
        return x

    def _reals(
        self, function: str, size: Size, dtype: DType = FLOAT64, /, **named: tuple[Any, Rule]
    ) -> tuple[Any, ...]:
        """The result's shape, and then each parameter."""
        values = [self._real(function, name, *pair, dtype) for name, pair in named.items()]
        return shape_of(function, size, *values), *values


def shape_of(function: str, size: Size, *parameters: Any) -> Shape:
    shapes = [x.shape for x in parameters if type(x) in (Tensor, Array)]
    wanted = None if size is None else as_shape(function, size)
    common = broadcast_shapes(function, *shapes, wanted or ()) if shapes else wanted or ()
    if wanted not in (None, common):
        raise ValueError(f"{function}: parameters of shapes {shapes} do not fit size {wanted}")
    return as_shape(function, common)


def refuse(
    function: str,
    condition: Array | Tensor | bool,
    message: str,
    kind: type[Exception] = ValueError,
) -> None:
    flags = condition._tensor if isinstance(condition, Array) else condition
    if isinstance(flags, Tensor) and not number_of(flags):
        raise_where(flags, kind, f"{function}: {message}")
    elif holds(condition):
        raise kind(f"{function}: {message}")


def holds(condition: Array | Tensor | bool) -> bool:
    """Whether a condition is true anywhere. For an array, this is a wait."""
    if isinstance(condition, bool):
        return condition
    flags = condition._tensor if isinstance(condition, Array) else condition
    if number := number_of(flags):
        return bool(number.specialise("A distribution"))
    return bool(flags.size and extremes(flags, ("max",))[0])


def extremes(x: Tensor | int, kinds: tuple[Reduction, ...] = ("min", "max")) -> list[int]:
    if not isinstance(x, Tensor):
        return [int(x)] * len(kinds)
    backend, axes = x.backend, tuple(range(x.ndim))
    return [int(backend.peek(backend.reduce(kind, x, axes) if axes else x)) for kind in kinds]


def check_choice(function: str, name: str, value: Any, *choices: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{function}: {name} must be one of {', '.join(map(repr, choices))}")
