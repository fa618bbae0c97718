"""Fusion, and the kernels in CUDA C, which can be defined and never run."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from .._api.array_object import Array
from .._api.compilation import jit
from .._devices.placement import as_device

__all__ = [
    "ElementwiseKernel", "RawKernel", "RawModule", "ReductionKernel", "clear_memo", "fuse",
    "memoize",
]  # fmt: skip

_Function = Callable[..., Any]
_memos: weakref.WeakKeyDictionary[_Function, dict[Any, Any]] = weakref.WeakKeyDictionary()


def fuse(function: _Function | None = None, /, *, kernel_name: str | None = None) -> Any:
    """`jit`, as `@fuse` or `@fuse()`. A call without one of our arrays runs the plain function."""
    if function is None:
        return fuse
    if not callable(function):
        raise TypeError(f"fuse: needs a function, got {type(function).__name__}")
    compiled = jit(function)

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        has_array = Array in map(type, (*args, *kwargs.values()))
        return (compiled if has_array else function)(*args, **kwargs)

    return fused


def memoize(for_each_device: bool = False) -> Callable[[_Function], _Function]:
    """A decorator that keeps a function's results by its arguments, and by device if asked."""
    if callable(for_each_device):
        raise TypeError("memoize: needs its parentheses, as in @memoize()")

    def decorate(function: _Function) -> _Function:
        results: dict[Any, Any] = {}

        @functools.wraps(function)
        def memoized(*args: Any, **kwargs: Any) -> Any:
            device = as_device("memoize", None) if for_each_device else None
            key = device, args, frozenset(kwargs.items())
            if key not in results:
                results[key] = function(*args, **kwargs)
            return results[key]

        _memos[memoized] = results
        return memoized

    return decorate


def clear_memo() -> None:
    """Forget the results of every function under `memoize`."""
    for results in list(_memos.values()):
        results.clear()


class CudaKernel:
    """A kernel for CUDA. Packages define theirs on import, so only running one is an error."""

    def __init__(self, name: str) -> None:
        self.name = self.__name__ = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"{type(self).__name__}: {self.name!r} is written for CUDA, which cannot run here. "
            "Write it with array operations, which are fused, or in WGSL with "
            "array_api_gpu.elementwise_kernel"
        )

    def compile(self, log_stream: Any = None) -> NoReturn:
        """Raise `NotImplementedError`, as a call does."""
        self()


class ElementwiseKernel(CudaKernel):
    """CUDA C for each element. Calling it raises; use `elementwise_kernel`."""

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        *_: Any,
        **__: Any,
    ) -> None:
        super().__init__(name)
        self.in_params, self.out_params, self.operation = in_params, out_params, operation


class ReductionKernel(CudaKernel):
    """A reduction in CUDA C. Calling it raises; reduce the result of an `elementwise_kernel`."""

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: str,
        name: str = "reduce_kernel",
        *_: Any,
        **__: Any,
    ) -> None:
        super().__init__(name)
        self.in_params, self.out_params = in_params, out_params


class RawKernel(CudaKernel):
    """A whole kernel in CUDA C. Calling it raises; use `elementwise_kernel`."""

    def __init__(self, code: str, name: str, *_: Any, **__: Any) -> None:
        super().__init__(name)
        self.code = code


class RawModule(CudaKernel):
    """Several kernels in CUDA C. Each can be looked up, and raises when it is called."""

    def __init__(self, *, code: str = "", path: str | None = None, **_: Any) -> None:
        super().__init__(path or "module")
        self.code = code

    def get_function(self, name: str) -> RawKernel:
        """The kernel of this name."""
        return RawKernel(self.code, name)

    def get_global(self, name: str) -> NoReturn:
        """Raise `NotImplementedError`, since the module is never loaded."""
        self()
