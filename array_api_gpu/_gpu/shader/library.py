"""Link a kernel with the functions of `kernels/types` and `kernels/math` that it reaches."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .formulas import expand
from .inlining import MARK, flatten
from .templates import DECLARATION, ROOT, render
from .types import NAMES, Type, Types

_TYPES_LINE = re.compile(r"^// Types: (.*)$", re.MULTILINE)
_WORD = re.compile(r"(?<![.\w])[A-Za-z_]\w*")
_SUFFIX = f"({'|'.join(NAMES)})"
_TYPED = re.compile(rf"(\w+)_{_SUFFIX}")
_CAST = re.compile(rf"cast_{_SUFFIX}_{_SUFFIX}")
_NARROW = re.compile(r"\b\w+_[iuf](?:8|16)\b")
_HORNER = re.compile(rf"horner(\d+)_{_SUFFIX}")
_ALIAS = re.compile(r"^alias (\w+) = (.*);$\s*", re.MULTILINE)


def _without_aliases(module: str) -> str:
    """For Direct3D, wgpu writes one constructor twice if an array type has two spellings."""
    meanings = dict(_ALIAS.findall(module))
    if not meanings:
        return module
    names = re.compile(rf"\b(?:{'|'.join(meanings)})\b")

    def written_out(text: str) -> str:
        return names.sub(lambda found: written_out(meanings[found[0]]), text)

    return written_out(_ALIAS.sub("", module))


class _File(NamedTuple):
    name: str
    traits: list[set[str]]
    """A type that has all of one of these sets is served."""

    def serves(self, type: Type) -> bool:
        return any(wanted <= type.traits for wanted in self.traits)


@functools.cache
def _index() -> dict[str, list[_File]]:
    """The files that may declare each name. Reading them is cheap; rendering them is not."""
    index: dict[str, list[_File]] = {}
    for path in sorted([*ROOT.glob("types/**/*.wgsl"), *ROOT.glob("math/**/*.wgsl")]):
        text = path.read_text(encoding="utf-8")
        line = _TYPES_LINE.search(text)
        traits = [set(choice.split()) for choice in line[1].split(",")] if line else []
        file = _File(path.relative_to(ROOT).with_suffix("").as_posix(), traits)
        for name in set(DECLARATION.findall(text)):
            index.setdefault(name, []).append(file)
    return index


class Library:
    """The shared declarations, for one set of native types and hardware facts."""

    def __init__(self, types: Types, facts: Mapping[str, Any]) -> None:
        self.types = types
        self.facts = {**facts, "types": types.named}
        self._files: dict[tuple[str, Type | None], dict[str, str]] = {}
        self._expanded: dict[str, str] = {}
        self._find = functools.lru_cache(maxsize=16384)(self._search)

    def link(self, kernel: Mapping[str, str]) -> str:
        """One module: the declarations that `main` needs, the kernel's own before the shared."""

        def is_defined(name: str) -> bool:
            return name in kernel or self._is_shared(name)

        names, seen, module = ["main"], {"main"}, []
        for name in names:
            if name in kernel:
                text = self._finish(kernel[name], is_defined)
            elif (source := self._find(name)) is None:
                continue
            elif (text := self._expanded.get(name, "")) == "":
                text = self._finish(source, self._is_shared)
                if text.startswith(MARK):
                    text = flatten(text, self._find)
                self._expanded[name] = text
            module.append(text)
            new = [word for word in dict.fromkeys(_WORD.findall(text)) if word not in seen]
            seen.update(new)
            names += new
        return _without_aliases("\n\n".join(module))

    def _finish(self, source: str, is_defined: Callable[[str], bool]) -> str:
        """Expand formulas, and send narrow types to the functions of their 32-bit relatives."""

        def widen(found: re.Match[str]) -> str:
            wider = self._widened(found[0])
            return wider if wider and not self._find(found[0]) and self._find(wider) else found[0]

        return _NARROW.sub(widen, expand(source, self.types, is_defined))

    def _widened(self, name: str) -> str | None:
        typed = _TYPED.fullmatch(name)
        return typed and f"{typed[1]}_{self.types.named[typed[2]].computed.name}"

    def _is_shared(self, name: str) -> bool:
        return bool(self._find(name) or self._find(self._widened(name) or name))

    def _search(self, name: str) -> str | None:
        """A declaration by its full name, else the generic one that serves the fewest types."""
        named = self.types.named
        choices: list[tuple[_File, Type | None]] = []
        for file in _index().get(name, []):
            served = [type for type in named.values() if file.serves(type)]
            choices += [(file, type) for type in served] if file.traits else [(file, None)]
        if typed := _TYPED.fullmatch(name):
            generic, type = f"{typed[1]}_T", named[typed[2]]
        else:
            generic, type = "T", named.get(name.lower(), named["bool"])
        if typed or name == type.alias:
            files = [file for file in _index().get(generic, []) if file.serves(type)]
            files.sort(key=lambda file: sum(map(file.serves, named.values())))
            choices += [(file, type) for file in files]
        for file, chosen in choices:
            if source := self._render(file.name, chosen).get(name):
                return source
        if cast := _CAST.fullmatch(name):
            context = {**self._context(named[cast[2]]), "S": named[cast[1]]}
            return render("types/cast", context)[name]
        if horner := _HORNER.fullmatch(name):
            return render("types/horner", {**self._context(type), "terms": int(horner[1])})[name]
        return None

    def _context(self, type: Type | None) -> dict[str, Any]:
        if type is None:
            return self.facts
        return {**self.facts, "T": type, "R": type.real, "U": type.unsigned, "C": type.complex}

    def _render(self, name: str, type: Type | None) -> dict[str, str]:
        if (name, type) not in self._files:
            self._files[name, type] = render(name, self._context(type))
        return self._files[name, type]
