"""`vmap`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._core.abstract import own
from .._core.errors import AxisError
from .._core.tensor import Tensor, check_devices
from .._devices.placement import as_device
from .._transforms import batching_rules  # noqa: F401
from .._transforms.batching import Batching
from .._transforms.draws import Stateful
from .._transforms.trees import leaves, leaves_like, rebuilt
from .arguments import as_int
from .array_object import Array
from .conversion import filled
from .implicit import not_an_array
from .lending import call_on_device, has_uploadable
from .signatures import NUMBERS

__all__ = ["vmap"]


def vmap(
    f: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0, *, axis_size: int | None = None
) -> Callable[..., Any]:
    """The function that applies `f` to each member of a batch, in the launches that one takes.

    `in_axes` is the axis of the arguments along which the members lie, or None for an argument
    that they share. It is one value, or a tuple with one for each positional argument, which may be
    nested like that argument. Keyword arguments are taken along axis 0. `out_axes` says likewise
    where the members go in the result. Without a batched argument, `axis_size` gives their number.

    `f` runs once. It may write to its batched arguments and to arrays that it makes, and each
    member draws its own random numbers. It cannot read a member's values.

    >>> import array_api_gpu as xp
    >>> rows = xp.asarray([[3.0, 4.0], [0.0, 2.0]])
    >>> xp.vmap(lambda x, y: x @ y, in_axes=(0, None))(rows, xp.ones(2)).tolist()
    [7.0, 2.0]
    """
    if not callable(f):
        raise TypeError(f"vmap: needs a function, got {type(f).__name__}")
    for name, axes in (("in_axes", in_axes), ("out_axes", out_axes)):
        if not all(hasattr(x, "__index__") and not isinstance(x, bool) for x in leaves(axes)):
            raise TypeError(f"vmap: {name} must hold only integers and None, got {axes!r}")
    if isinstance(in_axes, dict):
        raise TypeError("vmap: in_axes has an entry for each argument; write ({...},)")
    if axis_size is not None and as_int("vmap", "axis_size", axis_size) < 0:
        raise ValueError(f"vmap: axis_size must not be negative, got {axis_size}")

    @functools.wraps(f, updated=())
    def on_device(*args: Any, **kwargs: Any) -> Any:
        axes = leaves_like("vmap: in_axes, like the arguments,", args, in_axes, prefix=True)
        axes += [0] * len(leaves(kwargs))
        items = leaves((args, kwargs))
        stacks = [_stack(x, axis) for x, axis in zip(items, axes)]
        given = [x for x in stacks if x]
        batch = Batching(_common_size(given, axis_size))
        with batch.running():
            members = [Array(batch.argument(x)) if x else item for x, item in zip(stacks, items)]
            for member, x in zip(members, stacks):
                if x and x.storage.is_read_only:
                    member._tensor.storage.is_read_only = True
            own_args, own_kwargs = _rebuilt_where_batched(args, kwargs, members, stacks)
            with batch.pushed():
                result = f(*own_args, **own_kwargs)
            return _stacked_result(batch, result, out_axes, given)

    @functools.wraps(f, updated=())
    def batched(*args: Any, **kwargs: Any) -> Any:
        if has_uploadable(args, kwargs):
            return call_on_device(on_device, args, kwargs)
        return on_device(*args, **kwargs)

    return batched


def _stack(x: Any, axis: Any) -> Tensor | None:
    """An argument with its members along the first axis, or None if they share it."""
    if axis is None or isinstance(x, Stateful):
        return None
    if type(x) is not Array:
        raise not_an_array("vmap", x, "an array for a batched argument", "give it None in in_axes")
    return x._tensor.moveaxis(_axis("in_axes", axis, x.ndim), 0)


def _axis(name: str, axis: Any, ndim: int) -> int:
    if not hasattr(axis, "__index__"):
        raise TypeError(f"vmap: {name} has {axis!r} for a single array")
    if not -ndim <= axis < ndim:
        raise AxisError(f"vmap: {name} has {axis} for an array with {ndim} axes")
    return int(axis) % ndim


def _common_size(stacks: Sequence[Tensor], axis_size: int | None) -> int:
    sizes = [x.shape[0] for x in stacks] + ([] if axis_size is None else [int(axis_size)])
    if not sizes:
        raise ValueError("vmap: no argument is batched; give one an axis in in_axes, or axis_size")
    if len(set(sizes)) > 1:
        raise ValueError(f"vmap: the batched axes must have one length, got {sizes}")
    if stacks:
        check_devices("vmap", stacks[0].backend, stacks)
    return sizes[0]


def _rebuilt_where_batched(
    args: Sequence[Any], kwargs: dict[str, Any], items: list[Any], stacks: list[Tensor | None]
) -> tuple[list[Any], dict[str, Any]]:
    """An argument that the members share stays the very object that was passed."""
    values, start = [], 0
    for x in (*args, *kwargs.values()):
        part = slice(start, start := start + len(leaves(x)))
        values.append(rebuilt(x, items[part]) if any(stacks[part]) else x)
    return values[: len(args)], dict(zip(kwargs, values[len(args) :]))


def _stacked_result(batch: Batching, result: Any, out_axes: Any, given: Sequence[Tensor]) -> Any:
    axes = leaves_like("vmap: out_axes, like the result,", result, out_axes, prefix=True)
    items, taken = leaves(result), list(given)
    for place, (x, axis) in enumerate(zip(items, axes)):
        if axis is None:
            if type(x) is Array and batch.follows(x._tensor):
                raise ValueError(
                    "vmap: out_axes has None for a result that differs between members"
                )
            continue
        if type(x) in NUMBERS:
            device = given[0].backend.device if given else as_device("vmap", None)
            x = Array(filled("vmap", (), x, None, device))
        if type(x) is not Array:
            raise TypeError(
                f"vmap: the function must return arrays and numbers, got {type(x).__module__}."
                f"{type(x).__qualname__}; give it None in out_axes"
            )
        stack = batch.stacked(x._tensor)
        taken.append(stack := own(stack, taken) if batch.follows(x._tensor) else stack.copy())
        items[place] = Array(stack.moveaxis(0, _axis("out_axes", axis, stack.ndim)))
    return rebuilt(result, items)
