"""Elementwise operations that users write in WGSL."""

from __future__ import annotations

import functools
import re
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, cast

import numpy as np

from .._core.dtypes import DType, promote
from .._core.operation import ANY, SAME, Op, Signature
from .._core.tensor import Tensor, apply
from .._core.user_source import mistake, read_function
from .._devices.device import Device
from .._devices.placement import DeviceLike, as_device
from .arguments import operands_of
from .array_object import Array

__all__ = ["elementwise_kernel"]

# How wgpu's messages point into the source: at a declaration, then at each underlined line.
_PLACE = re.compile(r"(?:┌─ \S*:(?=\d+:)|\n *(?=\d+ │.*\n[ │]*\^))(\d+)")
_REMARK = re.compile(r"(?:error: |\^+ |= )(?!naga::)(.+)")


def elementwise_kernel(
    wgsl: str, /, *, name: str | None = None, device: DeviceLike | None = None
) -> Callable[..., Array]:
    """Turn a scalar WGSL function into an operation on GPU arrays that broadcasts and fuses.

    The function is the one called `name`, or else the last in `wgsl`. Its parameters and result are
    bool, i32, u32, i64, u64, f32 or f64. The source is compiled at once on `device`, by default the
    default GPU, and a mistake raises `ValueError` with its line. It then runs on any GPU device.

    >>> lerp = elementwise_kernel("fn lerp(a: f32, b: f32, t: f32) -> f32 { return mix(a, b, t); }")
    """
    if not isinstance(wgsl, str):
        raise TypeError(f"elementwise_kernel: the source must be a str, got {type(wgsl).__name__}")
    if not isinstance(name, str | None):
        raise TypeError(f"elementwise_kernel: name must be a str, got {type(name).__name__}")
    checker = as_device("elementwise_kernel", device)
    if device is None and not _is_gpu(checker):
        checker = as_device("elementwise_kernel", "gpu")
    kernel = _define(wgsl, name)
    kernel.check_on(checker)
    return kernel


class ElementwiseKernel:
    """A user's operation. Call it with arrays and Python scalars."""

    def __init__(self, wgsl: str, name: str | None) -> None:
        self._wgsl = wgsl
        self._function = function = read_function(wgsl, name)
        self.__name__ = function.name
        self._signature: Signature | None = None
        self._checked: weakref.WeakSet[Device] = weakref.WeakSet()

    def __repr__(self) -> str:
        inputs = ", ".join(map(str, self._function.inputs))
        return f"<elementwise_kernel {self.__name__}({inputs}) -> {self._function.output}>"

    def __call__(self, *args: Any) -> Array:
        name, inputs = self.__name__, self._function.inputs
        if len(args) != len(inputs):
            raise TypeError(f"{name}: takes {len(inputs)} arguments, got {len(args)}")
        operands = operands_of(name, *args)
        for number, (operand, dtype) in enumerate(zip(operands, inputs), 1):
            self._check_operand(number, operand, dtype)
        tensors = [operand for operand in operands if type(operand) is Tensor]
        device = tensors[0].backend.device
        signature = self.check_on(device)
        most = cast(Any, tensors[0].backend).limits.arrays - 1
        if len(tensors) > most:
            raise ValueError(
                f"{name}: a kernel on this device can read {most} arrays, got {len(tensors)}; "
                "split the function in two"
            )
        if self._function.has_loops:
            return Array(device.domain._apply_with_loops(signature, operands))
        return Array(apply(signature, *operands))

    def _check_operand(self, number: int, operand: Any, dtype: DType) -> None:
        kind: type = type(operand)
        given = operand.dtype if kind is Tensor else promote(dtype, kind)
        if given is not dtype and not np.can_cast(given, dtype, "same_kind"):
            got = given if kind is Tensor else kind.__name__
            raise TypeError(
                f"{self.__name__}: argument {number} must fit {dtype}, got {got}; "
                "convert it with astype"
            )

    def check_on(self, device: Device) -> Signature:
        """Compile the source alone, so that a mistake cannot spoil a fused kernel later."""
        if self._signature and device in self._checked:
            return self._signature
        if device.domain is None or not _is_gpu(device):
            self._refuse_host()
        if complaint := device.domain._complaint_about(self._function.program):
            raise self._explain(complaint, device)
        if self._signature is None:
            self._signature = self._operation(device.domain._repaired(self._function))
        self._checked.add(device)
        return self._signature

    def _operation(self, source: str) -> Signature:
        function = self._function
        op = Op(
            function.name,
            ANY,
            SAME,
            self._refuse_host,
            cost=function.cost,
            wgsl=function.unique_name,
            source=source,
            loops=function.has_loops,
        )
        return op.typed(function.inputs, function.output)

    def _explain(self, complaint: str, device: Device) -> Exception:
        if re.search("Capabilities|FLOAT64|SHADER_INT64", complaint):
            return TypeError(
                f"{self.__name__}: {device} emulates a 64-bit type that the source uses, and an "
                "elementwise_kernel has only native types; write it with f32, i32 and u32"
            )
        unique = self._function.unique_name
        complaint = complaint.replace(f"{unique}_", "").replace(unique, self.__name__)
        remarks = dict.fromkeys(remark.strip() for remark in _REMARK.findall(complaint))
        problem = "; ".join(remarks) or complaint
        if lines := _PLACE.findall(complaint):
            return mistake(self._wgsl, int(lines[-1]), problem)
        return ValueError(f"elementwise_kernel: {problem}")

    def _refuse_host(self, *_: Any) -> NoReturn:
        raise TypeError(
            f"{self.__name__}: an elementwise_kernel is WGSL and runs only on GPU devices; move "
            'the arrays with to_device("gpu")'
        )


# Defining a source again gives the same operation, so kernels that fuse it are not compiled again.
_define = functools.lru_cache(maxsize=256)(ElementwiseKernel)


def _is_gpu(device: Device) -> bool:
    return device.domain is not None and device is device.domain.gpu
