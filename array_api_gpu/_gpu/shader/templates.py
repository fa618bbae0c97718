"""Render the files of `kernels/` and split them into declarations."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from ..._core import disk_cache
from .types import Type

# Inside the package in a wheel, beside it in a checkout.
_PACKAGE = Path(__file__).parents[2]
ROOT = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"


class _CompiledTemplates(jinja2.BytecodeCache):
    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        bucket.bytecode_from_string(disk_cache.load(f"template {bucket.key}") or b"")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        disk_cache.store(f"template {bucket.key}", bucket.bytecode_to_string())


_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ROOT),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    optimized=False,  # folding constants takes longer than it ever saves
    bytecode_cache=_CompiledTemplates(),
)

_COMMON = (
    "frame", "parameters", "access", "types/native", "types/fenced", "expression", "map",
    "reduce/states", "reduce/reduce", "phases", "epilogue", "types/cast", "math/arithmetic",
)  # fmt: skip

DECLARATION = re.compile(
    r"^(?:@\w+(?:\([^)]*\))?\s+)*(?:fn|const|struct|alias|var(?:<[^>]*>)?) +(\w+)", re.MULTILINE
)
_NAME = re.compile(r"(?<![.\w])(p\.)?([A-Za-z_]\w*)")
_COMMENT = re.compile(r" *//.*")
_TYPE_VARIABLE = re.compile(r"\b[A-Z]\b|_[A-Z](?![A-Za-z0-9])")


def preload() -> None:
    """Load the templates that nearly every program needs. The first time, that compiles them."""
    for name in _COMMON:
        _environment.get_template(f"{name}.wgsl")


def render(name: str, context: Mapping[str, Any]) -> dict[str, str]:
    """The declarations of a template by name, with `T` as `F32` and `add_T` as `add_f32`."""
    text = _COMMENT.sub("", _environment.get_template(f"{name}.wgsl").render(context))

    def substitute(found: re.Match[str]) -> str:
        type = context.get(found[0][-1])
        if not isinstance(type, Type):
            return found[0]
        return f"_{type.name}" if found[0][0] == "_" else type.alias

    text = _TYPE_VARIABLE.sub(substitute, text)
    starts = list(DECLARATION.finditer(text))
    ends = [found.start() for found in starts[1:]] + [len(text)]
    return {found[1]: text[found.start() : end].strip() for found, end in zip(starts, ends)}


def prefixed(prefix: str, declarations: Mapping[str, str]) -> dict[str, str]:
    """The declarations of a part, with its own names and parameters set apart from all others."""

    def rename(found: re.Match[str]) -> str:
        if found[1]:
            return found[0] if found[2] == "zero" else f"p.{prefix}{found[2]}"
        return prefix + found[2] if found[2] in declarations else found[2]

    return {prefix + name: _NAME.sub(rename, text) for name, text in declarations.items()}
