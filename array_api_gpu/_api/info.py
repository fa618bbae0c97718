"""The inspection namespace."""

from __future__ import annotations

import functools
from typing import Any

from .._core.dtypes import INT64, STANDARD, DType, default_for
from .._core.layout import MAX_RANK
from .._devices.device import CPU, Device
from .._devices.domain import adapters
from .._devices.placement import DeviceLike, as_device
from .data_type_functions import is_of_kind

__all__ = ["__array_namespace_info__"]


def _dtypes_of(kind: Any) -> dict[str, DType]:
    return {x.name: x for x in STANDARD if kind is None or is_of_kind("dtypes", x, kind)}


# scikit-learn asks several times in each call.
_remembered = functools.lru_cache(maxsize=64, typed=True)(_dtypes_of)


class Info:
    """What the namespace can do. Every device has every dtype, natively or by emulation."""

    def capabilities(self) -> dict[str, Any]:
        """The optional parts of the standard that are present, and the most axes of an array."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Where an array goes when it is made without `device=`."""
        return as_device("default_device", None)

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """The dtype of each kind that is used when none is named."""
        if device is not None:
            as_device("default_dtypes", device)
        return {
            "real floating": default_for(float),
            "complex floating": default_for(complex),
            "integral": INT64,
            "indexing": INT64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes by name: all of them, or those of `kind`, as in `isdtype`."""
        if device is not None:
            as_device("dtypes", device)
        try:
            return dict(_remembered(kind))
        except TypeError:  # perhaps only because the cache cannot hash the kind
            return _dtypes_of(kind)

    def devices(self) -> tuple[Device, ...]:
        """The device of each adapter, best first, then "cpu", then the default if it is neither."""
        gpus = [as_device("devices", f"gpu:{index}") for index in range(len(adapters()))]
        return tuple(dict.fromkeys([*gpus, CPU, self.default_device()]))


def __array_namespace_info__() -> Info:
    """An object that tells the namespace's capabilities, devices and dtypes."""
    return Info()
