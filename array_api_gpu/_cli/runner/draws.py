"""`numpy.random` under the runner.

A script that sets a seed expects NumPy's very numbers, so those are drawn on the host and uploaded.
Without a seed, any numbers will do, and the device draws them.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu.numpy.random as ours

from ..._api.lending import call_on_host
from .functions import in_real_library, to_device

_STATE = {"seed", "get_state", "set_state", "spawn", "bytes"}


def _drawn(name: str, on_device: Any, real: Any, args: Any, kwargs: Any) -> Any:
    """Draw on the device if there is a function for that, and it takes the call."""
    if on_device and name not in _STATE:
        with contextlib.suppress(TypeError, ValueError, NotImplementedError):
            return on_device(*args, **kwargs)
    if name in _STATE:
        return call_on_host(real, args, kwargs)
    result = in_real_library(f"numpy.random.{name}", real, args, kwargs)
    return result if result is kwargs.get("out") else to_device(result)


class Draws:
    """The names of `numpy.random` that differ from NumPy's."""

    def __init__(self, is_users: Callable[[dict[str, Any]], bool], always_on_device: bool) -> None:
        self._is_users, self._always_on_device = is_users, always_on_device
        self._is_seeded = False
        generator = self._subclass(np.random.Generator)
        state = self._subclass(np.random.RandomState)

        def default_rng(seed: Any = None) -> Any:
            if isinstance(seed, np.random.Generator):
                return seed
            made = generator(call_on_host(np.random.default_rng, (seed,), {}).bit_generator)
            if seed is None or always_on_device:
                made._on_device = ours.default_rng(made.bit_generator.seed_seq)
            return made

        def start(self: Any, seed: Any = None) -> None:
            call_on_host(np.random.RandomState.__init__, (self, seed), {})
            if seed is None or always_on_device:
                self._on_device = ours.RandomState(seed)

        def reseed(self: Any, seed: Any = None) -> None:
            start(self, seed)
            if seed is not None and not always_on_device:
                self._on_device = None

        state.__init__, state.seed = start, reseed
        self.names: dict[str, Any] = {"default_rng": default_rng, "RandomState": state}
        for name in np.random.mtrand.__all__:
            if hasattr(np.random.RandomState, name) or name in ("ranf", "sample"):
                self.names[name] = self._function(name)

    def _function(self, name: str) -> Callable[..., Any]:
        real, on_device = getattr(np.random, name), getattr(ours, name, None)

        @functools.wraps(real)
        def draw(*args: Any, **kwargs: Any) -> Any:
            if name in ("seed", "set_state", "get_state"):
                given = next(iter((*args, *kwargs.values())), None)
                self._is_seeded = name != "seed" or given is not None
                if name == "seed" and self._always_on_device:
                    ours.seed(given)
            is_free = self._always_on_device or not self._is_seeded
            return _drawn(name, is_free and on_device, real, args, kwargs)

        return draw

    def _subclass(self, base: type) -> Any:
        """Other libraries can take it for the real thing, and get NumPy's arrays from it."""

        def method(name: str) -> Callable[..., Any]:
            real = getattr(base, name)

            @functools.wraps(real)
            def draw(own: Any, /, *args: Any, **kwargs: Any) -> Any:
                if not self._is_users(sys._getframe(1).f_globals):
                    return real(own, *args, **kwargs)
                on_device = getattr(own._on_device, name, None)
                return _drawn(name, on_device, functools.partial(real, own), args, kwargs)

            return draw

        names = [x for x in vars(base) if x[0] != "_" and x not in _STATE]
        methods = {name: method(name) for name in names if callable(getattr(base, name))}
        return type(base.__name__, (base,), {**methods, "_on_device": None})
