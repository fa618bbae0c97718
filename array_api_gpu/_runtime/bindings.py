"""The cffi handle of the wgpu-native library that the wgpu package ships.

Importing wgpu parses its C header, and each C type that is named later takes the parser 25 ms more.
So the parsed form is kept on disk, and later processes load that and never import wgpu.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
import os
import zlib
from pathlib import Path
from typing import Any

import _cffi_backend

from .._core.disk_cache import cache_folder


def _generate() -> str:
    from wgpu.backends.wgpu_native import _ffi

    source = io.StringIO()
    with contextlib.redirect_stdout(None):
        _ffi.ffi.emit_python_code(source)
    return f"{source.getvalue()}\nlib = ffi.dlopen({_ffi.lib_path!r})\n"


def _cache_file() -> Path | None:
    """A name that changes with whatever the generated code depends on."""
    folder, spec = cache_folder(), importlib.util.find_spec("wgpu")
    if folder is None or spec is None or spec.origin is None:
        return None
    choices = os.getenv("WGPU_LIB_PATH"), os.getenv("WGPU_DEBUG")
    facts = spec.origin, os.stat(spec.origin).st_mtime_ns, _cffi_backend.__version__, choices
    return folder / f"bindings-{zlib.crc32(repr(facts).encode()):08x}.py"


def _run(source: str) -> tuple[Any, Any]:
    names: dict[str, Any] = {}
    exec(source, names)
    return names["ffi"], names["lib"]


def _load() -> tuple[Any, Any]:
    path = _cache_file()
    if path is not None:
        with contextlib.suppress(Exception):  # missing or damaged, it is made again
            return _run(path.read_text("utf-8"))
    source = _generate()
    if path is not None:
        with contextlib.suppress(OSError):
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(source, "utf-8")
            draft.replace(path)
    return _run(source)


ffi, lib = _load()
