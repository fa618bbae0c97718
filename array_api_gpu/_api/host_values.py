"""The methods by which an array's values reach the host. Every download is counted."""

from __future__ import annotations

import math
import operator
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from .._core.layout import contiguous, overlaps
from .._core.primitives import Export, Read, ReadNumber
from .._core.tensor import Tensor, announce_read
from .._devices.transfer import is_on_host, to_number, to_numpy
from . import exchange, printing
from .base import ArrayBase, namespaces

# These hand over the value itself. The other conversions are flat between their steps, or text.
_EXACT = ("float", "complex", "item")


class HostValues(ArrayBase):
    """The part of `Array` that gives Python scalars, text, NumPy arrays, capsules and pickles."""

    __slots__ = ()

    def get(
        self, stream: Any = None, order: Any = "C", out: Any = None, blocking: bool = True
    ) -> np.ndarray:
        """The elements as a new NumPy array or in `out`, as in CuPy. It waits, on any `stream`."""
        x = self._tensor
        if out is not None:
            self._check_host_twin("get", out)
            out[...] = to_numpy(x, "get")
            return out
        if not isinstance(order, str) or order.upper() not in ("C", "F", "A", "K"):
            raise ValueError(f"get: order must be 'C', 'F', 'A' or 'K', got {order!r}")
        values = to_numpy(x, "get")
        if order.upper() == "A":
            order = "F" if self.flags.f_contiguous else "C"  # type: ignore[attr-defined]
        return np.array(values, order=order, copy=is_on_host(x) or None)

    def set(self, arr: np.ndarray, stream: Any = None) -> None:
        """Overwrite the elements with a NumPy array of the same shape and dtype, as in CuPy."""
        self._check_host_twin("set", arr)
        self.copy_from(arr)  # type: ignore[attr-defined]

    def _check_host_twin(self, function: str, host: Any) -> None:
        x = self._tensor
        if not isinstance(host, np.ndarray):
            raise TypeError(f"{function}: needs a NumPy array, got {type(host).__name__}")
        if host.dtype != x.dtype:
            raise TypeError(f"{function}: needs a NumPy array of {x.dtype}, got {host.dtype}")
        if host.shape != x.shape:
            raise ValueError(f"{function}: needs an array of shape {x.shape}, got {host.shape}")

    @property
    def base(self) -> Any:
        """None if this array spans all of its memory; else a vector over that memory."""
        x = self._tensor
        if x.nbytes == x.storage.nbytes and not x.offset and not overlaps(x.layout):
            return None
        layout = contiguous((x.storage.nbytes // x.dtype.itemsize,))
        return namespaces.standard.Array(Tensor(x.backend, x.storage, x.dtype, layout))

    def tofile(self, file: Any, /, sep: str = "", format: str = "%s") -> None:
        """Write the elements in row-major order: as packed bytes, or as text if there is `sep`."""
        if not isinstance(file, (str, os.PathLike)) and not hasattr(file, "fileno"):
            raise TypeError(f"tofile: needs a path or an open file, got {type(file).__name__}")
        to_numpy(self._tensor, "tofile").tofile(file, sep, format)

    def dump(self, file: Any, /) -> None:
        """Write this array's pickle to a path or an open file."""
        if isinstance(file, (str, os.PathLike)):
            Path(file).write_bytes(self.dumps())
        else:
            pickle.dump(self, file)

    def dumps(self) -> bytes:
        """This array's pickle."""
        return pickle.dumps(self)

    def tolist(self) -> Any:
        """The elements as nested lists of Python scalars."""
        return to_numpy(self._tensor, "tolist").tolist()

    def tobytes(self) -> bytes:
        """The elements as packed bytes, in row-major order."""
        return to_numpy(self._tensor, "tobytes").tobytes()

    def _scalar(self, function: str, error: type[Exception] = TypeError) -> Any:
        if self._tensor.layout.size != 1:
            raise error(
                f"{function}: needs an array of one element, got shape {self._tensor.shape}; "
                "index it, or reduce it with any, all or sum"
            )
        return to_number(self._tensor, function, ReadNumber if function in _EXACT else Read)

    def _finite(self, function: str) -> Any:
        if self._tensor.dtype.kind == "c":
            raise TypeError(f"{function}: needs a real array, got {self._tensor.dtype}; use x.real")
        value = self._scalar(function)
        if not math.isfinite(value):
            error = ValueError if math.isnan(value) else OverflowError
            raise error(f"{function}: cannot convert {value} to an integer")
        return value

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
        if places is not None:  # with enough places, this is the value itself
            announce_read("round", self._tensor, ReadNumber)
        return round(self._scalar("round"), places)

    # Without these two, `math` would go through `float`, which a gradient refuses.

    def __floor__(self, /) -> int:
        return math.floor(self._finite("floor"))

    def __ceil__(self, /) -> int:
        return math.ceil(self._finite("ceil"))

    def __repr__(self) -> str:
        return printing.as_repr(self._tensor)

    def __str__(self) -> str:
        return printing.as_str(self._tensor)

    def __format__(self, spec: str, /) -> str:
        is_number = spec and printing.has_values(self._tensor)
        return format(self._scalar("format"), spec) if is_number else str(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        announce_read("asarray", self._tensor, Export)  # before any advice to download it
        return exchange.export_numpy(self._tensor, dtype, copy)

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
