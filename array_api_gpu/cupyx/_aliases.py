"""A second name for a package and all that is in it."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Alias:
    """An import hook by which `name.a.b` is the module that is the attribute `package.a.b`."""

    name: str
    package: ModuleType

    def install(self) -> None:
        """Put it first, since Python's own finder would load each file again under the new name."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not f"{name}.".startswith(f"{self.name}."):
            return None
        module: object = self.package
        for part in name.removeprefix(self.name).split(".")[1:]:
            module = getattr(module, part, None)
        if not isinstance(module, ModuleType):
            return None
        loader: Any = self
        spec = ModuleSpec(name, loader, origin=module.__file__, loader_state=module)
        spec.submodule_search_locations = getattr(module, "__path__", None)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python. Given the real module, it would overwrite that one's `__spec__`."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = module.__spec__.loader_state
