"""The cffi handle of the wgpu-native library that the wgpu package ships.

Importing wgpu parses its C header, and each C type that is named later takes the parser 25 ms more.
So the parsed form is kept on disk, and later processes load that and never import wgpu.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
import os
from typing import Any

import _cffi_backend

from .._core import disk_cache


def _generate() -> str:
    import wgpu
    from wgpu.backends.wgpu_native import _ffi

    source = io.StringIO()
    with contextlib.redirect_stdout(None):
        _ffi.ffi.emit_python_code(source)
    source.write(f"\nlib = ffi.dlopen({_ffi.lib_path!r})\nversion = {wgpu.__version__!r}\n")
    return source.getvalue()


def _key() -> str:
    """Whatever the generated code depends on."""
    spec = importlib.util.find_spec("wgpu")
    installed = spec and spec.origin and (spec.origin, os.stat(spec.origin).st_mtime_ns)
    choices = os.getenv("WGPU_LIB_PATH"), os.getenv("WGPU_DEBUG")
    return repr(("bindings and version", installed, _cffi_backend.__version__, choices))


def _load() -> tuple[Any, Any, str]:
    source = disk_cache.load(_key())
    if source is None:
        source = _generate().encode()
        disk_cache.store(_key(), source)
    names: dict[str, Any] = {}
    exec(source, names)
    return names["ffi"], names["lib"], names["version"]


ffi, lib, WGPU_VERSION = _load()
