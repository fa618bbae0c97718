"""Calling a function that has a derivative of its own, under any transformations."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .._core.abstract import conform
from .._core.compound import Compound
from .._core.primitives import Type, Uninterned
from .._core.stack import Interpreter, current, interpreters, seen_by
from .._core.tensor import Tensor
from .._transforms.batching import Batching, batching_rule
from .._transforms.rules import rule
from .._transforms.steps import Computation
from .._transforms.tangents import Tangents
from .._transforms.tape import Tape
from .._transforms.trees import leaves, leaves_like, map_leaves, rebuilt
from .array_object import Array
from .differentiation import as_cotangent, blank, each_array, or_zeros, positions_of, replaced, vjp

Function = Callable[..., Any]


class Custom(NamedTuple):
    """A function and its derivative in both directions, with the signatures that users write."""

    kind: str
    f: Function
    fixed: Sequence[int]
    fwd: Function | None = None
    bwd: Function | None = None
    jvp: Function | None = None

    @property
    def name(self) -> str:
        return f"{self.kind} of {getattr(self.f, '__name__', 'a function')}"

    def places(self, count: int) -> tuple[list[int], list[int]]:
        """Those of the arguments that have no derivative, and of the others."""
        held = sorted(positions_of(self.name, self.fixed, count))
        return held, [n for n in range(count) if n not in held]


def _tensors(tree: Any) -> list[Tensor]:
    return [x._tensor for x in leaves(tree) if type(x) is Array]


def _is_floating(x: Any) -> bool:
    return type(x) is Array and x.dtype.kind in "fc"


def _zeros_like(x: Any) -> Any:
    return or_zeros(None, x._tensor) if type(x) is Array else 0.0


def _pair(name: str, what: str, result: Any) -> Any:
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise TypeError(f"{name}: {what}")
    return result


_FWD_RETURNS = "fwd must return a pair, (result, residuals)"
_JVP_RETURNS = "the rule must return a pair, (result, tangent)"

# A user states one direction. It is linear in the vector that it takes, and the other direction is
# its transpose.


def _transposed(name: str, linear: Function, inputs: Any, outputs: Any, vector: Any) -> Any:
    """The transpose of a function from trees like `inputs` to trees like `outputs`, at `vector`."""
    zeros = list(map(_zeros_like, leaves(inputs)))
    places = [n for n, x in enumerate(zeros) if _is_floating(x)]
    given = leaves_like(name, outputs, vector)
    used: list[Array] = []

    def flat(*values: Array) -> list[Array]:
        result = linear(rebuilt(inputs, replaced(zeros, places, values)))
        found = zip(leaves_like(f"{name}: what its rule returns", outputs, result), given)
        pairs = [(x, y) for x, y in found if _is_floating(x) and _is_floating(y)]
        used.extend([y for _, y in pairs])
        return [Array(as_cotangent(name, x, y._tensor)) for x, y in pairs]  # type: ignore[arg-type]

    pullback = vjp(flat, [zeros[n] for n in places], False)[1]
    return rebuilt(inputs, replaced(zeros, places, pullback(used)))


def by_pullback(f: Function, fixed: Sequence[int], fwd: Function, bwd: Function) -> Custom:
    def jvp(*given: Any) -> tuple[Any, Any]:
        *held, primals, tangents = given
        pair = fwd(*_interleaved(custom, held, primals))
        result, residuals = _pair(custom.name, _FWD_RETURNS, pair)
        return result, _transposed(
            custom.name, lambda g: bwd(*held, residuals, g), result, primals, tangents
        )

    custom = Custom("custom_vjp", f, fixed, fwd, bwd, jvp)
    return custom


def by_tangent(f: Function, fixed: Sequence[int], jvp: Function) -> Custom:
    def fwd(*args: Any) -> tuple[Any, Any]:
        primals = tuple([args[n] for n in custom.places(len(args))[1]])
        return call_custom(custom, each_array(Tensor.clone, args), {}), primals

    def bwd(*given: Any) -> Any:
        *held, primals, g = given

        def linear(tangents: Any) -> Any:
            return _pair(custom.name, _JVP_RETURNS, jvp(*held, primals, tangents))[1]

        return _transposed(custom.name, linear, primals, g, g)

    custom = Custom("custom_jvp", f, fixed, fwd, bwd, jvp)
    return custom


def _interleaved(custom: Custom, held: Sequence[Any], free: Sequence[Any]) -> list[Any]:
    count = len(held) + len(free)
    first, second = custom.places(count)
    return replaced([None] * count, first + second, [*held, *free])


def call_custom(custom: Custom, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call the function, or its rule on behalf of the innermost derivative by an argument."""
    arrays, passed = _tensors((args, kwargs)), list[Interpreter]()
    for each in interpreters():
        if isinstance(each, Batching):
            arrays = [each.stacked(x) if each.follows(x) else x for x in arrays]
        elif not isinstance(each, (Tape, Tangents)) or any(map(each.follows, arrays)):
            break
        passed.append(each)
    else:
        return custom.f(*args, **kwargs)
    for number, batch in enumerate(passed):
        if isinstance(batch, Batching):
            with _forbidding(custom, passed[:number]):
                return _batched(batch, custom, *_by_position(custom, args, kwargs))
    if not isinstance(each, (Tape, Tangents)):
        return _traced(custom, args, kwargs)
    if custom.jvp is None:
        how = "defvjp(fwd, bwd)" if custom.kind == "custom_vjp" else "defjvp(rule)"
        raise TypeError(f"{custom.name}: it has no rule yet; call its {how}")
    args, kwargs = _by_position(custom, args, kwargs)
    if kwargs:
        raise TypeError(
            f"{custom.name}: the rule takes arguments by position, got {', '.join(kwargs)}="
        )
    call: Any = _on_tape if isinstance(each, Tape) else _with_tangents
    return call(each, [*passed, each], custom, args)


def _by_position(
    custom: Custom, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    try:
        signature = inspect.signature(custom.f)
    except ValueError:  # some built-in functions have none
        return args, kwargs
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.args, {k: x for k, x in kwargs.items() if k in bound.kwargs}


@contextlib.contextmanager
def _forbidding(custom: Custom, derivatives: Sequence[Any]) -> Iterator[None]:
    before = [each.forbidden for each in derivatives]
    try:
        for each in derivatives:
            each.forbidden = (
                f"{custom.name}: {'fwd' if custom.kind == 'custom_vjp' else 'it'} uses an array "
                "that is being differentiated, and that its rule gives no cotangent; pass it as an "
                "ordinary argument, or through stop_gradient"
            )
        yield
    finally:
        for each, message in zip(derivatives, before):
            each.forbidden = message


def _check_apart(custom: Custom, derivative: Tape | Tangents, tree: Any) -> None:
    if any(map(derivative.follows, _tensors(tree))):
        raise TypeError(
            f"{custom.name}: an array that is being differentiated reaches the rule by a closure "
            "or by nondiff_argnums; pass it as an ordinary argument, or through stop_gradient"
        )


def _on_tape(tape: Tape, watching: Sequence[Any], custom: Any, args: Sequence[Any]) -> Any:
    name, (held, free) = custom.name, custom.places(len(args))
    primals, fixed = tuple([args[n] for n in free]), [args[n] for n in held]
    sources = [tape.place(x._tensor) if type(x) is Array else None for x in leaves(primals)]
    _check_apart(custom, tape, fixed)
    with seen_by(tape.parent):
        copies = each_array(Tensor.clone, primals)
    with _forbidding(custom, watching):
        pair = _pair(name, _FWD_RETURNS, custom.fwd(*replaced(args, free, copies)))
    _check_apart(custom, tape, pair)
    with seen_by(tape.parent):
        result = each_array(Tensor.clone, pair[0])
        extras = each_array(tape.keep, (*fixed, pair[1]))
    blanks, model = each_array(blank, result), map_leaves(id, primals)

    def pullback(_: Any, cotangents: list[Tensor | None]) -> list[Tensor | None]:
        rest = iter(cotangents)
        g = each_array(lambda y: or_zeros(next(rest), y)._tensor, blanks)
        returned = custom.bwd(*each_array(Tensor.clone, extras), g)
        if returned is None:
            raise TypeError(f"{name}: bwd must return a tuple of length {len(model)}, got None")
        found = leaves_like(f"{name}: what bwd returns, like the arguments,", model, returned)
        checked = [x and as_cotangent(name, each, x) for each, x in zip(found, sources)]
        return [each and each.clone() for each in checked]  # bwd may reuse its arrays

    step = Computation()
    step.sources, step.operands, step.pullback = sources, [], pullback
    step.places = list(map(tape.trace, _tensors(result)))
    tape.steps.append(step)
    return result


def _with_tangents(own: Tangents, watching: Sequence[Any], custom: Any, args: Sequence[Any]) -> Any:
    name, (held, free) = custom.name, custom.places(len(args))
    primals, fixed = tuple([args[n] for n in free]), [args[n] for n in held]
    _check_apart(custom, own, fixed)

    def tangent_of(x: Any) -> Any:
        return or_zeros(own.tangent(x._tensor), x._tensor) if type(x) is Array else 0.0

    with seen_by(own.parent):
        copies, tangents = each_array(Tensor.clone, primals), map_leaves(tangent_of, primals)
    with _forbidding(custom, watching):
        pair = _pair(name, _JVP_RETURNS, custom.jvp(*fixed, copies, tangents))
    _check_apart(custom, own, pair)
    with seen_by(own.parent):
        result = each_array(Tensor.clone, pair[0])
        found = leaves_like(f"{name}: the tangent, like the result,", result, pair[1])
        for y, tangent in zip(leaves(result), found):
            if type(y) is Array and y.size and (t := as_cotangent(name, tangent, y._tensor, "")):
                own.give(y._tensor, t.clone())
    return result


# Under `vmap`, a derivative beneath must see one function of whole stacks, with its own rule.


class _Stack(NamedTuple):
    """Among the arguments and results of that function, an array for each member."""

    array: Array


def _batched(batch: Batching, custom: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    class Stack(_Stack):
        """A class of its own tells these from the stacks of another batch."""

    top: Interpreter | None = current()

    def stack(x: Any) -> Any:
        return Stack(Array(batch.stacked(x._tensor))) if type(x) is Array else x

    def lowered(tree: Any) -> Any:
        is_batched = batch.follows
        return map_leaves(lambda x: stack(x) if is_batched(getattr(x, "_tensor", x)) else x, tree)

    def raised(tree: Any) -> Any:
        def member(x: Any) -> Any:
            if type(x) is not Stack:
                return Array(batch.adopted(x._tensor)) if type(x) is Array and not top else x
            return Array(batch.member(x.array._tensor))

        return map_leaves(member, tree, Stack)

    def run(function: Function, *given: Any, **named: Any) -> Any:
        given, named = raised((given, named))
        with batch.resumed(), seen_by(top or batch):
            return function(*given, **named)

    def results(tree: Any) -> Any:
        """If the members differ at all, each has a cotangent of its own for every result."""
        is_batched = differs or any(map(batch.follows, _tensors(tree)))
        return map_leaves(stack, tree) if is_batched else tree

    def fwd(*given: Any) -> tuple[Any, Any]:
        result, residuals = _pair(custom.name, _FWD_RETURNS, run(custom.fwd, *given))
        return results(result), lowered(residuals)

    def bwd(*given: Any) -> Any:
        what = f"{custom.name}: what bwd returns, like the arguments,"
        found = leaves_like(what, flags, run(custom.bwd, *given))
        has_members = any(leaves(map_leaves(lambda x: type(x) is Stack, given[-1], Stack)))

        def cotangent(g: Any, is_batched: bool) -> Any:
            if type(g) is not Array or not has_members:
                return g
            own = batch.stacked(g._tensor)
            return Stack(Array(own)) if is_batched else Array(own.backend.reduce("sum", own, (0,)))

        return rebuilt(flags, map(cotangent, found, leaves(flags)))

    def f(*given: Any, **named: Any) -> Any:
        return results(run(custom.f, *given, **named))

    def jvp(*given: Any) -> Any:
        return results(_pair(custom.name, _JVP_RETURNS, run(custom.jvp, *given)))

    differs = any(map(batch.follows, _tensors((args, kwargs))))
    primals = tuple([args[n] for n in custom.places(len(args))[1]])
    flags = map_leaves(lambda x: type(x) is Array and batch.follows(x._tensor), primals)
    f.__name__ = getattr(custom.f, "__name__", "a function")
    stacked = custom._replace(f=f, **({"fwd": fwd, "bwd": bwd, "jvp": jvp} if custom.jvp else {}))
    try:
        with seen_by(batch.parent):
            result = call_custom(stacked, *lowered((args, kwargs)))
            top = None
            return raised(result)
    finally:
        top = None  # the derivatives above are over by the time that `bwd` runs


# In a trace, a mark lets a derivative that comes later call the function again by its rule.


class _Marked(Compound, metaclass=Uninterned):
    """(*arguments, *results) -> copies of the results of a function that has a rule of its own."""

    call: Callable[..., tuple[Tensor, ...]]
    arguments: int

    def compute(self, *operands: Tensor) -> tuple[Tensor, ...]:
        return tuple([x.clone() for x in operands[self.arguments :]])

    def again(self, *operands: Tensor) -> tuple[Tensor, ...]:
        return self.call(*operands[: self.arguments])


@rule(_Marked, instead=_Marked.again, pure=False)
def _through_custom_rule(*_: Any) -> None:
    raise AssertionError("the function is always called again instead")


@batching_rule(_Marked)
def _again_for_each(batch: Batching, marked: _Marked, *operands: Tensor) -> tuple[Tensor, ...]:
    with seen_by(batch):
        results = marked.again(*operands)
    return tuple(map(batch.stacked, results))


def _traced(custom: Custom, args: Any, kwargs: Any) -> Any:
    copies = [x.clone() for x in _tensors((args, kwargs))]
    model, result = each_array(blank, (args, kwargs)), custom.f(*args, **kwargs)

    def again(*tensors: Tensor) -> tuple[Tensor, ...]:
        given = iter(tensors)
        found = call_custom(custom, *each_array(lambda _: next(given).clone(), model))
        return conform(tuple(_tensors(found)), types)

    if not (copies and (outputs := _tensors(result))):
        return result
    marked = _Marked(again, len(copies))(*copies, *outputs)
    types, rest = tuple([Type(x.dtype, x.layout) for x in marked]), iter(marked)
    return each_array(lambda _: next(rest), result)
