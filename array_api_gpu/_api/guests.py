"""Introducing our arrays to libraries that keep a table of back ends and have no entry point.

Each is told when the program imports it, or at once if it has done so. We never import one.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .array_object import Array
from .base import namespaces

_NAME = "array_api_gpu"


def _meet_einops(backends: Any) -> None:
    class Backend(backends.AbstractBackend):
        framework_name = _NAME

        def is_appropriate_type(self, tensor: object) -> bool:
            return type(tensor) is Array

        def is_float_type(self, x: Array) -> bool:
            return x.dtype.kind in "fc"

        def to_numpy(self, x: Array) -> Any:
            return x.get()

        def stack_on_zeroth_dimension(self, tensors: list[Array]) -> Array:
            return namespaces.standard.stack(tensors)

        def concat(self, tensors: list[Array], axis: int) -> Array:
            return namespaces.standard.concat(tensors, axis=axis)

        def add_axis(self, x: Array, new_position: int) -> Array:
            return namespaces.standard.expand_dims(x, axis=new_position)

        def tile(self, x: Array, repeats: tuple[int, ...]) -> Array:
            return namespaces.standard.tile(x, repeats)

        def einsum(self, pattern: str, *x: Array) -> Array:
            return namespaces.standard.einsum(pattern, *x)

    backends._loaded_backends[_NAME] = Backend()


def _meet_autoray(autoray: Any) -> None:
    def svd(a: Array, full_matrices: bool = False, **options: Any) -> Any:
        """For every back end, autoray's default is the reduced form."""
        return namespaces.numpy.namespace.linalg.svd(a, full_matrices, **options)

    # It calls functions by NumPy's names and signatures. The first alias that matches counts.
    autoray.register_module_alias(f"{_NAME}.scipy", f"{_NAME}.scipy")
    autoray.register_module_alias(_NAME, f"{_NAME}.numpy")
    autoray.register_function(_NAME, "to_numpy", Array.get)
    autoray.register_function(_NAME, "linalg.svd", svd)
    for name in ("array", "asarray", "empty", "eye", "full", "ones", "zeros"):
        converts = "array" in name
        autoray.register_function(_NAME, name, inject_dtype=not converts, inject_device=True)


_GUESTS: dict[str, Callable[[Any], None]] = {
    "einops._backends": _meet_einops,
    "autoray.autoray": _meet_autoray,
}


def _meet(module: ModuleType) -> None:
    # A release whose hooks differ must still import, for the sake of its other back ends.
    with contextlib.suppress(AttributeError, TypeError):
        if meet := _GUESTS.get(module.__name__):
            meet(module)


class _Finder:
    """It leaves the finding to the other finders, and adds a step to the loading of a guest."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _GUESTS:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                _meet(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in _GUESTS.keys() & sys.modules.keys():
        _meet(sys.modules[name])
