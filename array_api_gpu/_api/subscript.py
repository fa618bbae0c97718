"""`x[key]` and `x[key] = value`, by NumPy's rules."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import BOOL, INT64, SCALAR_TYPES, Scalar, convert_scalar
from .._core.layout import MAX_RANK, WEAK, Shape
from .._core.masks import as_indices, compressed, unravel
from .._core.primitives import (
    Compress,
    Nonzero,
    Scatter,
    Select,
)
from .._core.selections import selections_for
from .._core.stack import active, current, innermost
from .._core.tensor import Tensor, device_mismatch, where
from .._devices.device import CPU
from .._devices.known import copy_of_element, known_integer
from .._devices.transfer import from_numpy
from .._transforms.indexed_copies import IndexedCopies
from .._transforms.traced import number_of
from .._transforms.tracer import Tracer
from .._transforms.trees import leaves
from .base import ArrayBase, namespaces
from .host_data import as_host_array
from .implicit import is_allowed, is_uploadable, not_an_array
from .selection import check_rank, checked, to_front

_NAME = "indexing"
_ALL = slice(None)


class _Selection(NamedTuple):
    """What a key with arrays in it names."""

    view: Tensor
    """The array under the rest of the key, with the axes that arrays index in front."""
    arrays: list[Tensor]
    """The integer arrays and masks."""
    axes: list[int]
    """The axes that they index, as the user counts them."""
    place: int
    """Where their axes go in the result."""

    @property
    def mask(self) -> Tensor | None:
        """The only array, if that is a mask of the full shape."""
        first = self.arrays[0]
        alone = len(self.arrays) == 1 and first.dtype is BOOL
        return first if alone and first.shape == self.view.shape[: first.ndim] else None

    @property
    def others(self) -> Shape:
        """The sizes of the axes that no array indexes."""
        return self.view.shape[len(self.axes) :]


def getitem(tensor: Tensor, key: Any, view: Tensor | None) -> Tensor:
    """`tensor[key]`, given its `plain_view`: a copy if the key has arrays or names one element."""
    items = key if type(key) is tuple else (key,)
    if view is None:
        if _is_whole_mask(key, tensor):
            selections = selections_for(tensor.backend)
            return (Compress() if selections is None else selections.select)(tensor, key._tensor)
        if selection := _leading(tensor, items):
            return _read(selection)
        items = _normalised(tensor, items)
        if Tensor in map(type, items):
            result = _read(_select(tensor, items))
            if active and (noted := _in_place_of_view(tensor, items)) and result.ndim:
                noted[0].add(result.storage, tensor.storage, noted[1])
            return result
        view = tensor[items]
    # NumPy gives a scalar here, which is what lets `x[i], x[j] = x[j], x[i]` swap.
    return view if view.layout.shape or Ellipsis in items else copy_of_element(view)


def view_at_known(tensor: Tensor, key: Any) -> Tensor | None:
    """The view under a valid key whose arrays are all 0-d integers that the host knows."""
    items = list(key) if type(key) is tuple else [key]
    is_basic = True
    for place, item in enumerate(items):
        if isinstance(item, ArrayBase):
            index = item._tensor
            if index.backend is not tensor.backend or (value := known_integer(index)) is None:
                return None
            items[place], is_basic = value, False
    return None if is_basic else tensor.plain_view(tuple(items))


def copy_at_known(view: Tensor) -> Tensor:
    """What indexing by arrays would give for a `view_at_known`, which is a row-major copy."""
    return view.copy().bounded(view.bounds) if view.layout.shape else copy_of_element(view)


def set_view(tensor: Tensor, key: Any, value: Any) -> bool:
    """`tensor[key] = value`, if the key names a view. Otherwise that is for `setitem`."""
    if view := tensor.plain_view(key) or view_at_known(tensor, key):
        _assign(view, value)
    return view is not None


def setitem(tensor: Tensor, key: Any, value: Any) -> None:
    """`tensor[key] = value`. If this raises, nothing is written."""
    if type(value) in SCALAR_TYPES and _is_whole_mask(key, tensor):
        _write_where(tensor, key._tensor, convert_scalar("assignment", value, tensor.dtype))
        return
    items = key if type(key) is tuple else (key,)
    if selection := _leading(tensor, items):
        _write(selection, as_values("assignment", value, tensor))
        return
    items = _normalised(tensor, items)
    if Tensor not in map(type, items):
        _assign(tensor[items], value)
        return
    values = as_values("assignment", value, tensor)
    if active and (noted := _in_place_of_view(tensor, items)):
        noted[0].store(values.storage, tensor.storage, noted[1])
    _write(_select(tensor, items), values)


def _assign(view: Tensor, value: Any) -> None:
    shape = view.layout.shape
    own = value._tensor if isinstance(value, ArrayBase) else None
    if (
        own
        and own.dtype is view.dtype
        and own.backend is view.backend
        and own.layout.shape == shape
    ):
        value = own
    elif type(value) in SCALAR_TYPES:
        value = view.backend.full(
            shape, convert_scalar("assignment", value, view.dtype), view.dtype
        )
    else:
        value = stretched("assignment", as_values("assignment", value, view), shape)
    view.backend.assign(view, value)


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


def _in_place_of_view(tensor: Tensor, items: tuple[Any, ...]) -> tuple[IndexedCopies, Any] | None:
    """If a key has no arrays but traced integers: what watches over those, and the key's name."""
    tracer, arrays = innermost(Tracer), [x for x in items if type(x) is Tensor]
    if tracer is None or not all(number_of(x) or x.layout is WEAK for x in arrays):
        return None
    copies = tracer.indexed_copies if all(map(number_of, arrays)) else tracer.rows_of_turn
    key = [tracer.version_of(x) if type(x) is Tensor else repr(x) for x in items]
    return copies, (tensor.dtype, tensor.layout, tensor.offset, *key)


def _is_whole_mask(key: Any, tensor: Tensor) -> bool:
    if not isinstance(key, ArrayBase):
        return False
    mask, shape = key._tensor, tensor.layout.shape
    return (
        mask.dtype is BOOL and mask.backend is tensor.backend and mask.layout.shape == shape != ()
    )


def _leading(tensor: Tensor, items: tuple[Any, ...]) -> _Selection | None:
    """The commonest keys need no parsing: vectors and matrices of integers, or one mask."""
    arrays, shape = [x._tensor for x in items if isinstance(x, ArrayBase)], tensor.layout.shape
    if not 0 < len(arrays) == len(items) <= len(shape) < MAX_RANK:
        return None
    for x in arrays:
        own = x.layout.shape
        if x.backend is not tensor.backend or not 0 < len(own) <= 2:
            return None
        if x.dtype.kind not in "iu":
            is_mask = x.dtype is BOOL and len(arrays) == 1 and own == shape[: len(own)]
            return _Selection(tensor, arrays, [*range(len(own))], 0) if is_mask else None
    return _Selection(tensor, arrays, [*range(len(arrays))], 0)


def _normalised(tensor: Tensor, items: tuple[Any, ...]) -> tuple[Any, ...]:
    """A valid key of plain integers, slices, None, an ellipsis and tensors."""
    if len(items) == 1 and isinstance(items[0], tuple) and type(items[0]) is not tuple:
        items = tuple(items[0])  # a named tuple, such as another function's result
    given, items = items, tuple([_as_item(item, tensor) for item in items])
    if items.count(Ellipsis) > 1:
        raise IndexError(f"{_NAME}: a key can have only one ellipsis ('...')")
    used = sum(map(_axes_used, items))
    if used > tensor.ndim:
        raise IndexError(f"{_NAME}: too many indices: {used} for an array with {tensor.ndim} axes")
    axis, result = 0, []
    is_traced = innermost(Tracer) if active else None
    for original, item in zip(given, items):
        if is_traced and _is_host_mask(original, item, tensor.shape[axis:]):
            # A trace could not count the uploaded mask.
            result += [_upload_index(places, tensor) for places in np.nonzero(original)]
        else:
            result.append(item)
        if type(item) is int and not -tensor.shape[axis] <= item < tensor.shape[axis]:
            raise IndexError(
                f"index {item} is out of bounds for axis {axis} with size {tensor.shape[axis]}"
            )
        axis += tensor.ndim - used if item is Ellipsis else _axes_used(item)
    check_rank(_NAME, tensor.ndim + items.count(None) - [*map(type, items)].count(int))
    return tuple(result)


def _is_host_mask(original: Any, item: Any, sizes: tuple[int, ...]) -> bool:
    """Whether a key's item is a list or NumPy array of bools that fits the first of these axes."""
    is_mask = type(item) is Tensor and item.dtype is BOOL and item.shape == sizes[: item.ndim] != ()
    return is_mask and not any(isinstance(x, ArrayBase) for x in leaves(original))


def _axes_used(item: Any) -> int:
    if type(item) is Tensor and item.dtype is BOOL:
        return item.ndim
    return int(item is not None and item is not Ellipsis)


def _as_item(item: Any, tensor: Tensor) -> Any:
    if item is None or item is Ellipsis or type(item) is slice:
        return item
    if active and isinstance(item, ArrayBase) and (number := number_of(item._tensor)):
        tracer = innermost(Tracer)
        if item._tensor.dtype is BOOL or (tracer and tracer.cautious):
            item = number.specialise(_NAME)
    if isinstance(item, (bool, np.bool_)):
        return tensor.backend.full((), bool(item), BOOL)
    if not isinstance(item, (ArrayBase, np.ndarray)) and hasattr(item, "__index__"):
        return operator.index(item)
    return as_index(_NAME, item, tensor, masks=True)


def as_index(function: str, item: Any, tensor: Tensor, *, masks: bool = False) -> Tensor:
    """An array or a sequence of indices into `tensor`, on its device."""
    index = item._tensor if isinstance(item, ArrayBase) else _upload_index(item, tensor)
    if index is None or index.dtype.kind not in ("biu" if masks else "iu"):
        got = type(item).__name__ if index is None else f"an array of {index.dtype}"
        if not masks:
            raise TypeError(f"{function}: indices must be integers, got {got}")
        raise IndexError(
            f"{function}: only integers, slices, '...', None, and integer or bool arrays are "
            f"valid indices, got {got}"
        )
    if index.backend is not tensor.backend:
        raise device_mismatch(function, tensor, index)
    return index


def _upload_index(item: Any, tensor: Tensor) -> Tensor | None:
    device = tensor.backend.device
    if not isinstance(item, (list, tuple, range)) and not hasattr(item, "__array__"):
        return None
    try:
        array = np.asarray(item)
    except TypeError:  # it holds arrays that are on a GPU
        return namespaces.standard.asarray(item, device=device)._tensor
    except ValueError:  # it is ragged
        return None
    if not array.size and not isinstance(item, np.ndarray):
        array = array.astype(INT64)
    if array.dtype.kind not in "biu":
        return None
    index = from_numpy(array, device)
    if array.size and array.dtype.kind != "b":
        index.bounded((int(array.min()), int(array.max())))
    return index


def _select(tensor: Tensor, items: tuple[Any, ...]) -> _Selection:
    basic: list[Any] = []
    arrays: list[Tensor] = []
    axes: list[int] = []
    view_axes: list[int] = []
    advanced: list[int] = []
    axis = view_axis = place = 0
    for number, item in enumerate(items):
        used = tensor.ndim - sum(map(_axes_used, items)) if item is Ellipsis else _axes_used(item)
        made = 0 if type(item) is int else 1 if item is None else used
        if type(item) is Tensor or type(item) is int:
            place = place if advanced else view_axis
            advanced.append(number)
        if type(item) is Tensor:
            if item.dtype is BOOL:
                _check_mask(item, tensor, axis)
            # A bool with no axes is a mask for a new axis of length one.
            made = max(used, 1)
            basic += [_ALL] * used or [None]
            arrays.append(item if used else item[None])
            axes += range(axis, axis + made)
            view_axes += range(view_axis, view_axis + made)
        else:
            basic.append(item)
        axis += used
        view_axis += made
    together = advanced[-1] - advanced[0] < len(advanced)
    view = to_front(tensor[tuple(basic)], view_axes)
    selection = _Selection(view, arrays, axes, place if together else 0)
    rank = max(1 if array.dtype is BOOL else array.ndim for array in arrays)
    check_rank(_NAME, max(rank + len(selection.others), view.ndim))
    return selection


def _check_mask(mask: Tensor, tensor: Tensor, first_axis: int) -> None:
    sizes = tensor.shape[first_axis : first_axis + mask.ndim]
    if any(n not in (0, size) for n, size in zip(mask.shape, sizes)):
        raise IndexError(
            f"{_NAME}: a mask of shape {mask.shape} does not match the sizes {sizes} that the "
            f"array has from axis {first_axis} on"
        )


def _as_integers(selection: _Selection) -> tuple[Tensor, list[Tensor]]:
    """The view, and an index for each of its leading axes."""
    view = selection.view
    if (mask := selection.mask) is not None:
        return as_indices(view, mask)
    indices = []
    for array in selection.arrays:
        indices += unravel(Nonzero()(array), array.shape) if array.dtype is BOOL else [array]
    return view, checked(_NAME, indices, view.shape, selection.axes)


def _read(selection: _Selection) -> Tensor:
    view, mask = selection.view, selection.mask
    if mask is not None and not (selection.place and selection.others):
        selections = selections_for(view.backend)
        if selections is not None and not (selection.others and current()):
            return selections.select(view, mask)
        return compressed(view, mask)
    view, indices = _as_integers(selection)
    return Select(selection.place)(view, *indices).as_scalar()


def _write(selection: _Selection, values: Tensor) -> None:
    view, others, place = selection.view, selection.others, selection.place
    mask, selections = selection.mask, selections_for(view.backend)
    if selections and mask is not None and not (place and others):
        whole = selections.spread(values, mask, view.ndim)
        if whole and whole.shape == view.shape:
            _write_where(view, mask[(..., *[None] * len(others))], whole.astype(view.dtype))
            return
    values = values.astype(view.dtype)
    after = len(others) - place
    alike = values.ndim <= after or values.shape[-after - 1] == 1
    if mask is not None and alike:
        # Every chosen slice gets the same values, so their number is never needed.
        values = stretched("assignment", values, (*others[:place], 1, *others[place:]))
        _write_where(view, mask[(..., *[None] * len(others))], values.moveaxis(place, 0)[0])
        return
    view, indices = _as_integers(selection)
    shape = indices[0].shape
    values = stretched("assignment", values, (*others[:place], *shape, *others[place:]))
    values = to_front(values, range(place, place + len(shape)))
    Scatter(mask is not None)(view, values, *indices)


def _write_where(target: Tensor, mask: Tensor, values: Tensor | Scalar) -> None:
    with target.backend.lock:  # or another thread's write to the other elements might be undone
        target.backend.assign(target, where(mask, values, target))


def as_values(function: str, value: Any, target: Tensor) -> Tensor:
    """What is to be written to `target`, as a tensor on its device."""
    device, dtype = target.backend.device, target.dtype
    if isinstance(value, ArrayBase):
        values = value._tensor
        if values.backend is not target.backend and not number_of(values):
            raise device_mismatch(function, target, values)
        if values.layout is WEAK:
            return values.copy(dtype)
    elif isinstance(value, (list, tuple, range)):
        values = namespaces.standard.asarray(value, dtype=dtype, device=device)._tensor
    elif (isinstance(value, np.ndarray) and device is CPU) or is_uploadable(value):
        values = from_numpy(value, device)
    else:
        number = (
            value.item()
            if isinstance(value, (np.generic, np.ndarray)) and not value.ndim
            else value
        )
        if not isinstance(number, SCALAR_TYPES):
            if is_allowed() and hasattr(value, "__array__"):  # such as a column of a table
                return as_values(function, as_host_array(function, np.asarray(value), None), target)
            wanted = "an array_api_gpu array, a number or a list of numbers"
            raise not_an_array(function, value, wanted)
        return target.backend.full((), convert_scalar(function, number, dtype), dtype)
    if values.dtype.kind == "c" and dtype.kind not in "bc":
        raise TypeError(f"{function}: {values.dtype} values cannot become {dtype}; use real(value)")
    return values


def stretched(function: str, values: Tensor, shape: Shape) -> Tensor:
    """`values` broadcast to `shape`. Leading axes of length one may be dropped."""
    own = values.layout.shape
    if own == shape:
        return values
    extra = max(len(own) - len(shape), 0)
    if math.prod(own[:extra]) != 1 or any(n not in (1, m) for n, m in zip(own[::-1], shape[::-1])):
        raise ValueError(f"{function}: values of shape {own} cannot be broadcast to shape {shape}")
    return (values[(0,) * extra] if extra else values).broadcast_to(shape)
