"""The examples in the README, docs/ and the docstrings run, and their links lead somewhere."""

import ast
import doctest
import importlib
import re
from pathlib import Path

import pytest
import sklearn

import array_api_gpu as xp

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The one example of this page is a fragment of the library's own code.
RUNNABLE = [x for x in PAGES[1:] if EXAMPLE.search(x.read_text("utf-8")) and x.name != "kernels.md"]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    with sklearn.config_context():
        for example in EXAMPLE.findall(page.read_text("utf-8")):
            exec(compile(example, str(page), "exec"), names)
    assert "xp" in names


def test_each_way_in_runs_by_itself(capsys):
    """The first of the three is a command, which `test_runner.py` runs."""
    examples = EXAMPLE.findall((ROOT / "README.md").read_text("utf-8"))
    with sklearn.config_context():
        for example in examples:
            exec(example, {})
    assert len(capsys.readouterr().out.splitlines()) == len(examples) == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target
        assert path.exists(), target
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower()


def test_the_examples_in_docstrings_run():
    parser, runner, count = doctest.DocTestParser(), doctest.DocTestRunner(), 0
    for path in Path(xp.__file__).parent.rglob("*.py"):
        if ">>> " not in (source := path.read_text("utf-8")):
            continue
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        names = vars(importlib.import_module(name))
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Constant) and ">>> " in str(node.value):
                test = parser.get_doctest(node.value, dict(names), name, str(path), node.lineno)
                with xp.default_device("cpu"):
                    runner.run(test)
                count += 1
    assert not runner.failures and count >= 80
