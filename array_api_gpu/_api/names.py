"""The names that the namespace lacks, and those under which pickles find things."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .base import namespaces
from .implicit import how_to_download

# xarray looks for these of NumPy's names in the namespace of its data.
_BORROWED = {
    "cross", "cumprod", "cumsum", "gradient", "lib", "nanargmax", "nanargmin", "nancumprod",
    "nancumsum", "nanmax", "nanmean", "nanmedian", "nanmin", "nanprod", "nanquantile", "nanstd",
    "nanvar", "pad", "quantile", "transpose",
}  # fmt: skip
_STANDARD_NAMES = {
    "absolute": "abs", "amax": "max", "amin": "min", "arccos": "acos", "arccosh": "acosh",
    "arcsin": "asin", "arcsinh": "asinh", "arctan": "atan", "arctan2": "atan2", "arctanh": "atanh",
    "array": "asarray", "bool_": "bool", "concatenate": "concat", "conjugate": "conj",
    "hstack": "concat", "identity": "eye", "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift", "mod": "remainder", "ndarray": "Array", "power": "pow",
    "ravel": "reshape", "right_shift": "bitwise_right_shift", "rint": "round",
    "true_divide": "divide", "unique": "unique_values", "vstack": "concat",
}  # fmt: skip

_EXTENSIONS = ("fft", "linalg", "nn", "random", "special")


def missing(name: str) -> Any:
    """The namespace's `__getattr__`: a name borrowed from NumPy, or an error with the remedies."""
    if name in _BORROWED:
        return getattr(namespaces.numpy.namespace, name)
    message = f"module 'array_api_gpu' has no attribute {name!r}"
    if name in vars(np) and not name.startswith("_"):
        standard = _STANDARD_NAMES.get(name)
        message += (
            f". That is NumPy's name: use the Array API standard's {standard or 'functions'}, or "
            "`import array_api_gpu.numpy as np` for NumPy's names"
        )
    raise AttributeError(message)


def missing_from(module: str, library: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module that has part of one of NumPy's or SciPy's."""

    def refuse(name: str) -> Any:
        message = f"module {module!r} has no attribute {name!r}"
        if not name.startswith("_"):
            message += (
                f". If {library} has it, call that on {how_to_download()} or inside `with "
                "array_api_gpu.allow_implicit_transfers():`, or start the script with `python -m "
                "array_api_gpu run`, which does that for you"
            )
        raise AttributeError(message)

    return refuse


def publish(xp: ModuleType) -> None:
    """Give the extensions their errors for missing names, and have pickles name public modules,
    so that the private ones are free to move."""
    for name, library in {"fft": "NumPy", "linalg": "NumPy", "special": "SciPy"}.items():
        vars(getattr(xp, name))["__getattr__"] = missing_from(f"{xp.__name__}.{name}", library)
    for module in (xp, *(getattr(xp, name) for name in _EXTENSIONS)):
        for name, value in vars(module).items():
            private = getattr(value, "__module__", "").startswith(f"{xp.__name__}._")
            if private and getattr(value, "__name__", None) == name:
                value.__module__ = module.__name__
