"""The names that the namespace lacks, and those under which pickles find things."""

from __future__ import annotations

import sys
import types
from typing import Any

import numpy as np

from .base import namespace
from .protocols import numpy_namespace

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
# Pickles from the first release name these private modules, whose contents are all public.
_FORMER_MODULES = (
    "array", "creation", "cumulative", "data_types", "elementwise", "indexing", "inspection",
    "linear_algebra", "manipulation", "searching", "sets", "sorting", "statistics", "utility",
)  # fmt: skip
# These are still here, and have lost some of their functions.
_SHRUNK_MODULES = ("conversion", "joining")


def missing(name: str) -> Any:
    """The namespace's `__getattr__`: a name borrowed from NumPy, or an error with the remedies."""
    if name in _BORROWED:
        return numpy_namespace("._dispatch").borrowed(name)
    message = f"module 'array_api_gpu' has no attribute {name!r}"
    if name in vars(np) and not name.startswith("_"):
        standard = _STANDARD_NAMES.get(name)
        message += (
            f". That is NumPy's name: use the Array API standard's {standard or 'functions'}, or "
            "`import array_api_gpu.numpy as np` for NumPy's names"
        )
    raise AttributeError(message)


def publish() -> None:
    """Have new pickles name public modules, and let those that name former ones load."""
    xp = namespace()
    for module in (xp, *(getattr(xp, name) for name in _EXTENSIONS)):
        for name, value in vars(module).items():
            private = getattr(value, "__module__", "").startswith(f"{xp.__name__}._")
            if private and getattr(value, "__name__", None) == name:
                value.__module__ = module.__name__

    def find(name: str) -> object:
        if name.startswith("__") and name != "__array_namespace_info__":
            raise AttributeError(name)
        return type(xp.__array_namespace_info__()) if name == "Info" else getattr(xp, name)

    for name in _FORMER_MODULES + _SHRUNK_MODULES:
        path = f"{__package__}.{name}"
        vars(sys.modules.setdefault(path, types.ModuleType(path)))["__getattr__"] = find
