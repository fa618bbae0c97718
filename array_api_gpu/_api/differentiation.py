"""Between users' nested arrays and the tape's flat lists of tensors."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.abstract import conform
from .._core.compound import Compound
from .._core.dtypes import SCALAR_TYPES
from .._core.primitives import Type, Uninterned
from .._core.smooth import StopGradient
from .._core.stack import current, interpreters, seen_by
from .._core.tensor import Tensor, device_mismatch
from .._devices.placement import as_device
from .._transforms import loop_rules  # noqa: F401
from .._transforms.memory import over
from .._transforms.rules import rule
from .._transforms.steps import Computation
from .._transforms.tape import Tape
from .._transforms.tracer import Tracer
from .._transforms.trees import leaves, leaves_like, map_leaves, rebuilt
from .array_object import Array
from .conversion import filled

_NUMBERS = (*SCALAR_TYPES, np.number)
_SEVERAL = (tuple, list, range)


def _positions(function: str, argnums: Any, count: int) -> list[int]:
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


def _replaced(args: Sequence[Any], positions: list[int], values: Sequence[Any]) -> list[Any]:
    new = dict(zip(positions, values))
    return [new.get(n, x) for n, x in enumerate(args)]


def _as_tensor(function: str, what: str, x: Any, beside: Sequence[Any]) -> Tensor:
    if type(x) is Array:
        return x._tensor
    if not isinstance(x, _NUMBERS):
        raise TypeError(
            f"{function}: {what} must be arrays, or tuples, lists and dicts of them, got "
            f"{type(x).__module__}.{type(x).__qualname__}; convert it with asarray"
        )
    device = next((y.device for y in leaves(beside) if type(y) is Array), None)
    return filled(function, (), x, None, as_device(function, device))


def _or_zeros(g: Tensor | None, like: Tensor) -> Array:
    """A cotangent as an array that shares memory with no other."""
    return Array(g.clone() if g else like.backend.full(like.shape, 0, like.dtype))


_blank = functools.partial(over, None)
"""What describes a tensor, without its memory."""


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
        self._function = function
        positions = _positions(function, argnums, len(args))
        chosen = [args[n] for n in positions]
        self._model = map_leaves(id, tuple(chosen) if isinstance(argnums, _SEVERAL) else chosen[0])
        copies = [self._copy(x, args) for x in leaves(chosen)]
        self._tape = tape = Tape()
        self._sources = [*map(tape.trace, copies)]
        self.inputs = [place or _blank(x) for place, x in zip(self._sources, copies)]
        given = _replaced(args, positions, rebuilt(chosen, map(Array, copies)))
        result = tape.record(lambda: f(*given, **kwargs), lasting=lasting)

        self.aux = None
        if has_aux:
            if not isinstance(result, (tuple, list)) or len(result) != 2:
                raise TypeError(
                    f"{function}: with has_aux=True the function must return a pair, "
                    f"(result, aux), got {type(result).__name__}"
                )
            result, self.aux = result
        found = leaves(result)
        for x in found:
            if type(x) is not Array:
                raise TypeError(
                    f"{function}: the function must return arrays, got {type(x).__name__}; "
                    "return the array itself, or make one with asarray"
                )
        self.result = result
        self.outputs = [_blank(x._tensor) for x in found]
        self._places = [tape.place(x._tensor) for x in found]

    def _copy(self, x: Any, args: Sequence[Any]) -> Tensor:
        tensor = _as_tensor(self._function, "the arguments to differentiate by", x, args)
        if tensor.dtype.kind not in "fc":
            raise TypeError(
                f"{self._function}: cannot differentiate by {tensor.dtype} values; convert them "
                "with astype(x, float64), or leave the argument out of argnums"
            )
        return tensor.backend.copy_on_write(tensor)

    def pull_back(self, cotangents: Sequence[Tensor | None], last: bool) -> list[Tensor | None]:
        return self._tape.pull_back(self._places, cotangents, self._sources, last=last)

    def like_arguments(self, cotangents: Sequence[Tensor | None]) -> Any:
        return self.nested([*map(_or_zeros, cotangents, self.inputs)])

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


def _as_cotangent(function: str, g: Any, like: Tensor) -> Tensor | None:
    if g is None or like.dtype.kind not in "fc":
        return None
    tensor = _as_tensor(function, "cotangents", g, [Array(like)])
    if tensor.backend is not like.backend:
        raise device_mismatch(function, like, tensor)
    if tensor.shape != like.shape:
        raise ValueError(f"{function}: needs a cotangent of shape {like.shape}, got {tensor.shape}")
    if tensor.dtype.kind == "c" and like.dtype.kind != "c":
        raise TypeError(
            f"{function}: the cotangent of {like.dtype} values must be real; use real(g)"
        )
    return tensor.astype(like.dtype)


def vjp(f: Callable[..., Any], primals: Sequence[Any], has_aux: bool) -> tuple[Any, ...]:
    trace = _Trace("vjp", f, range(len(primals)), has_aux, primals, {}, lasting=True)
    result, aux, model = trace.result, trace.aux, map_leaves(id, trace.result)
    trace.result = trace.aux = None

    def pullback(cotangent: Any, /) -> Any:
        given = leaves_like("vjp: the cotangent, like the result,", model, cotangent)
        cotangents = [_as_cotangent("vjp", *pair) for pair in zip(given, trace.outputs)]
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
        tables = [x.backend.full((y.size, *x.shape), 0, x.dtype) for x in trace.inputs]
        seeds: list[Tensor | None] = [None] * len(trace.outputs)
        for row in range(y.size):
            seeds[number] = unit = y.backend.full(y.shape, 0, y.dtype)
            unit.reshape((y.size,))[row] = 1
            for table, g in zip(tables, trace.pull_back(seeds, last=False)):
                if g:
                    table[row] = g
        blocks.append(trace.nested([Array(t.reshape(y.shape + t.shape[1:])) for t in tables]))
    result = rebuilt(trace.result, blocks)
    return (result, trace.aux) if has_aux else result


def _each_array(function: Callable[[Tensor], Tensor], tree: Any) -> Any:
    return map_leaves(lambda x: Array(function(x._tensor)) if type(x) is Array else x, tree)


def detached(tree: Any) -> Any:
    return _each_array(StopGradient(), tree)


def checkpoint() -> contextlib.AbstractContextManager[None]:
    top = current()
    return top.checkpoint() if isinstance(top, (Tape, Tracer)) else contextlib.nullcontext()


class _Custom(Compound, metaclass=Uninterned):
    """(*arguments, *results) -> copies of the results of a function that has a rule of its own.

    It stands in a program, so that a tape can call that function again by its rule.
    """

    call: Callable[..., tuple[Tensor, ...]]
    arguments: int

    def compute(self, *operands: Tensor) -> tuple[Tensor, ...]:
        return tuple([x.clone() for x in operands[self.arguments :]])


@rule(
    _Custom,
    instead=lambda custom, *operands: custom.call(*operands[: custom.arguments]),
    pure=False,
)
def _through_custom_rule(*_: Any) -> None:
    raise AssertionError("the function is always called again instead")


def _traced_custom(f: Callable[..., Any], rule: Any, fixed: Any, args: Any, kwargs: Any) -> Any:
    copies = [x._tensor.clone() for x in leaves((args, kwargs)) if type(x) is Array]
    model, result = _each_array(_blank, (args, kwargs)), f(*args, **kwargs)

    def again(*tensors: Tensor) -> tuple[Tensor, ...]:
        given = iter(tensors)
        found = call_custom(f, rule, fixed, *_each_array(lambda _: next(given).clone(), model))
        results = tuple([x._tensor for x in leaves(found) if type(x) is Array])
        return conform(results, types)

    outputs = [x._tensor for x in leaves(result) if type(x) is Array]
    if not (copies and outputs):
        return result
    marked = _Custom(again, len(copies))(*copies, *outputs)
    types, rest = tuple([Type(x.dtype, x.layout) for x in marked]), iter(marked)
    return _each_array(lambda _: next(rest), result)


def call_custom(
    f: Callable[..., Any], rule: Any, fixed: Any, args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    """Call `f`, or `fwd` on behalf of the innermost tape that traces an argument."""
    arrays = [x._tensor for x in leaves((args, kwargs)) if type(x) is Array]
    watching = []
    for tape in interpreters():
        if not isinstance(tape, Tape):
            return _traced_custom(f, rule, fixed, args, kwargs)
        watching.append(tape)
        if any(map(tape.place, arrays)):
            break
    else:
        return f(*args, **kwargs)
    name = f"custom_vjp of {getattr(f, '__name__', 'a function')}"
    if rule is None:
        raise TypeError(f"{name}: it has no rule yet; call its defvjp(fwd, bwd)")
    fwd, bwd = rule
    args = _by_position(name, f, args, kwargs)
    held = sorted(_positions(name, fixed, len(args)))
    free = [n for n in range(len(args)) if n not in held]
    primals = tuple(args[n] for n in free)
    sources = [tape.place(x._tensor) if type(x) is Array else None for x in leaves(primals)]
    with seen_by(tape.parent):
        copies = _each_array(Tensor.clone, primals)

    before = [each.forbidden for each in watching]
    try:
        for each in watching:
            each.forbidden = (
                f"{name}: fwd uses an array that is being differentiated, and that its rule gives "
                "no cotangent; pass it as an ordinary argument, or through stop_gradient"
            )
        pair = fwd(*_replaced(args, free, copies))
    finally:
        for each, message in zip(watching, before):
            each.forbidden = message
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        raise TypeError(f"{name}: fwd must return a pair, (result, residuals)")
    if any(
        type(x) is Array and tape.place(x._tensor) for x in leaves((pair, [args[n] for n in held]))
    ):
        raise TypeError(
            f"{name}: an array that is being differentiated reaches the rule by a closure or by "
            "nondiff_argnums; pass it as an ordinary argument, or through stop_gradient"
        )
    with seen_by(tape.parent):
        result = _each_array(Tensor.clone, pair[0])
        extras = _each_array(tape.keep, (*[args[n] for n in held], pair[1]))
    outputs = [x._tensor for x in leaves(result) if type(x) is Array]
    blanks, model = _each_array(_blank, result), map_leaves(id, primals)

    def pullback(_: Any, cotangents: list[Tensor | None]) -> list[Tensor | None]:
        rest = iter(cotangents)
        g = _each_array(lambda y: _or_zeros(next(rest), y)._tensor, blanks)
        returned = bwd(*_each_array(Tensor.clone, extras), g)
        if returned is None:
            raise TypeError(f"{name}: bwd must return a tuple of length {len(model)}, got None")
        found = leaves_like(f"{name}: what bwd returns, like the arguments,", model, returned)
        checked = [x and _as_cotangent(name, each, x) for each, x in zip(found, sources)]
        return [each and each.clone() for each in checked]  # bwd may reuse its arrays

    step = Computation()
    step.sources, step.operands, step.pullback = sources, [], pullback
    step.places = [tape.trace(y) for y in outputs]
    tape.steps.append(step)
    return result


def _by_position(
    name: str, f: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Sequence[Any]:
    try:
        signature = inspect.signature(f)
    except ValueError:  # some built-in functions have none
        pass
    else:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        args, kwargs = bound.args, {k: x for k, x in kwargs.items() if k in bound.kwargs}
    if kwargs:
        raise TypeError(f"{name}: the rule takes arguments by position, got {', '.join(kwargs)}=")
    return args
