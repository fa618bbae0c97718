"""Arrays leaving the library: to NumPy, through DLPack, and in pickles."""

from __future__ import annotations

import ctypes
import operator
from numbers import Integral
from typing import Any

import numpy as np

from .._core.dtypes import as_dtype
from .._core.layout import overlaps
from .._core.tensor import Tensor
from .._devices.domain import adapters
from .._devices.placement import device_named
from .._devices.transfer import from_numpy, is_on_host, to_numpy
from .implicit import how_to_download, is_allowed

DLPACK_CPU = (1, 0)
_DLPACK_CODES = {"Vulkan": 7, "Metal": 8}
_DLPACK_WEBGPU = 15
_DLPACK_IS_COPIED = 2
_PICKLE_FORMAT = 1


class _VersionedHeader(ctypes.Structure):
    """The start of DLPack's `DLManagedTensorVersioned`."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
    )


def is_readable(tensor: Tensor) -> bool:
    """Whether NumPy may read a tensor unasked: it is on the host, or downloads are allowed."""
    return is_allowed() or is_on_host(tensor)


def export_numpy(tensor: Tensor, dtype: Any, copy: bool | None) -> np.ndarray:
    if is_on_host(tensor):
        return np.asarray(_host_view("asarray", tensor), dtype, copy=copy)
    if not is_readable(tensor):
        raise TypeError(
            f"this array is on {tensor.backend.device}, and NumPy cannot read it there. Download "
            f"it with {how_to_download()}, make the call inside `with array_api_gpu."
            "allow_implicit_transfers():`, or start a NumPy script with `python -m array_api_gpu "
            "run`. To keep the work on the GPU, scikit-learn needs "
            "sklearn.set_config(array_api_dispatch=True), and both it and SciPy need "
            "SCIPY_ARRAY_API=1 in the environment before they are imported"
        )
    if copy is False:
        raise ValueError("asarray: a download is a copy, but copy=False; leave copy= out")
    download = to_numpy(tensor)
    # Unless the caller asks for a copy, it may take this for a view, and a write would be lost.
    download.flags.writeable = bool(copy)
    return np.asarray(download, dtype)


def _host_view(function: str, tensor: Tensor) -> np.ndarray:
    view = to_numpy(tensor, function)
    if overlaps(tensor.layout):
        view.flags.writeable = False
    return view


def dlpack_device(tensor: Tensor) -> tuple[int, int]:
    if is_on_host(tensor):
        return DLPACK_CPU
    adapter = tensor.backend.device.domain.adapter
    return _DLPACK_CODES.get(adapter.backend, _DLPACK_WEBGPU), adapters().index(adapter)


def export_dlpack(
    tensor: Tensor, stream: Any, max_version: Any, dl_device: Any, copy: bool | None
) -> Any:
    if stream is not None:
        raise ValueError(f"__dlpack__: this device has no streams; pass None, not {stream!r}")
    for name, pair in (("max_version", max_version), ("dl_device", dl_device)):
        is_pair = isinstance(pair, (tuple, list)) and len(pair) == 2
        if pair is not None and not (is_pair and all(isinstance(n, Integral) for n in pair)):
            raise TypeError(f"__dlpack__: {name} must be a pair of integers, got {pair!r}")
    max_version = max_version and (min(max(int(max_version[0]), 0), 1), 0)
    wanted = dlpack_device(tensor) if dl_device is None else tuple(dl_device)
    if wanted != DLPACK_CPU:
        raise BufferError(
            f"__dlpack__: an array on {tensor.backend.device} can be exported to the host only; "
            'use from_dlpack(x, device="cpu"), or x.to_device("cpu") first'
        )
    if is_on_host(tensor):
        return _host_view("__dlpack__", tensor).__dlpack__(max_version=max_version, copy=copy)
    if copy is False:
        raise BufferError("__dlpack__: a download is a copy, but copy=False; leave copy= out")
    capsule = to_numpy(tensor, "__dlpack__").__dlpack__(max_version=max_version)
    if max_version is not None and max_version[0] >= 1:
        _mark_as_copied(capsule)
    return capsule


def _mark_as_copied(capsule: Any) -> None:
    """Set the flag that the standard asks for. NumPy would set it only by copying again."""
    signature = ctypes.PYFUNCTYPE(
        ctypes.POINTER(_VersionedHeader), ctypes.py_object, ctypes.c_char_p
    )
    get_pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    get_pointer(capsule, b"dltensor_versioned").contents.flags |= _DLPACK_IS_COPIED


def pickled(tensor: Tensor) -> dict[str, Any]:
    """Plain Python values only, so that a pickle outlives the library's inner names."""
    little_endian = to_numpy(tensor, "pickle").astype(tensor.dtype.newbyteorder("<"), copy=False)
    return {
        "format": _PICKLE_FORMAT,
        "dtype": tensor.dtype.name,
        "shape": tensor.shape,
        "device": str(tensor.backend.device),
        "data": little_endian.tobytes(),
    }


def unpickled(state: Any) -> Tensor:
    try:
        version = operator.index(state["format"])
        if version == _PICKLE_FORMAT:
            dtype = as_dtype("pickle", state["dtype"]).newbyteorder("<")
            data = np.frombuffer(state["data"], dtype).reshape(state["shape"])
            device = device_named(state["device"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"pickle: this array is damaged ({error!r}); save it again") from error
    if version != _PICKLE_FORMAT:
        raise ValueError(
            f"this array was pickled in format {version}, and this version of "
            f"array_api_gpu reads format {_PICKLE_FORMAT}; upgrade array_api_gpu"
        )
    return from_numpy(data, device, copy=True)
