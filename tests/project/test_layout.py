"""The layers of the package, and what importing it does."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import array_api_gpu as xp

PACKAGE = Path(xp.__file__).parent
BELOW = {
    "_api": {"_transforms", "_devices", "_core"},
    "_transforms": {"_host", "_core"},
    "_devices": {"_gpu", "_host", "_runtime", "_core"},
    "_gpu": {"_schedule", "_runtime", "_core"},
    "_schedule": {"_core"},
    "_host": {"_core"},
    "_runtime": {"_core"},
    "_core": set(),
}


def imports(path):
    """The absolute names of the modules that a file imports."""
    folder = path.relative_to(PACKAGE.parent).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = folder[: len(folder) + 1 - node.level] if node.level else ()
            for alias in node.names:
                yield ".".join([*base, *filter(None, [node.module]), alias.name])


def test_imports_point_down():
    for layer, below in BELOW.items():
        for path in (PACKAGE / layer).rglob("*.py"):
            used = {
                name.split(".")[1] for name in imports(path) if name.startswith("array_api_gpu.")
            }
            assert used <= below | {layer}, path


def test_no_imports_form_a_circle():
    """Those for types and those inside functions count too."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports(path)}
        & paths.keys()
        for module, path in paths.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(paths)


def test_one_file_imports_wgpu():
    users = [p.name for p in PACKAGE.rglob("*.py") if any(n.startswith("wgpu") for n in imports(p))]
    assert users == ["bindings.py"]


def test_importing_is_silent_and_touches_no_gpu():
    code = (
        "import array_api_gpu\n"
        "from array_api_gpu._runtime.adapters import _find\n"
        "assert not _find.cache_info().currsize"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=PACKAGE.parent)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
