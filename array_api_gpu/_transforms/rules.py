"""How a primitive or an elementwise operation declares its derivative.

A cotangent of a complex `x` is dL/d(real x) + i dL/d(imag x). Rules are written with tensors'
operations, so they are fused, and can be differentiated in turn.

    @rule(Matmul, needs={0: [1], 1: [0]})
    def _matmul(call, g, a, b):
        return call.wants(0) and product(g, adjoint(b)), call.wants(1) and product(adjoint(a), g)

    partials(ops.DIVIDE, lambda g, y: g / y, lambda g, y, out: -g * out / y)
    constant("its result is integers", Argsort, Search)
    missing("it is a median of medians; use sort", Pivot)

A function of several primitives gets a rule of its own by being a `_core.compound.Compound`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

from .._core.operation import Op
from .._core.primitives import Primitive
from .._core.tensor import Tensor
from .memo import compiled

RESULT = -1
"""Among the places of the operands that a rule needs, the call's result."""
ALL = range(1 << 10)
"""The places of all the operands."""

Kind: TypeAlias = type[Primitive] | Op
Needs: TypeAlias = Iterable[int] | Mapping[int, Iterable[int]] | Callable[[Any], Iterable[int]]
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Call:
    """What a rule knows of the call that it differentiates."""

    __slots__ = ("operands", "primitive", "result", "sources", "support")

    primitive: Any
    operands: list[Any]
    sources: list[Any]
    """For each operand, where its cotangent goes, or None if it has none."""
    result: Any
    """None unless the rule needs it."""
    support: Tensor | None
    """For a single result, a mask of the elements that matter, if one is known."""

    def wants(self, place: int) -> bool:
        """Whether the operand at `place` needs a cotangent."""
        return self.sources[place] is not None


class Partial(NamedTuple):
    """The cotangent of one operand of an elementwise operation."""

    operand: int
    needs: Sequence[int]
    plain: Callable[..., Any]
    """The formula, for real values of the result's dtype."""
    general: Callable[..., Any]
    scalars: bool


class Rule:
    """A pullback, and the values that the tape must keep for it."""

    def __init__(
        self,
        pullback: Callable[..., Any] | None,
        needs: Needs = (),
        instead: Callable[..., Any] | None = None,
        reason: str | None = None,
    ) -> None:
        self.pullback = pullback
        self.instead = instead
        self.reason = reason
        self.partials: Sequence[Partial] = ()
        """What an elementwise operation may have in place of a pullback."""
        self._needs = needs
        self._known: dict[int, frozenset[int]] = {}

    def needs(self, primitive: Any, wanted: int) -> frozenset[int]:
        """The places to keep, given a bit for each operand that needs a cotangent."""
        if (places := self._known.get(wanted)) is None:
            if callable(needs := self._needs):
                return frozenset(needs(primitive))
            if isinstance(needs, Mapping):
                needs = [place for n in needs if wanted >> n & 1 for place in needs[n]]
            places = self._known[wanted] = frozenset(needs)
        return places


RULES: dict[Any, Rule] = {}


def rule(
    *kinds: Kind, needs: Needs = (), instead: Callable[..., Any] | None = None, pure: bool = True
) -> Callable[[_Function], _Function]:
    """Register `pullback(call, g, *operands)`, which gives the operands' cotangents.

    `g` is the result's cotangent, with any strides, and must not be written to. For several
    results it is a flat list, with None for those that have none. `needs` lists the operands whose
    values the rule reads, and `RESULT`; as a dict, it does so for each operand's cotangent, and as
    a function, for each primitive. The other tensors have only a dtype and a layout.

    It returns a tensor for the first operand, or a sequence for the leading ones. Each is summed
    over broadcast axes and cast as needed. None or False stands for zero, and a function adds the
    cotangent in place to the tensor that it is given, which is laid out like the operand. A rule
    that chooses among elements returns a `Masked` cotangent.

    If the primitive writes to its first operand, `g` is that operand's cotangent, and the rule
    changes it in place to what it was before the write.

    `instead(primitive, *operands)` may compute the result by other calls, which are then
    differentiated in its place, or return None. A `pure` rule has no side effect, and is compiled.
    """

    def register(pullback: _Function) -> _Function:
        for kind in kinds:
            compiles = pure and not kind.written
            RULES[kind] = Rule(_compiled(pullback) if compiles else pullback, needs, instead)
        return pullback

    return register


def _compiled(pullback: Callable[..., Any]) -> Callable[..., Any]:
    @compiled
    def spelled_out(primitive: Any, wanted: Any, result: Any, support: Any, *rest: Any) -> Any:
        call = Call()
        call.primitive, call.sources, call.support = primitive, wanted, support
        call.result = result
        return pullback(call, *rest)

    def pull(call: Call, g: Any, *operands: Any) -> Any:
        wanted = tuple([x and True for x in call.sources])
        return spelled_out(call.primitive, wanted, call.result, call.support, g, *operands)

    return pull


def constant(reason: str, *kinds: Kind) -> None:
    """State why no gradient passes through these. Their results count as constants."""
    RULES.update(dict.fromkeys(kinds, Rule(None, reason=reason)))


def missing(reason: str, *kinds: Kind) -> None:
    """State why these have no rule, and what to do. A gradient that reaches one raises."""
    RULES.update(dict.fromkeys(kinds, _refusal(reason)))


def _refusal(reason: str) -> Rule:
    return Rule(lambda call, *_: refuse(call.primitive, reason), reason=reason)


def refuse(primitive: Any, reason: str) -> NoReturn:
    raise NotImplementedError(
        f"{primitive.name} cannot be differentiated: {reason}. Give the function a rule with "
        "custom_vjp, or pass its input through stop_gradient"
    )


UNKNOWN = _refusal("it has no rule")
_PLACES = {"x": 0, "y": 1, "z": 2, "out": RESULT}


def partials(
    op: Kind,
    *formulas: Callable[..., Any] | str | None,
    analytic: bool = True,
    scalars: bool = False,
) -> None:
    """Register an elementwise operation's cotangent for each operand.

    A formula takes `g`, and then those that it needs of `x`, `y`, `z` (the operands) and `out`, by
    these names. None stands for zero, and a string says why a derivative is missing. The formulas
    of an `analytic` function are the real ones: they are given conjugates. Python scalars become
    tensors, unless the formulas take `scalars`.
    """
    made = RULES[op] = Rule(None)

    def general(formula: Any) -> Callable[..., Any]:
        if isinstance(formula, str):
            return lambda g: refuse(op, formula)
        return lambda g, *values: formula(g, *[prepared(x, g) for x in values])

    def prepared(x: Any, g: Tensor) -> Any:
        if type(x) is not Tensor:
            x = x.conjugate()
            return x if scalars else g.backend.full((), x, g.dtype)
        return x.conj().astype(g.dtype) if analytic else x

    def partial(n: int, formula: Any) -> Partial:
        plain = formula if callable(formula) else general(formula)
        return Partial(n, _places_of(formula), compiled(plain), compiled(general(formula)), scalars)

    made.partials = [partial(n, f) for n, f in enumerate(formulas) if f is not None]


def _places_of(formula: Any) -> Sequence[int]:
    if not callable(formula):
        return ()
    code = formula.__code__
    return [_PLACES[name] for name in code.co_varnames[1 : code.co_argcount]]
