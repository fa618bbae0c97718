"""Between users' nested arrays and the tape's flat lists of tensors."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.dtypes import SCALAR_TYPES
from .._core.errors import TracedValueError
from .._core.smooth import StopGradient
from .._core.stack import current
from .._core.tensor import Tensor, device_mismatch
from .._devices.placement import as_device
from .._transforms import batching_rules, loop_rules  # noqa: F401
from .._transforms.algebra import equal
from .._transforms.batching import Batching
from .._transforms.memory import over
from .._transforms.tangents import Tangents
from .._transforms.tape import Tape
from .._transforms.trees import leaves, leaves_like, map_leaves, rebuilt
from .array_object import Array
from .conversion import filled
from .implicit import is_uploadable, not_an_array, uploaded

_NUMBERS = (*SCALAR_TYPES, np.number)
_SEVERAL = (tuple, list, range)
# A Jacobian takes as many rows at once as fit in this much memory, if each holds so many arrays.
_JACOBIAN_BYTES, _LIVE_COTANGENTS = 1 << 30, 8


def positions_of(function: str, argnums: Any, count: int) -> list[int]:
    numbers = [*map(operator.index, argnums if isinstance(argnums, _SEVERAL) else [argnums])]
    if numbers and not -count <= min(numbers) <= max(numbers) < count:
        raise TypeError(
            f"{function}: the argument numbers are {argnums}, but the call has {count} positional "
            "arguments; pass those by position"
        )
    positions = [n % count for n in numbers]
    if len(set(positions)) < len(positions):
        raise ValueError(f"{function}: the argument numbers {argnums} name one argument twice")
    return positions


def replaced(args: Sequence[Any], positions: list[int], values: Sequence[Any]) -> list[Any]:
    new = dict(zip(positions, values))
    return [new.get(n, x) for n, x in enumerate(args)]


def _as_tensor(function: str, what: str, x: Any, beside: Sequence[Any]) -> Tensor:
    if type(x) is Array:
        return x._tensor
    device = next((y.device for y in leaves(beside) if type(y) is Array), None)
    if isinstance(x, _NUMBERS):
        return filled(function, (), x, None, as_device(function, device))
    if not is_uploadable(x):
        raise not_an_array(function, x, f"arrays for {what}, or tuples, lists and dicts of them")
    return uploaded(function, x, device)


def or_zeros(g: Tensor | None, like: Tensor) -> Array:
    """A cotangent as an array that shares memory with no other."""
    return Array(g.clone() if g else like.backend.full(like.shape, 0, like.dtype))


blank = functools.partial(over, None)
"""What describes a tensor, without its memory."""


def _copy(function: str, x: Any, beside: Sequence[Any]) -> Tensor:
    tensor = _as_tensor(function, "the arguments to differentiate by", x, beside)
    if tensor.dtype.kind not in "fc":
        raise TypeError(
            f"{function}: cannot differentiate by {tensor.dtype} values; convert them "
            "with astype(x, float64), or leave the argument out of argnums"
        )
    return tensor.backend.copy_on_write(tensor)


def _without_aux(function: str, result: Any, has_aux: bool) -> tuple[Any, Any]:
    """What is to be differentiated of a function's result, and the rest."""
    if has_aux and (not isinstance(result, (tuple, list)) or len(result) != 2):
        raise TypeError(
            f"{function}: with has_aux=True the function must return a pair, "
            f"(result, aux), got {type(result).__name__}"
        )
    result, aux = result if has_aux else (result, None)
    for x in leaves(result):
        if type(x) is not Array:
            raise TypeError(
                f"{function}: the function must return arrays, got {type(x).__name__}; "
                "return the array itself, or make one with asarray"
            )
    return result, aux


class _Trace:
    """One recorded call of a user's function."""

    def __init__(
        self,
        function: str,
        f: Callable[..., Any],
        argnums: Any,
        has_aux: bool,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        lasting: bool = False,
    ) -> None:
        positions = positions_of(function, argnums, len(args))
        chosen = [args[n] for n in positions]
        self._model = map_leaves(id, tuple(chosen) if isinstance(argnums, _SEVERAL) else chosen[0])
        copies = [_copy(function, x, args) for x in leaves(chosen)]
        self._tape = tape = Tape()
        self._sources = [*map(tape.trace, copies)]
        self.inputs = [place or blank(x) for place, x in zip(self._sources, copies)]
        given = replaced(args, positions, rebuilt(chosen, map(Array, copies)))
        result = tape.record(lambda: f(*given, **kwargs), lasting=lasting)

        self.result, self.aux = _without_aux(function, result, has_aux)
        found = [x._tensor for x in leaves(self.result)]
        self.outputs = list(map(blank, found))
        self._places = list(map(tape.place, found))

    @property
    def pass_bytes(self) -> int:
        """About what one backward pass holds at a time."""
        largest = max([x.storage.nbytes for x in self._tape.cells.values()], default=0)
        return _LIVE_COTANGENTS * largest + sum([x.nbytes for x in self.inputs])

    def pull_back(self, cotangents: Sequence[Tensor | None], last: bool) -> list[Tensor | None]:
        return self._tape.pull_back(self._places, cotangents, self._sources, last=last)

    def like_arguments(self, cotangents: Sequence[Tensor | None]) -> Any:
        return self.nested([*map(or_zeros, cotangents, self.inputs)])

    def nested(self, arrays: Sequence[Array]) -> Any:
        return rebuilt(self._model, arrays)


def gradient(function: str, *call: Any) -> tuple[Array, Any, Any]:
    trace = _Trace(function, *call)
    value = trace.result
    if type(value) is not Array:
        raise TypeError(
            f"{function}: the function must return a real scalar, got {type(value).__name__}; "
            "pass has_aux=True to return more beside it"
        )
    if value.shape or value.dtype.kind != "f":
        raise TypeError(
            f"{function}: the function must return a real floating scalar, got {value.dtype} of "
            f"shape {value.shape}; reduce it with sum, real or abs, or use jacobian or vjp"
        )
    one = value._tensor.backend.full((), 1, value.dtype)
    return value, trace.aux, trace.like_arguments(trace.pull_back([one], last=True))


def as_cotangent(function: str, g: Any, like: Tensor, co: str = "co") -> Tensor | None:
    """Without the prefix, the errors speak of a tangent."""
    if g is None or like.dtype.kind not in "fc":
        return None
    tensor = _as_tensor(function, f"{co}tangents", g, [Array(like)])
    if tensor.backend is not like.backend:
        raise device_mismatch(function, like, tensor)
    if tensor.shape != like.shape:
        raise ValueError(
            f"{function}: needs a {co}tangent of shape {like.shape}, got {tensor.shape}"
        )
    if tensor.dtype.kind == "c" and like.dtype.kind != "c":
        raise TypeError(
            f"{function}: the {co}tangent of {like.dtype} values must be real; use real(g)"
        )
    return tensor.astype(like.dtype)


def vjp(f: Callable[..., Any], primals: Sequence[Any], has_aux: bool) -> tuple[Any, ...]:
    trace = _Trace("vjp", f, range(len(primals)), has_aux, primals, {}, lasting=True)
    result, aux, model = trace.result, trace.aux, map_leaves(id, trace.result)
    trace.result = trace.aux = None

    def pullback(cotangent: Any, /) -> Any:
        given = leaves_like("vjp: the cotangent, like the result,", model, cotangent)
        cotangents = [as_cotangent("vjp", *pair) for pair in zip(given, trace.outputs)]
        return trace.like_arguments(trace.pull_back(cotangents, last=False))

    return (result, pullback, aux) if has_aux else (result, pullback)


def jacobian(function: str, f: Callable[..., Any], argnums: Any, has_aux: bool, *call: Any) -> Any:
    trace = _Trace(function, f, argnums, has_aux, *call)
    blocks = []
    for number, y in enumerate(trace.outputs):
        if y.dtype.kind != "f":
            raise TypeError(
                f"{function}: needs real floating values to differentiate, got {y.dtype}; treat "
                "the real and imaginary parts as two arrays, or use vjp"
            )
        tables = _jacobian_rows(trace, number)
        blocks.append(trace.nested([Array(t.reshape(y.shape + t.shape[1:])) for t in tables]))
    result = rebuilt(trace.result, blocks)
    return (result, trace.aux) if has_aux else result


def _unit_vectors(like: Tensor, start: int, count: int) -> Tensor:
    """A stack of arrays that are 1 at one row-major position, from `start` on, if they have it."""
    backend = like.backend
    ones = equal(backend.arange(count)[:, None] + start, backend.arange(like.size))
    return ones.copy(like.dtype).reshape((count, *like.shape))


def _jacobian_rows(trace: _Trace, number: int) -> list[Tensor]:
    """For each input, the gradients of all the elements of one output."""
    y, seeds = trace.outputs[number], list[Tensor | None]([None] * len(trace.outputs))

    def rows(start: int, count: int) -> list[Tensor | None]:
        units = _unit_vectors(y, start, count)
        if count == 1:
            seeds[number] = units.reshape(y.shape)
            return [g and g[None] for g in trace.pull_back(seeds, last=False)]
        batch = Batching(count, is_one_call=True)
        with batch.running():
            seeds[number] = batch.member(units)
            with batch.pushed():
                found = trace.pull_back(seeds, last=False)
            return [g and batch.stacked(g) for g in found]

    each_row, total = max(trace.pass_bytes, 1), y.size * sum([x.nbytes for x in trace.inputs])
    count, start = max(_JACOBIAN_BYTES // each_row, 1), 0
    tables = [x.backend.full((y.size, *x.shape), 0, x.dtype) for x in trace.inputs]
    while count > 1 and not y.backend.has_room_for(count * each_row + total):
        count //= 2
    while start < y.size:
        count = min(count, y.size - start)
        try:
            found = rows(start, count)
        except TracedValueError:
            if count == 1:
                raise
            count = 1  # a user's rule reads its cotangent, so it can take only one
            continue
        for table, g in zip(tables, found):
            if g:
                table[start : start + count] = g
        start += count
    return tables


def jvp(
    function: str, f: Callable[..., Any], primals: Any, tangents: Any, has_aux: bool
) -> tuple[Any, Any, Any]:
    """The result, its tangent, and `aux`."""
    given = leaves_like(f"{function}: the tangents, like the primals,", primals, tangents)
    own, copies = Tangents(), []
    with own.running():
        for x, tangent in zip(leaves(primals), given):
            if tangent is None:
                copies.append(each_array(Tensor.clone, x))
                continue
            copies.append(Array(copy := _copy(function, x, (primals, tangents))))
            if (checked := as_cotangent(function, tangent, copy, "")) and copy.size:
                own.give(copy, checked.clone())
        with own.pushed():
            result = f(*rebuilt(primals, copies))
        result, aux = _without_aux(function, result, has_aux)
        return result, each_array(lambda y: or_zeros(own.tangent(y), y)._tensor, result), aux


def jacfwd(f: Callable[..., Any], argnums: Any, has_aux: bool, args: Any, kwargs: Any) -> Any:
    positions = positions_of("jacfwd", argnums, len(args))
    chosen = [args[n] for n in positions]
    inputs = [_copy("jacfwd", x, args) for x in leaves(chosen)]
    if any(x.dtype.kind == "c" for x in inputs):
        raise TypeError(
            "jacfwd: needs real values to differentiate by; treat the real and imaginary parts as "
            "two arrays, or use jvp"
        )
    starts = list(itertools.accumulate([x.size for x in inputs], initial=0))
    batch = Batching(starts[-1], is_one_call=True)
    model = tuple(chosen) if isinstance(argnums, _SEVERAL) else chosen[0]

    def of_chosen(*values: Any) -> Any:
        return f(*replaced(args, positions, values), **kwargs)

    def blocks(tangent: Array) -> Any:
        columns = batch.stacked(tangent._tensor).moveaxis(0, -1)
        parts = [columns[..., a:b].copy() for a, b in zip(starts, starts[1:])]
        shapes = [tangent.shape + x.shape for x in inputs]
        return rebuilt(model, map(Array, map(Tensor.reshape, parts, shapes)))

    with batch.running():
        units = [batch.member(_unit_vectors(x, -n, batch.size)) for x, n in zip(inputs, starts)]
        primals, directions = (rebuilt(chosen, map(Array, x)) for x in (inputs, units))
        with batch.pushed():
            _, tangents, aux = jvp("jacfwd", of_chosen, primals, directions, has_aux)
        result = map_leaves(blocks, tangents)
    return (result, aux) if has_aux else result


def each_array(function: Callable[[Tensor], Tensor], tree: Any) -> Any:
    return map_leaves(lambda x: Array(function(x._tensor)) if type(x) is Array else x, tree)


def detached(tree: Any) -> Any:
    return each_array(StopGradient(), tree)


def checkpoint() -> contextlib.AbstractContextManager[None]:
    top = current()
    return top.checkpoint() if top else contextlib.nullcontext()
