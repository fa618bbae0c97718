"""From WGSL to Metal's language with naga, and from that to a shared library with clang."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import importlib.resources
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from array_api_gpu._core.errors import KernelError

HERE = Path(__file__).parent
BUILD = Path(os.environ["METAL_BUILD"])
MATH = os.environ["METAL_MATH"]
"""Either "fast", which is what wgpu gets from Metal, or "strict"."""

_MATH_FLAGS = {
    # Folding needs the optimiser. Its passes over loops and vectors only take time.
    "fast": ["-ffast-math", "-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize"],
    "strict": ["-ffp-contract=off", "-O1"],
}
_FLAGS = [
    *("-x", "c++", "-std=c++17", "-w", "-fPIC", f"-I{HERE / 'include'}"),
    *("-fno-exceptions", "-fno-strict-aliasing", "-fno-math-errno", "-mavx2", "-mfma", "-mf16c"),
    *("-Xclang", "-cl-single-precision-constant"),  # Metal has no double
    *_MATH_FLAGS[MATH],
]

_ENTRY_POINT = re.compile(r"^kernel void main_\(\n(.*?)\n\) \{", re.M | re.S)
_FUNCTION = re.compile(r"^(?=[\w:]+ \w+\()", re.M)
_EMULATED_OPERATION = re.compile(
    r"^static (Words ((?:add|sub|mul|fma|div|root)_f64)_\(.*?\)) \{.*?^\}", re.M | re.S
)
_RUNTIME_ARRAY = re.compile(r"^(typedef .*)\[1\];", re.M)
_CONSTRUCTOR = re.compile(r"(?:static_cast<|(?<!<))metal::(bool|u?int|u?long|float)([234])>?\(")
_CALLER = """
extern "C" void run_thread(
    void **buffers, const uint *sizes, const Parameters *parameters, uint x, uint y, uint index
) {{
    {variables}
    main_({arguments});
}}
"""


def _run(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise KernelError(f"{Path(command[0]).name} failed:\n{done.stderr[:3000]}")
    return done.stdout


@functools.cache
def checksum() -> str:
    """It changes with anything but the kernel that decides the compiled code."""
    names = "toolchain.py", "include/metal_stdlib", "translate/src/main.rs", "translate/Cargo.lock"
    parts = [(HERE / name).read_text() for name in names] + [MATH, _run("clang", "--version")]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def check_naga_release() -> None:
    """Raise unless the translator has the naga that is built into wgpu's library."""
    pinned = re.search(r'naga = .*"=([\d.]+)"', (HERE / "translate/Cargo.toml").read_text())
    assert pinned
    # The library holds the paths of its sources, for the messages of its panics.
    resources = Path(str(importlib.resources.files("wgpu"))) / "resources"
    if not any(f"naga-{pinned[1]}/".encode() in x.read_bytes() for x in resources.glob("*.so")):
        raise RuntimeError(f"wgpu no longer ships naga {pinned[1]}; update translate/Cargo.toml")


def _caller(metal: str) -> str:
    """A function that `workgroups.c` can call, and that gives the kernel what Metal would."""
    entry_point = _ENTRY_POINT.search(metal)
    assert entry_point
    variables, arguments = [], []
    for parameter in entry_point[1].splitlines():
        if "[[threadgroup_position_in_grid]]" in parameter:
            arguments.append("metal::uint3{x, y, 0}")
        elif "[[thread_index_in_threadgroup]]" in parameter:
            arguments.append("index")
        elif "constant Parameters&" in parameter:
            arguments.append("*parameters")
        elif "_mslBufferSizes" in parameter:
            bindings = metal.rpartition("// Sized bindings:")[2].split()
            arguments.append("{" + ", ".join(f"sizes[{n}]" for n in bindings) + "}")
        elif buffer := re.search(r"device (\w+).*\[\[buffer\((\d+)\)", parameter):
            arguments.append(f"*({buffer[1]} *)buffers[{buffer[2]}]")
        elif shared := re.search(r"threadgroup (\S+)& (\w+)", parameter):
            variables.append(f"static {shared[1]} shared_{shared[2]};")
            arguments.append(f"shared_{shared[2]}")
        else:
            raise NotImplementedError(f"nothing stands in for the parameter {parameter}")
    return _CALLER.format(variables=" ".join(variables), arguments=", ".join(arguments))


def _constructor(found: re.Match[str]) -> str:
    scalar, length = found.groups()
    return f"metal::make_vector<{'metal::flag' if scalar == 'bool' else scalar}, {length}>("


def _as_cpp(metal: str) -> str:
    source = _FUNCTION.sub("static ", metal)
    source = _RUNTIME_ARRAY.sub(r"\1[];", source)
    return _CONSTRUCTOR.sub(_constructor, source)


def _library_for(text: str) -> Path:
    return BUILD / "kernels" / checksum() / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.so"


def _build(library: Path, source: str, needed: Sequence[Path] = ()) -> None:
    library.parent.mkdir(parents=True, exist_ok=True)
    # Other processes may be building the same library, so it appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        _run("clang", *_FLAGS, "-c", "-", "-o", f"{scratch}/code.o", stdin=source)
        _run("ld", "-shared", f"{scratch}/code.o", *needed, "-o", f"{scratch}/code.so")
        os.replace(f"{scratch}/code.so", library)


def _share_emulation(wgsl: str, source: str) -> tuple[str, list[Path]]:
    """The source without float64's basic operations, and the libraries that now hold those.

    Compiling them again for each kernel would take most of the time. They work on integers, so fast
    math has nothing to gain from inlining them.
    """
    libraries = []

    def declaration(operation: re.Match[str]) -> str:
        definition, signature, name = operation[0], operation[1], operation[2]
        # naga's names vary from kernel to kernel, but the WGSL does not, and it calls nothing.
        library = _library_for(name + wgsl.partition(f"fn {name}(")[2].partition("\n}")[0])
        if not library.exists():
            _build(library, source.replace(definition, definition.removeprefix("static ")))
        libraries.append(library)
        return f"{signature};"

    return _EMULATED_OPERATION.sub(declaration, source), libraries


def _translated(wgsl: str) -> str:
    return _run(BUILD / "cargo/release/translate", stdin=wgsl)


def validate(wgsl: str) -> None:
    """Raise if some WGSL does not compile."""
    _run("clang", *_FLAGS, "-fsyntax-only", "-", stdin=_as_cpp(_translated(wgsl)))


def compile_kernel(wgsl: str) -> ctypes.CDLL:
    """A library whose `run_thread` is the kernel. It is kept on disk for later runs."""
    library = _library_for(wgsl)
    if not library.exists():
        metal = _translated(wgsl)
        source, needed = _share_emulation(wgsl, _as_cpp(metal))
        _build(library, source + _caller(metal), needed)
    return ctypes.CDLL(str(library))
