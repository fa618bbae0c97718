"""Write the reference of the public modules: python scripts/reference.py FOLDER (needs pdoc)."""

import sys
import warnings
from pathlib import Path

from pdoc import doc, extract, render

PACKAGE = "array_api_gpu"


def pages():
    """Each file's name and text."""
    names = extract.walk_specs([PACKAGE, r"!.*\._"])
    modules = {name: doc.Module.from_name(name) for name in names}
    render.configure(docformat="markdown", show_source=False)
    for module in modules.values():
        # pdoc would leave out what a public class inherits from our private ones.
        for cls in module.classes:
            members = cls.members.values()
            cls.own_members = [x for x in members if x.taken_from[0].startswith(PACKAGE)]
    for name, module in modules.items():
        yield f"{name.replace('.', '/')}.html", render.html_module(module, modules)
    yield "index.html", render.html_index(modules)
    yield "search.js", render.search_index(modules)


if __name__ == "__main__":
    # A function's annotations may name what its public module lacks. pdoc shows them as written.
    warnings.filterwarnings("ignore", "Error parsing type annotation")
    for name, text in pages():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
