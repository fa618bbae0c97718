"""The layers of the package, and what importing it does."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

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
OUR_MODULE_BY_NAME = re.compile(r"_?sys\.modules(\[|\.get\()f?'array_api_gpu")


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
            assert "array_api_gpu" not in imports(path), path


def string_imports(source):
    """The lines that import by a string, or that fetch one of our modules from `sys.modules`."""
    for node in ast.walk(ast.parse(source)):
        names = {getattr(node, field, None) for field in ("id", "attr", "name")}
        text = ast.unparse(node) if isinstance(node, (ast.Subscript, ast.Call)) else ""
        if names & {"import_module", "__import__"} or OUR_MODULE_BY_NAME.match(text):
            yield node.lineno


def test_no_import_is_made_from_a_string():
    """The other tests could not see where such an import points."""
    runner = PACKAGE / "_cli/runner/mode.py"  # which replaces Python's import for a user's script
    for path in set(PACKAGE.rglob("*.py")) - {runner}:
        assert not list(string_imports(path.read_text(encoding="utf-8"))), path


@pytest.mark.parametrize(
    "source",
    [
        "importlib.import_module(name)",
        "from importlib import import_module as load",
        "__import__('scipy')",
        "sys.modules['array_api_gpu']",
        "sys.modules.get(f'array_api_gpu.{name}')",
    ],
)
def test_an_import_from_a_string_is_found(source):
    assert list(string_imports(source)) == [1]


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
    # NumPy's namespace is built on the public one, which loads it for `Array` on first use.
    graph["array_api_gpu"].remove("array_api_gpu.numpy._dispatch")
    graph["array_api_gpu"].remove("array_api_gpu._cli.runner.command")  # and IPython loads this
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
