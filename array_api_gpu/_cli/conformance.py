"""`conformance`: the official test suite of the standard, from the user's checkout of it."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from .._devices.device import CPU, Device

_PACKAGE = Path(__file__).resolve().parents[1]
_XFAILS = "array-api-tests-xfails.txt"
_MOST_WORKERS = 8  # each opens a device of its own
_NEEDED = {
    "hypothesis": "hypothesis",
    "ndindex": "ndindex",
    "pytest": "pytest",
    "pytest_jsonreport": "pytest-json-report",
    "xdist": "pytest-xdist",
}
_HOW_TO_CHECK_OUT = """\
  git clone https://github.com/data-apis/array-api-tests
  git -C array-api-tests checkout 55fcc60179ef
  git -C array-api-tests submodule update --init"""


def main(
    checkout: str,
    device: Device,
    max_examples: int,
    workers: int | None,
    pytest_arguments: list[str],
) -> int:
    suite = Path(checkout).expanduser().resolve()
    for part in ("array_api_tests", "array-api/src/array_api_stubs"):
        if not (suite / part).is_dir():
            raise ValueError(f"{suite} has no {part}. Get the suite with:\n{_HOW_TO_CHECK_OUT}")
    missing = [name for module, name in _NEEDED.items() if not importlib.util.find_spec(module)]
    if missing:
        raise ValueError(f"the suite needs more packages: pip install {' '.join(missing)}")

    # The file is inside the package in a wheel, and beside it in a checkout.
    xfails = _PACKAGE / _XFAILS if (_PACKAGE / _XFAILS).exists() else _PACKAGE.parent / _XFAILS
    options = [
        f"--numprocesses={workers or min(os.cpu_count() or 1, _MOST_WORKERS)}",
        f"--max-examples={max_examples}",
        "--disable-deadline",
        "--override-ini=testpaths=array_api_tests",
        *([] if device is CPU else [f"--xfails-file={xfails}"]),
    ]
    environment = {
        **os.environ,
        "ARRAY_API_TESTS_MODULE": "array_api_gpu",
        "ARRAY_API_GPU_DEVICE": str(device),
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(_PACKAGE.parent), os.getenv("PYTHONPATH")])
        ),
    }
    command = [sys.executable, "-m", "pytest", "-q", *options, *pytest_arguments]
    return subprocess.call(command, cwd=suite, env=environment)
