"""From a kernel's structure to its pipeline, compiled once."""

from __future__ import annotations

import dataclasses
import os
import struct
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.dtypes import DType
from .._core.errors import LimitError
from .._runtime.recording import span
from .._runtime.runtime import Runtime
from .._runtime.stream import FOLD, MAX_PARAMETER_BYTES, Kernel
from .expression import Expression
from .shader.library import Library
from .shader.templates import render
from .shader.types import Types

pack_groups = struct.Struct("<3I").pack
"""The first parameters of every kernel: `zero`, `first_group` and `end_group`."""


class BoundedCache(dict[Hashable, Any]):
    """Forgets its older half when it is full."""

    def __init__(self, capacity: int = 4096) -> None:
        self._capacity = capacity

    def keep(self, key: Hashable, value: Any) -> Any:
        if len(self) >= self._capacity:
            for old in list(self)[: len(self) // 2]:
                del self[old]
        self[key] = value
        return value


class Binding(NamedTuple):
    """How a kernel sees one array."""

    name: str
    dtype: DType
    mode: Literal["read", "write", "atomic"]
    lanes: int = 1
    pages: int = 1
    aliased: bool = False
    """Whether another binding writes the same allocation. wgpu then wants both writable."""


class Field(NamedTuple):
    """One parameter: a word, a typed scalar, a tuple of words, or axes with strides."""

    name: str
    dtype: DType | None = None
    length: int | None = None
    operands: tuple[str, ...] | None = None

    def words(self) -> list[str]:
        if self.dtype is not None:
            return [f"{self.name}_{i}" for i in range(max(self.dtype.itemsize // 4, 1))]
        if self.length is None:
            return [self.name]
        if self.operands is None:
            return [f"{self.name}{i}" for i in range(self.length)]
        sizes = [f"{self.name}_size{i}" for i in range(1, self.length)]
        return sizes + [f"{self.name}_{x}{i}" for x in self.operands for i in range(self.length)]


@dataclasses.dataclass(frozen=True)
class Hardware:
    """What kernels and their plans may rely on."""

    types: Types
    max_bindings: int
    max_threads: int
    workgroup_bytes: int
    software: bool
    max_work: int
    """The most work for one launch, in bytes moved, to stay clear of the desktop's watchdog."""
    separate_components: bool
    """Whether threads may write the components of one vector. WGSL does not promise it."""
    subgroup_size: int = 0
    """Zero if there are no subgroups, or their size may vary."""
    fused_fma: bool = False
    firm_fma: bool = False
    """Whether the compiler never takes an `fma` apart."""
    quick_exp: bool = False
    quick_sqrt: bool = False


def _title(template: str, options: Mapping[str, Any]) -> str:
    """A kernel's name in a profile."""
    words = [template, *(str(options[name]) for name in ("kind", "T") if name in options)]
    for value in options.values():
        if isinstance(value, Expression):
            steps = reversed(value.steps)
            words += dict.fromkeys(step[0].op.name for step in steps if type(step[0]) is not str)
    return " ".join(words)


class Compiler:
    """Builds kernels. Their parameters are `zero`, `first_group`, `end_group`, the fields, and
    then each binding's offset."""

    def __init__(self, runtime: Runtime, hardware: Hardware) -> None:
        self._runtime = runtime
        self._hardware = hardware
        facts = {
            "SUBGROUP": hardware.subgroup_size,
            "FUSED_FMA": hardware.fused_fma,
            "FIRM_FMA": hardware.firm_fma,
            "QUICK_EXP": hardware.quick_exp,
            "QUICK_SQRT": hardware.quick_sqrt,
        }
        self._library = Library(hardware.types, facts)
        self._kernels = BoundedCache()
        self._accessors = BoundedCache()

    def kernel(
        self,
        template: str,
        threads: int,
        bindings: tuple[Binding, ...],
        fields: tuple[Field, ...],
        options: Mapping[str, Hashable],
    ) -> Kernel:
        key = (template, threads, bindings, fields, *options.items())
        kernel = self._kernels.get(key)
        if kernel is None:
            with span("compile", _title(template, options)):
                kernel = self._build(template, threads, bindings, fields, options)
            self._kernels.keep(key, kernel)
        return kernel

    def _build(
        self,
        template: str,
        threads: int,
        bindings: tuple[Binding, ...],
        fields: tuple[Field, ...],
        options: Mapping[str, Any],
    ) -> Kernel:
        stream, types = self._runtime.stream, self._hardware.types
        words = ["zero", "first_group", "end_group"]
        words += [word for field in fields for word in field.words()]
        words += [f"{binding.name}_offset" for binding in bindings]
        declarations: dict[str, str] = {}
        writable: list[bool] = []
        for binding in bindings:
            declarations |= self._access(binding, len(writable))
            writable += [binding.mode != "read" or binding.aliased] * binding.pages
        if len(writable) > self._hardware.max_bindings or 4 * len(words) > MAX_PARAMETER_BYTES:
            raise LimitError(
                f"{template}: the arrays span {len(writable)} buffers, and one kernel on this "
                f"device can reach {self._hardware.max_bindings}; work on smaller pieces"
            )

        frame = {
            "words": words,
            "immediate": stream.takes_immediates(4 * len(words)),
            "slots": len(writable),
            "scalars": [(f.name, types[f.dtype]) for f in fields if f.dtype is not None],
            "axes": [(f.name, f.length, f.operands) for f in fields if f.operands is not None],
            "fold": FOLD,
        }
        context = {**self._library.facts, "THREADS": threads}
        declarations |= render("frame", {**context, "frame": frame})
        users_code = ""
        for name, value in options.items():
            if isinstance(value, Expression):
                value = value.spell(types)
                users_code = value.source
            context[name] = types[value] if isinstance(value, np.dtype) else value
        source = users_code + self._library.link(declarations | render(template, context))
        if folder := os.environ.get("ARRAY_API_GPU_DUMP"):
            name = f"{stream.kernels_compiled:04}-{template.replace('/', '-')}.wgsl"
            Path(folder, name).write_text(source, encoding="utf-8")
        return stream.compile(_title(template, options), source, tuple(writable), 4 * len(words))

    def _access(self, binding: Binding, slot: int) -> dict[str, str]:
        if (binding, slot) not in self._accessors:
            context = {
                **binding._asdict(),
                "T": self._hardware.types[binding.dtype],
                "slot": slot,
                "writable": binding.mode != "read" or binding.aliased,
                "page_bytes": self._runtime.pool.page_bytes,
            }
            self._accessors.keep((binding, slot), render("access", context))
        return self._accessors[binding, slot]
