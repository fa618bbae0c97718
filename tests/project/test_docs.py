"""The examples in the README and docs/ run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
import sklearn

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The one example of this page is a fragment of the library's own code.
RUNNABLE = [x for x in PAGES if EXAMPLE.search(x.read_text("utf-8")) and x.name != "kernels.md"]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    with sklearn.config_context():
        for example in EXAMPLE.findall(page.read_text("utf-8")):
            exec(compile(example, str(page), "exec"), names)
    assert "xp" in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target
        assert path.exists(), target
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower()
