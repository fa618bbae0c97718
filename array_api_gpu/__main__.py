"""The command line: `python -m array_api_gpu COMMAND`."""

from __future__ import annotations

import argparse
import functools
import sys
from typing import Any

from . import DeviceUnavailableError, __version__
from ._cli import conformance, demo, info, selftest
from ._devices.device import Device
from ._devices.placement import as_device

_DEVICE_HELP = "gpu, gpu:N or cpu (default: the best there is)"


def _device(name: str) -> Device:
    try:
        return as_device("device", name)
    except (ValueError, DeviceUnavailableError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"needs a positive integer, got {text!r}")
    return int(text)


def _run(**options: Any) -> int:
    from ._cli.runner import command  # which imports NumPy's namespace

    return command.main(**options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m array_api_gpu", description="The Python Array API standard on any GPU."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    command = commands.add_parser(
        "run", help="run a script for NumPy or CuPy on the GPU, unchanged", allow_abbrev=False
    )
    flag = functools.partial(command.add_argument, action="store_true")
    flag("-m", dest="module", help="run a module, as python -m does")
    flag("--cupy", help="take the place of CuPy in every package, and leave NumPy alone")
    flag("--float32", help="make float32 the default dtype")
    flag("--device-random", help="draw on the device even after a seed, though not NumPy's numbers")
    flag("-q", "--quiet", help="print no summary at the end")
    command.add_argument(
        "--package", action="append", default=[], help="an installed package to give our NumPy too"
    )
    command.add_argument("arguments", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGUMENT ...]")
    command.set_defaults(run=_run)

    command = commands.add_parser("info", help="list the adapters, with features and limits")
    command.set_defaults(run=info.main)

    command = commands.add_parser("demo", help="run k-means, and check it against NumPy")
    command.add_argument("--device", type=_device, help=_DEVICE_HELP)
    command.add_argument("--points", type=_count, help="default: 200000, or 20000 without a GPU")
    command.set_defaults(run=demo.main)

    command = commands.add_parser("selftest", help="check an adapter, and print a bug report")
    command.add_argument("--device", type=_device, default="gpu", help="default: %(default)s")
    command.add_argument(
        "--skip", action="append", default=[], metavar="TEXT", help="leave out cases so named"
    )
    command.set_defaults(run=selftest.main)

    command = commands.add_parser(
        "conformance",
        help="run the official array-api-tests suite",
        epilog="Further arguments go to pytest, for example: -k test_sort",
        allow_abbrev=False,
    )
    command.add_argument("checkout", help="a checkout of data-apis/array-api-tests")
    command.add_argument("--device", type=_device, default="gpu", help="default: %(default)s")
    command.add_argument("--max-examples", type=_count, default=100, help="default: %(default)s")
    command.add_argument("--workers", type=_count, help="default: one for each core, up to 8")
    command.set_defaults(run=conformance.main, pytest_arguments=[])
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = _parser()
    known, others = parser.parse_known_args(arguments)
    options = vars(known)
    if "pytest_arguments" in options:
        options["pytest_arguments"] = others
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        return options.pop("run")(**options)
    except (DeviceUnavailableError, MemoryError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
