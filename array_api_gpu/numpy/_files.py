"""Host data, files and text. Each is NumPy's own call, and one counted transfer for each array."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array
from .._api.precision import real_for
from .._core.dtypes import FLOAT64, SINGLE_OF
from .._devices.device import CPU
from .._devices.placement import as_device
from ._common import on_host
from ._creation import placed

__all__ = [
    "array2string", "array_repr", "array_str", "asnumpy", "frombuffer", "fromfile", "fromiter",
    "fromstring", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed",
]  # fmt: skip


def asnumpy(a: Any, order: Any = "C") -> np.ndarray:
    """The values as a new NumPy array. From a GPU, this is a download.

    >>> asnumpy(xp.arange(3))
    array([0, 1, 2])
    """
    return np.asarray(a.get() if type(a) is Array else on_host(a), order=order)


def downloading(function: Callable[..., Any], doc: str) -> Callable[..., Any]:
    @functools.wraps(function, assigned=("__name__", "__qualname__"), updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*on_host(args), **{name: on_host(v) for name, v in kwargs.items()})

    wrapper.__doc__ = doc
    return wrapper


@functools.wraps(np.fromiter, assigned=("__name__", "__qualname__"), updated=())
def _from_iterable(iter: Any, *args: Any, **kwargs: Any) -> np.ndarray:
    # NumPy would read an array as a scalar, which drops a gradient without a word.
    return np.fromiter(map(on_host, iter), *args, **kwargs)


def _uploading(
    function: Callable[..., Any], doc: str, *, packed: bool = False
) -> Callable[..., Any]:
    """Bytes that are `packed` have the dtype that NumPy reads them as, whatever the default."""

    @functools.wraps(function, assigned=("__name__", "__qualname__"), updated=())
    def wrapper(*args: Any, device: Any = None, like: Any = None, **kwargs: Any) -> Any:
        target = as_device(function.__name__, placed(device, like))
        data = function(*args, **kwargs)
        is_text = function is np.fromfile and kwargs.get("sep", args[3] if args[3:] else "")
        named = kwargs.get("dtype", args[1] if len(args) > 1 else None)
        keeps = (packed and not is_text) or real_for(named) is FLOAT64

        def upload(x: Any) -> Array:
            return xp.asarray(x, dtype=None if keeps else SINGLE_OF.get(x.dtype), device=target)

        # A list has the columns that `unpack` gives, each with its own dtype.
        return list(map(upload, data)) if isinstance(data, list) else upload(data)

    wrapper.__doc__ = f"{doc} It takes NumPy's arguments, and `device`."
    return wrapper


class Archive(Mapping[str, Array]):
    """An open .npz file. Looking up a name reads that array and uploads it."""

    def __init__(self, archive: Any, device: xp.Device) -> None:
        self._archive, self._device, self.files = archive, device, archive.files

    def __getitem__(self, name: str) -> Array:
        return xp.asarray(self._archive[name], device=self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self._archive)

    def __len__(self) -> int:
        return len(self._archive)

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file."""
        self._archive.close()


def load(file: Any, mmap_mode: Any = None, *args: Any, device: Any = None, **kwargs: Any) -> Any:
    """The array in a .npy file, or those in a .npz file by name.

    It takes NumPy's arguments, and `device`. Only "cpu" can map a file for writing.
    """
    target = as_device("load", device)
    writes = mmap_mode in ("r+", "readwrite", "w+", "write")
    if writes and target is not CPU:
        raise ValueError(
            f"load: with mmap_mode={mmap_mode!r}, writes to an array on {target} could not reach "
            'the file; leave it out and call save afterwards, or pass device="cpu"'
        )
    data = np.load(file, mmap_mode, *args, **kwargs)
    if isinstance(data, np.lib.npyio.NpzFile):
        return Archive(data, target)
    if not isinstance(data, np.ndarray):  # the file is a pickle
        return data
    if writes and not data.dtype.isnative:
        raise ValueError(
            f"load: the file's bytes must be swapped, so with mmap_mode={mmap_mode!r} writes could "
            "not reach it; leave it out and call save afterwards"
        )
    return xp.asarray(data, device=target)


save = downloading(np.save, "Write an array to a .npy file.")
savez = downloading(np.savez, "Write several arrays to a .npz file.")
savez_compressed = downloading(np.savez_compressed, "Write several arrays to a compressed file.")
savetxt = downloading(np.savetxt, "Write a vector or a matrix to a text file.")
array2string = downloading(np.array2string, "The elements as text, with NumPy's options.")
array_repr = downloading(np.array_repr, "The text that `repr` gives for a NumPy array.")
array_str = downloading(np.array_str, "The text that `str` gives for a NumPy array.")

loadtxt = _uploading(np.loadtxt, "The numbers in a text file.")
genfromtxt = _uploading(np.genfromtxt, "The numbers in a text file that may lack some.")
frombuffer = _uploading(np.frombuffer, "The vector packed in a buffer.", packed=True)
fromfile = _uploading(np.fromfile, "The vector in a binary or text file.", packed=True)
fromiter = _uploading(_from_iterable, "The numbers that an iterable gives.")
fromstring = _uploading(np.fromstring, "The numbers in a string.")
