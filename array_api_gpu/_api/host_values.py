"""The methods by which an array's values reach the host. Each is a counted download."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._devices.transfer import to_numpy
from . import exchange, printing
from .base import ArrayBase


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    if type(a1) is type(a2) and a1.device is a2.device:
        return a1.__array_namespace__().array_equal(a1, a2, equal_nan)
    return np.array_equal(np.asarray(a1), np.asarray(a2), equal_nan)


class HostValues(ArrayBase):
    """The part of `Array` that gives Python scalars, text, NumPy arrays, capsules and pickles."""

    __slots__ = ()

    def tolist(self) -> Any:
        """The elements as nested lists of Python scalars."""
        return to_numpy(self._tensor).tolist()

    def tobytes(self) -> bytes:
        """The elements as packed bytes, in row-major order."""
        return to_numpy(self._tensor).tobytes()

    def _scalar(self, function: str, error: type[Exception] = TypeError) -> Any:
        if self._tensor.layout.size != 1:
            raise error(
                f"{function}: needs an array of one element, got shape {self._tensor.shape}; "
                "index it, or reduce it with any, all or sum"
            )
        return to_numpy(self._tensor).item()

    def __bool__(self, /) -> bool:
        return bool(self._scalar("bool", ValueError))

    def __int__(self, /) -> int:
        return int(self._scalar("int"))

    def __float__(self, /) -> float:
        return float(self._scalar("float"))

    def __complex__(self, /) -> complex:
        return complex(self._scalar("complex"))

    def __index__(self, /) -> int:
        x = self._tensor
        if x.ndim or x.dtype.kind not in "iu":
            raise TypeError(f"an index needs a 0-d integer array, got {x.dtype} of shape {x.shape}")
        return self._scalar("index")

    def __round__(self, ndigits: int | None = None, /) -> Any:
        # Python would compute 10 ** -ndigits, however long that takes.
        places = None if ndigits is None else max(operator.index(ndigits), -400)
        return round(self._scalar("round"), places)

    def __repr__(self) -> str:
        return printing.as_repr(self._tensor)

    def __str__(self) -> str:
        return printing.as_str(self._tensor)

    def __format__(self, spec: str, /) -> str:
        return format(self._scalar("format"), spec) if spec else str(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return exchange.export_numpy(self._tensor, dtype, copy)

    def __array_function__(
        self, function: Any, types: Iterable[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Leave NumPy's functions as they are, but for two that hide the error of `__array__`."""
        if function is np.array_equal:
            return _array_equal(*args, **kwargs)
        if function is np.array_equiv:
            return function(*map(np.asarray, (*args, *kwargs.values())))
        others = tuple(kind for kind in types if kind is not type(self))
        return np.empty(0).__array_function__(function, others, args, kwargs)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return exchange.export_dlpack(self._tensor, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return exchange.dlpack_device(self._tensor)

    def __getstate__(self) -> dict[str, Any]:
        return exchange.pickled(self._tensor)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._tensor = exchange.unpickled(state)
