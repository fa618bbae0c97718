"""These tests need Python 3.12 and the `cubed` extra, so they run only when they are named:

pytest tests/cubed
"""

from pathlib import Path


def pytest_ignore_collect(collection_path, config):
    here = Path(__file__).parent
    named = (Path(config.invocation_params.dir, arg).resolve() for arg in config.args)
    return None if any(path.is_relative_to(here) for path in named) else True
