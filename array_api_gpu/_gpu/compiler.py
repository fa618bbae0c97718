"""From a kernel's structure to its pipeline, compiled once."""

from __future__ import annotations

import functools
import os
import re
import threading
import time
import zlib
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import DType
from .._core.errors import DeviceLostError, DeviceUnavailableError, KernelError, OutOfMemoryError
from .._runtime import recording
from .._runtime.native import FOLD, CompiledKernel
from .._runtime.stream import Stream
from .._runtime.workers import in_parallel
from .bindings import Binding, BoundArray
from .code_size import CodeSizes
from .expression import Formula
from .hardware import Hardware
from .notice import NOTICE
from .shader.library import Library
from .shader.templates import prefixed, render

_MAX_KERNELS = 4096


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


class Part(NamedTuple):
    """A template, and what it is given."""

    template: str
    options: tuple[tuple[str, Hashable], ...]
    arrays: tuple[BoundArray, ...]
    fields: tuple[Field, ...]
    arguments: tuple[Field, ...]
    """The parameters that come with each run. They follow the fields of all the parts."""
    parts: tuple[Part, ...]

    def walk(self, prefix: str = "") -> Iterator[tuple[str, Part]]:
        """This part and those within it, each with the prefix of its names."""
        yield prefix, self
        for number, part in enumerate(self.parts):
            yield from part.walk(f"{prefix}part{number}_")

    def dtypes(self) -> list[DType]:
        found = [x.dtype for x in self.arrays]
        found += [x for _, x in self.options if isinstance(x, np.dtype)]
        return found + [dtype for part in self.parts for dtype in part.dtypes()]


class KernelKey(NamedTuple):
    """A kernel's structure. Its first parameters are `zero`, `first_group` and `end_group`."""

    threads: int
    root: Part
    bindings: tuple[Binding, ...]

    @property
    def title(self) -> str:
        """Its name in a profile."""
        words, operations = [self.root.template], []
        for _, part in self.root.walk():
            options = dict(part.options)
            words += [str(options[name]) for name in ("kind", "T") if name in options]
            for value in options.values():
                if isinstance(value, Formula):
                    operations += [operation.signature.name for operation in value.operations]
        return " ".join(dict.fromkeys(words + operations))


RECEIPT = KernelKey(1, Part("receipt", (), (), (), (), ()), (Binding(1, False, True),))
"""The kernel with which the stream proves that a pass has run."""


class Compiler:
    """Builds kernels, several at a time."""

    def __init__(self, stream: Stream, hardware: Hardware) -> None:
        self._stream = stream
        self._hardware = hardware
        facts = {
            "SUBGROUP": hardware.subgroup_size,
            "FUSED_FMA": hardware.fused_fma,
            "STABLE_FMA": hardware.stable_fma,
            "QUICK_EXP": hardware.quick_exp,
            "QUICK_HALF": hardware.quick_half,
            "QUICK_SQRT": hardware.quick_sqrt,
            "WIDE_DIVISION": hardware.wide_division,
            "FAST_MATH": hardware.fast_math,
        }
        self._library = Library(hardware.types, facts)
        self.code_sizes = CodeSizes(self._library, hardware.software)
        self._kernels: dict[KernelKey, CompiledKernel] = {}
        self._writing = threading.Lock()
        self._access = functools.lru_cache(maxsize=4096)(self._render_access)

    def kernels(self, keys: Sequence[KernelKey]) -> list[CompiledKernel]:
        if len(self._kernels) > _MAX_KERNELS:
            self._kernels = dict(list(self._kernels.items())[_MAX_KERNELS // 2 :])
        if missing := [key for key in dict.fromkeys(keys) if key not in self._kernels]:
            jobs = []
            for key in missing:
                event = recording.note("compile", key.title, 0) if recording.active else None
                jobs.append(functools.partial(self._build_or_refuse, key, event))
                self._stream.kernels_compiled += 1
            in_parallel(jobs, NOTICE.wait)
        return [self._kernels[key] for key in keys]

    def _build_or_refuse(self, key: KernelKey, event: recording.Event | None) -> None:
        """A window survives a `KernelError`, so a fault in writing the source becomes one too."""
        try:
            self._build(key, event)
        except (KernelError, DeviceLostError, DeviceUnavailableError, OutOfMemoryError):
            raise
        except Exception as error:
            raise KernelError(f"the kernel {key.title!r} could not be built: {error!r}") from error

    def _build(self, key: KernelKey, event: recording.Event | None) -> None:
        # Threads that wrote at once would share the GIL, load the same templates, and all finish
        # late. In turn, the driver compiles one kernel while the next is written.
        with self._writing:
            start = time.perf_counter()
            source, parameter_bytes = self._write(key)
        writable = tuple([binding.writable for binding in key.bindings])
        self._kernels[key] = self._stream.compile(key.title, source, writable, parameter_bytes)
        if event:
            event.seconds = time.perf_counter() - start

    def _write(self, key: KernelKey) -> tuple[str, int]:
        """A kernel's WGSL, and the bytes of its parameters."""
        threads, root, bindings = key
        assert threads <= self._hardware.max_threads
        parts = list(root.walk())
        words = ["zero", "first_group", "end_group"]
        words += [prefix + word for prefix, part in parts for word in _words(part.fields)]
        words += [prefix + word for prefix, part in parts for word in _words(part.arguments)]
        users_code: dict[str, None] = {}
        context = {**self._library.facts, "THREADS": threads}
        declarations = self._declarations(root, context, bindings, users_code)
        immediate = self._stream.takes_immediates(4 * len(words))
        hides_zero = self._hardware.inlines_uniforms and not immediate
        frame = {
            "words": words,
            "immediate": immediate,
            "hides_zero": hides_zero,
            "bindings": bindings,
            "fold": FOLD,
        }
        declarations = render("frame", {**context, "frame": frame}) | declarations
        source = "".join(users_code) + self._library.link(declarations)
        if hides_zero:
            source = re.sub(r"\bp\.zero\b", "hidden_zero", source)
        if folder := os.environ.get("ARRAY_API_GPU_DUMP"):
            name = f"{root.template.replace('/', '-')}-{zlib.crc32(source.encode()):08x}.wgsl"
            Path(folder, name).write_text(source, encoding="utf-8")
        return source, 4 * len(words)

    def _declarations(
        self,
        part: Part,
        facts: dict[str, Any],
        bindings: Sequence[Binding],
        users_code: dict[str, None],
    ) -> dict[str, str]:
        types, found = self._hardware.types, dict[str, str]()
        for array in part.arrays:
            found |= self._access(array, bindings[array.pages[0]])
        fields = part.fields + part.arguments
        scalars = [(f.name, types[f.dtype]) for f in fields if f.dtype is not None]
        walks = [(f.name, f.length, f.operands) for f in fields if f.operands is not None]
        found |= render("parameters", {"scalars": scalars, "axes": walks})
        context = {**facts, "parts": len(part.parts)}
        for name, value in part.options:
            if isinstance(value, Formula):
                context[name] = spelling = value.spell(types)
                users_code |= dict.fromkeys(spelling.sources)
            else:
                context[name] = types[value] if isinstance(value, np.dtype) else value
        found |= render(part.template, context)
        for number, inner in enumerate(part.parts):
            declarations = self._declarations(inner, facts, bindings, users_code)
            found |= prefixed(f"part{number}_", declarations)
        return found

    def _render_access(self, array: BoundArray, binding: Binding) -> dict[str, str]:
        context = {
            **array._asdict(),
            **binding._asdict(),
            "T": self._hardware.types[array.dtype],
            "page_bytes": self._hardware.page_bytes,
        }
        return render("access", context)


def _words(fields: Sequence[Field]) -> list[str]:
    return [word for field in fields for word in field.words()]
