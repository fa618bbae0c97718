"""When deferred work runs."""

from __future__ import annotations

from .._core.tensor import Backend, Tensor
from .._devices.domain import live_domains
from .._devices.placement import DeviceLike, as_device
from .arguments import tensor_of
from .array_object import Array

__all__ = ["evaluate", "synchronize"]


def evaluate(*arrays: Array) -> None:
    """Queue the work behind these arrays now, without waiting for it.

    Arrays of one shape that share work are computed by one kernel.

    >>> import array_api_gpu as xp
    >>> y = xp.ones(3) + 1  # nothing has run yet
    >>> xp.evaluate(y)
    >>> xp.synchronize()
    """
    if len(arrays) == 1 and type(arrays[0]) is Array:
        tensor = arrays[0]._tensor
        tensor.backend.evaluate((tensor,))
        return
    by_backend: dict[Backend, list[Tensor]] = {}
    for tensor in [tensor_of("evaluate", x) for x in arrays]:
        by_backend.setdefault(tensor.backend, []).append(tensor)
    for backend, tensors in by_backend.items():
        backend.evaluate(tensors)


def synchronize(device: DeviceLike | None = None) -> None:
    """Run what has been called on `device`, or on every device, and wait for it."""
    if device is not None:
        as_device("synchronize", device).synchronize()
        return
    for domain in list(live_domains):
        domain.gpu.synchronize()
