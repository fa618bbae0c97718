"""The generator itself: its seed and its state."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._core.stack import innermost
from ..._devices.device import Device
from ..._devices.placement import DeviceLike, as_device
from ..._transforms.batching import batches_after, latest_batch
from ..._transforms.draws import at_each_call
from ..._transforms.traced import on_host
from ..._transforms.tracer import Tracer
from ..arguments import as_int, unboxed
from ..array_object import Array
from .multivariate import Multivariate
from .sampling import Sampling

_STATE = {"device": Device, "_key": int, "_draws": int}


def default_rng(seed: Any = None, *, device: DeviceLike | None = None) -> Generator:
    """A generator whose arrays are drawn on `device`.

    `seed` is a non-negative integer, a sequence of them, a NumPy `SeedSequence`, or None for fresh
    entropy. A `Generator` is returned as it is.

    >>> rng = default_rng(0)
    >>> rng.normal(size=(2, 3)).shape
    (2, 3)
    """
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    if device is not None and as_device("default_rng", device) is not seed.device:
        raise ValueError(f"default_rng: the generator is on {seed.device}; pass a seed instead")
    return seed


class Generator(Sampling, Multivariate):
    """Draws from Philox4x32-10. Make one with `default_rng`.

    A seed gives the same integers and uniforms on every device, though not NumPy's. Parameters are
    scalars or arrays that broadcast to `size`. Without a size, scalars give a 0-d array.
    The values of a parameter that is an array are checked at the call, which is a wait.
    """

    def __init__(self, seed: Any = None, *, device: DeviceLike | None = None) -> None:
        self._start(as_device("default_rng", device), repeatable=seed is not None)
        if seed is None:
            self._key = at_each_call(self.device._backend, 0, key_for, None)
        else:
            self._key = (type(seed) is Array and on_host(key_for, seed._tensor)) or key_for(seed)

    def _start(self, device: Device, *, repeatable: bool) -> None:
        self.device, self._draws = device, 0
        if repeatable and (batch := latest_batch()):
            self._batch = batch
        if tracer := innermost(Tracer):
            # One that is new at each call has only one key for all the turns of a loop.
            self._made_in = tracer if repeatable else tracer.scope.home  # type: ignore[assignment]

    @classmethod
    def _keyed(cls, key: Any, device: Device) -> Generator:
        """One for a key that is new at each call."""
        generator = object.__new__(cls)
        generator._start(device, repeatable=False)
        generator._key = key
        return generator

    def __setstate__(self, state: dict[str, Any]) -> None:
        if {name: type(value) for name, value in state.items()} != _STATE:
            raise ValueError(
                "pickle: this generator's state is damaged; make it again from its seed"
            )
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"<Generator (Philox) on {self.device}>"

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators on the same device, seeded by one draw of this one."""
        count = as_int("spawn", "n_children", n_children)
        if not 0 <= count < 2**31:
            raise ValueError(f"spawn: n_children must be from 0 to 2^31 - 1, got {count}")
        if innermost(Tracer) or batches_after(self._batch):
            raise TypeError("spawn: a traced function cannot make generators; pass them to it")
        draw = self._next()
        seeds = (np.random.SeedSequence(self._key, spawn_key=(draw, i)) for i in range(count))
        return [Generator(seed, device=self.device) for seed in seeds]


def key_for(seed: Any) -> int:
    if not isinstance(seed, np.random.SeedSequence):
        try:
            seed = np.random.SeedSequence(_as_entropy(seed))
        except (TypeError, ValueError) as error:
            raise type(error)(
                "default_rng: seed must be a non-negative integer, a sequence of them or None, "
                f"got {type(seed).__name__}"
            ) from None
    return int(seed.generate_state(1, np.uint64)[0])


def _as_entropy(seed: Any) -> Any:
    if isinstance(seed, (Array, np.ndarray)):
        return seed.tolist()
    return list(map(unboxed, seed)) if isinstance(seed, (list, tuple)) else seed
