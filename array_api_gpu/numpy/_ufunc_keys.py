"""The key of `ufunc.at`, read by the rules of assignment."""

from __future__ import annotations

from typing import Any

from .._api.selection import to_front
from .._api.subscript import _as_integers, _normalised, _select, stretched
from .._core.tensor import Tensor, device_mismatch


def scatter_operands(function: str, tensor: Tensor, key: Any, values: Tensor) -> list[Tensor]:
    """The target, values and indices with which a `Scatter` would do `tensor[key] = values`."""
    if values.backend is not tensor.backend:
        raise device_mismatch(function, tensor, values)
    items = _normalised(tensor, key if type(key) is tuple else (key,))
    if Tensor not in map(type, items):
        view = tensor[items]
        return [view[None], stretched(function, values, view.shape)[None], tensor.backend.arange(1)]
    selection = _select(tensor, items)
    view, indices = _as_integers(selection)
    shape, others, place = indices[0].shape, selection.others, selection.place
    values = stretched(function, values, (*others[:place], *shape, *others[place:]))
    return [view, to_front(values, range(place, place + len(shape))), *indices]
