"""NumPy's `random`: functions that share one state, and `default_rng`.

Arrays are drawn on their parameters' device, or on the default one, and are not NumPy's draws.
A call for one number, such as `rand()` or `randint(6)`, is NumPy's own and touches no device.

>>> import array_api_gpu.numpy as np
>>> np.random.seed(0)
>>> np.random.randn(2, 3).shape
(2, 3)
"""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from .._api.array_object import Array
from .._api.composite import composite_of_numbers
from .._api.precision import real_for
from .._api.random import Generator, default_rng
from .._api.random.stream import ANY, Size, shape_of
from .._core.stack import innermost, seen_by
from .._devices.placement import as_device
from .._transforms.batching import batches_after, latest_batch
from .._transforms.draws import Stateful, at_each_call
from .._transforms.tracer import Tracer
from ._operands import ArrayLike, device_of, scalars_only

_WITH_SIZE = {"rand": "random", "randn": "standard_normal"}
_HASH = [0x8B51F9DD * 0x58F38DED**power % 2**32 for power in range(3)]


def _as_in_generator(name: str, *, vectors: bool = False) -> Callable[..., Any]:
    """A method that draws like `Generator`'s of that name, unless one number is asked for."""
    draw = getattr(Generator, name)
    signature = inspect.signature(draw)
    size_at = list(signature.parameters).index("size") - 1

    def method(self: RandomState, *args: Any, **kwargs: Any) -> Any:
        size = args[size_at] if len(args) > size_at else kwargs.get("size")
        values = [x for x in (*args, *kwargs.values()) if x is not None]
        if size is None and not vectors and scalars_only(*values):
            return self._once(name, *args, **kwargs)
        return draw(self._generator(*values), *args, **kwargs)

    method.__name__, method.__qualname__, method.__doc__ = name, f"RandomState.{name}", draw.__doc__
    method.__signature__ = signature.replace(return_annotation="Any")  # type: ignore[attr-defined]
    return composite_of_numbers(method)


def _fresh_key(state: RandomState) -> int:
    """The key for the next array. Seeded programs and stored states rely on this derivation."""
    seed = int(state._numpy.randint(2**64, dtype=np.uint64))
    low, high, *_ = SeedSequence(seed).pool.tolist()
    # This is the sequence's `generate_state(1, uint64)`, which takes ten times as long.
    low = (low ^ _HASH[0]) * _HASH[1] & 0xFFFFFFFF
    high = (high ^ _HASH[1]) * _HASH[2] & 0xFFFFFFFF
    return (high ^ high >> 16) << 32 | low ^ low >> 16


def _call_numpy(state: RandomState, name: str, keywords: tuple[str, ...], *values: Any) -> Any:
    count = len(values) - len(keywords)
    return getattr(state._numpy, name)(*values[:count], **dict(zip(keywords, values[count:])))


class RandomState(Stateful):
    """A state with NumPy's older methods. It gives each array a key of its own."""

    def __init__(self, seed: Any = None) -> None:
        if innermost(Tracer):
            raise TypeError("RandomState: a traced function cannot make one; use default_rng")
        self._numpy = np.random.RandomState(_on_host(seed))
        self._batch = 0 if seed is None else latest_batch()

    def __getstate__(self) -> dict[str, Any]:
        return {"_host": self._numpy}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._numpy = state["_host"]

    @property
    def _host(self) -> np.random.RandomState:
        if innermost(Tracer) or batches_after(self._batch):
            raise TypeError(
                "random: a traced function cannot use the state on the host in this way, since "
                "each call or member would get the same; do it outside, or draw an array"
            )
        return self._numpy

    def _generator(self, *parameters: Any) -> Generator:
        device = device_of(*parameters) or as_device("random", None)
        key = at_each_call(device._backend, 0, _fresh_key, self._original or self)
        generator = Generator._keyed(key, device)
        generator._batch = self._batch
        return generator

    def _once(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """NumPy's own method, for one number or none. Compiled code repeats it at each call."""
        if name == "seed":
            self._batch = 0 if args[0] is None else latest_batch()
        elif batches_after(self._batch):  # each member needs a number of its own
            method = getattr(self, _WITH_SIZE.get(name, name))
            bound = inspect.signature(method).bind(*args, **kwargs)
            bound.arguments["size"] = ()
            return method(*bound.args, **bound.kwargs)
        tracer = innermost(Tracer)
        if tracer is None or tracer is not tracer.scope.home:
            return getattr(self._host, name)(*args, **kwargs)
        example = getattr(np.random.RandomState(0), name)(*args, **kwargs)
        backend = tracer.backend or as_device("random", None)._backend
        operands = self._original or self, name, tuple(kwargs), *args, *kwargs.values()
        number = at_each_call(backend, example, _call_numpy, *operands)
        return number and Array(number)

    def seed(self, seed: Any = None) -> None:
        """Start again from an integer or a sequence of them, or from fresh entropy."""
        self._once("seed", _on_host(seed))

    def get_state(self, legacy: bool = True) -> Any:
        """The state, in NumPy's form, for `set_state`."""
        return self._host.get_state() if legacy else self._host.get_state(legacy=False)

    def set_state(self, state: Any) -> None:
        """Go back to a state that `get_state` gave."""
        self._host.set_state(state)

    def bytes(self, length: int) -> builtins.bytes:
        """Random bytes on the host."""
        return self._host.bytes(length)

    @composite_of_numbers
    def rand(self, *shape: int) -> Any:
        """Uniform floats in [0, 1), with the arguments as its shape."""
        if not shape:
            return self._once("rand")
        return self._generator().random(shape_of("rand", shape))

    @composite_of_numbers
    def randn(self, *shape: int) -> Any:
        """Standard normal floats, with the arguments as its shape."""
        if not shape:
            return self._once("randn")
        return self._generator().standard_normal(shape_of("randn", shape))

    @composite_of_numbers
    def random_sample(self, size: Size = None) -> Any:
        """Uniform floats in [0, 1)."""
        return self.random(None if size is None else shape_of("random_sample", size))

    @composite_of_numbers
    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Any:
        """Uniform floats from `low` towards `high`, which may be the smaller."""
        if size is None and scalars_only(low, high):
            return self._once("uniform", low, high)
        generator = self._generator(low, high)
        shape, low, high = generator._reals(
            "uniform", size, real_for(low, high), low=(low, ANY), high=(high, ANY)
        )
        sign = 1 - 2 * (high < low)
        return low + sign * generator.uniform(0.0, abs(high - low), shape)

    @composite_of_numbers
    def randint(
        self, low: ArrayLike, high: ArrayLike = None, size: Size = None, dtype: Any = int
    ) -> Any:
        """Uniform integers in [low, high), or in [0, low)."""
        if size is None and scalars_only(low, 0 if high is None else high):
            return self._once("randint", low, high, dtype=dtype)
        return self._integers("randint", low, high, size, dtype, False)

    def random_integers(self, low: ArrayLike, high: ArrayLike = None, size: Size = None) -> Any:
        """Uniform integers in [low, high], or in [1, low]."""
        low, high = (1, low) if high is None else (low, high)
        if size is None and scalars_only(low, high):
            return self._once("randint", low, int(high) + 1)
        return self._integers("random_integers", low, high, size, int, True)

    def _integers(self, function: str, low: Any, high: Any, *rest: Any) -> Array:
        try:
            return self._generator(low, high).integers(low, high, *rest)
        except (TypeError, ValueError) as error:
            raise type(error)(str(error).replace("integers", function, 1)) from None

    def choice(
        self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike = None
    ) -> Any:
        """A sample of 0 to `a` - 1, or of the items of `a`, with probabilities `p`."""
        if size is None and device_of(a, p) is None and not batches_after(self._batch):
            return self._host.choice(a, None, replace, p)
        return self._generator(a, p).choice(a, size, replace, p)

    def permutation(self, x: ArrayLike) -> Array:
        """0 to `x` - 1 in random order, or a copy of an array shuffled along its first axis."""
        return self._generator(x).permutation(x)

    def shuffle(self, x: Any) -> None:
        """Shuffle an array along its first axis, or a list, in place."""
        (self._generator(x) if type(x) is Array else self._host).shuffle(x)

    beta = _as_in_generator("beta")
    binomial = _as_in_generator("binomial")
    chisquare = _as_in_generator("chisquare")
    exponential = _as_in_generator("exponential")
    f = _as_in_generator("f")
    gamma = _as_in_generator("gamma")
    geometric = _as_in_generator("geometric")
    gumbel = _as_in_generator("gumbel")
    hypergeometric = _as_in_generator("hypergeometric")
    laplace = _as_in_generator("laplace")
    logistic = _as_in_generator("logistic")
    lognormal = _as_in_generator("lognormal")
    logseries = _as_in_generator("logseries")
    negative_binomial = _as_in_generator("negative_binomial")
    noncentral_chisquare = _as_in_generator("noncentral_chisquare")
    noncentral_f = _as_in_generator("noncentral_f")
    normal = _as_in_generator("normal")
    pareto = _as_in_generator("pareto")
    poisson = _as_in_generator("poisson")
    power = _as_in_generator("power")
    random = _as_in_generator("random")
    rayleigh = _as_in_generator("rayleigh")
    standard_cauchy = _as_in_generator("standard_cauchy")
    standard_exponential = _as_in_generator("standard_exponential")
    standard_gamma = _as_in_generator("standard_gamma")
    standard_normal = _as_in_generator("standard_normal")
    standard_t = _as_in_generator("standard_t")
    triangular = _as_in_generator("triangular")
    vonmises = _as_in_generator("vonmises")
    wald = _as_in_generator("wald")
    weibull = _as_in_generator("weibull")
    zipf = _as_in_generator("zipf")
    dirichlet = _as_in_generator("dirichlet", vectors=True)
    multinomial = _as_in_generator("multinomial", vectors=True)
    multivariate_normal = _as_in_generator("multivariate_normal", vectors=True)


def _on_host(seed: Any) -> Any:
    return seed.tolist() if type(seed) is Array else seed


with seen_by(None):  # this module may first be imported in the middle of a trace
    _shared = RandomState()

beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
ranf = sample = random_sample

__all__ = ["Generator", "RandomState", "SeedSequence", "default_rng", "ranf", "sample"]
__all__ += [name for name in vars(RandomState) if not name.startswith("_")]
