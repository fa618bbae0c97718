"""`cupy.random`: NumPy's functions with `dtype=`. One number is a 0-d array, as in CuPy.

>>> seed(0)
>>> rand(2, 3, dtype="float32").dtype
dtype('float32')
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._api.array_object import Array
from .._api.random import Generator, default_rng
from .._api.random.stream import Size, shape_of
from .._core.dtypes import FLOAT32, FLOAT64, DType, as_dtype
from .._core.stack import seen_by
from ..numpy import random as numpy_random
from ..numpy._operands import ArrayLike, scalars_only

_Base = numpy_random.RandomState


def _float_dtype(function: str, dtype: Any) -> DType:
    found = as_dtype(function, dtype)
    if found not in (FLOAT32, FLOAT64):
        raise TypeError(f"{function}: dtype must be float32 or float64, got {found}")
    return found


def _with_dtype(name: str) -> Callable[..., Array]:
    """NumPy's method, which always gives an array and takes a `dtype` after its `size`."""
    draw = getattr(_Base, name)
    parameters = inspect.signature(draw).parameters
    names = list(parameters)[1:]
    names = names[: names.index("size") + 1]

    def method(self: RandomState, *args: Any, **kwargs: Any) -> Array:
        given = dict(zip([*names, "dtype"], args))
        if len(given) < len(args) or given.keys() & kwargs.keys():
            raise TypeError(f"{name}: takes {', '.join(names)} and dtype, once each")
        given |= kwargs
        dtype, size = given.pop("dtype", None), given.pop("size", None)
        if size is None and scalars_only(*given.values()):
            size = ()
        x = draw(self, **given, size=size)
        if dtype is None:
            return x
        return x.astype(_float_dtype(name, dtype) if x.dtype.kind == "f" else dtype, copy=False)

    method.__name__, method.__qualname__, method.__doc__ = name, f"RandomState.{name}", draw.__doc__
    return method


class RandomState(_Base):
    """A state with CuPy's methods. It serves every device."""

    def _standard(self, function: str, method: str, size: Size, dtype: Any) -> Array:
        """Drawn in its own dtype, since rounding a uniform float64 could give 1."""
        options = {} if dtype is None else {"dtype": _float_dtype(function, dtype)}
        shape = () if size is None else shape_of(function, size)
        return getattr(self._generator(), method)(shape, **options)

    def rand(self, *size: int, dtype: Any = None) -> Array:
        """Uniform floats in [0, 1), with the arguments as their shape."""
        return self._standard("rand", "random", size, dtype)

    def randn(self, *size: int, dtype: Any = None) -> Array:
        """Standard normal floats, with the arguments as their shape."""
        return self._standard("randn", "standard_normal", size, dtype)

    def random_sample(self, size: Size = None, dtype: Any = None) -> Array:
        """Uniform floats in [0, 1)."""
        return self._standard("random_sample", "random", size, dtype)

    def standard_normal(self, size: Size = None, dtype: Any = None) -> Array:
        """Standard normal floats."""
        return self._standard("standard_normal", "standard_normal", size, dtype)

    def randint(
        self, low: ArrayLike, high: ArrayLike = None, size: Size = None, dtype: Any = int
    ) -> Array:
        """Uniform integers in [low, high), or in [0, low)."""
        return self._integers("randint", low, high, size, dtype, False)

    def random_integers(self, low: ArrayLike, high: ArrayLike = None, size: Size = None) -> Array:
        """Uniform integers in [low, high], or in [1, low]."""
        low, high = (1, low) if high is None else (low, high)
        return self._integers("random_integers", low, high, size, int, True)

    def multivariate_normal(self, *args: Any, dtype: Any = None, **kwargs: Any) -> Array:
        """Normal vectors with a mean and a covariance matrix."""
        x = _Base.multivariate_normal(self, *args, **kwargs)
        return x if dtype is None else x.astype(_float_dtype("multivariate_normal", dtype))

    random = random_sample


_DISTRIBUTIONS = (
    "beta", "binomial", "chisquare", "dirichlet", "exponential", "f", "gamma", "geometric",
    "gumbel", "hypergeometric", "laplace", "logistic", "lognormal", "logseries",
    "negative_binomial", "noncentral_chisquare", "noncentral_f", "normal", "pareto", "poisson",
    "power", "rayleigh", "standard_cauchy", "standard_exponential", "standard_gamma", "standard_t",
    "triangular", "uniform", "vonmises", "wald", "weibull", "zipf",
)  # fmt: skip
_SHARED = (
    *_DISTRIBUTIONS, "choice", "multinomial", "multivariate_normal", "permutation", "rand",
    "randint", "randn", "random", "random_integers", "random_sample", "seed", "shuffle",
    "standard_normal",
)  # fmt: skip

for _name in _DISTRIBUTIONS:
    setattr(RandomState, _name, _with_dtype(_name))

with seen_by(None):  # this module may first be imported in the middle of a trace
    _state = RandomState()


def get_random_state() -> RandomState:
    """The state from which this module's functions draw."""
    return _state


def set_random_state(rs: RandomState) -> None:
    """Have this module's functions draw from `rs`."""
    global _state
    if not isinstance(rs, RandomState):
        raise TypeError(f"set_random_state: needs a RandomState, got {type(rs).__name__}")
    _state = rs


def reset_states() -> None:
    """Have this module's functions draw from a new state, seeded by fresh entropy."""
    set_random_state(RandomState())


def _from_shared_state(name: str) -> Callable[..., Any]:
    @functools.wraps(getattr(_state, name), assigned=("__doc__",), updated=())
    def function(*args: Any, **kwargs: Any) -> Any:
        return getattr(_state, name)(*args, **kwargs)

    function.__name__ = function.__qualname__ = name
    return function


globals().update({name: _from_shared_state(name) for name in _SHARED})
ranf = sample = globals()["random_sample"]

__all__ = ["Generator", "RandomState", "default_rng", "ranf", "sample"]
__all__ += ["get_random_state", "reset_states", "set_random_state", *_SHARED]
