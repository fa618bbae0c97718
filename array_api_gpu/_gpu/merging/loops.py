"""Maps and reductions as loops over a shape, and two such loops as one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..._core.layout import Shape, may_overlap, same
from ..._core.program import Parameter
from ..._schedule.fusion import MAX_CODE
from ..._schedule.tasks import Buffer, Expression, LaunchTask, MapTask, Operation, Region, Task
from ..reduce.plan import ReductionStage

# Past this cost a kernel no longer works on vectors.
_MAX_COST = 160
# A reduction has up to four copies of its expression.
_MAX_CODE = MAX_CODE // 4
_MAX_FOLDS = 8


class Access(NamedTuple):
    region: Region
    writes: bool
    in_step: bool
    """Whether each turn of the loop touches just its own element of the region."""


class Fold(NamedTuple):
    """One reduction of a loop."""

    stage: ReductionStage
    outputs: Sequence[Region]
    epilogue: FusedLoop | None = None


class FusedLoop(NamedTuple):
    shape: Shape
    expression: Expression
    """Its results are one for each target, and then the inputs of each fold."""
    targets: Sequence[Region]
    folds: Sequence[Fold] = ()
    spent: Collection[Buffer] = ()
    """The buffers whose contents no later task reads."""

    @classmethod
    def of(cls, task: Task) -> FusedLoop | None:
        if isinstance(task, MapTask):
            return cls(task.targets[0].layout.shape, task.expression, task.targets, (), task.spent)
        stage, operands = task.launcher.spec, task.operands
        if type(stage) is not ReductionStage:
            return None
        count = len(stage.outputs)
        expression = task.fused or Expression.loading(*operands[:-count])
        return cls(stage.shape, expression, (), [Fold(stage, operands[-count:])])

    @property
    def loads(self) -> list[Region]:
        return [x for _, kind, x in self.expression.sources if kind == "load"]

    def accesses(self) -> list[Access]:
        found = _reads(self.expression) + [Access(x, True, True) for x in self.targets]
        for fold in self.folds:
            found += [Access(x, True, False) for x in fold.outputs]
            found += _out_of_step(fold.epilogue)
        return found


class OpaqueLaunch(NamedTuple):
    """Any other launch."""

    task: LaunchTask
    epilogue: FusedLoop | None = None

    def accesses(self) -> list[Access]:
        launcher, operands, fused = self.task
        found = [Access(x, mode != "read", False) for (_, mode), x in zip(launcher.ports, operands)]
        found += [Access(x.region, False, False) for x in _reads(fused)] if fused else []
        return found + _out_of_step(self.epilogue)


def _reads(expression: Expression) -> list[Access]:
    sources = expression.sources
    return [Access(x, False, kind == "load") for _, kind, x in sources if kind != "index"]


def _out_of_step(epilogue: FusedLoop | None) -> list[Access]:
    return [Access(x, writes, False) for x, writes, _ in epilogue.accesses()] if epilogue else []


def clashes(earlier: Sequence[Access], later: Sequence[Access]) -> Iterator[tuple[Access, Access]]:
    """The pairs whose order matters."""
    for first in earlier:
        a = first.region
        for second in later:
            b = second.region
            if a.buffer is b.buffer and (first.writes or second.writes):
                # Threads must not share even a word, unless they are in one loop.
                by_words = a.dtype.itemsize == b.dtype.itemsize >= 4
                if not by_words or may_overlap(a.layout, b.layout, b.offset - a.offset):
                    yield first, second


def is_same(a: Region, b: Region) -> bool:
    alike = a.buffer is b.buffer and a.dtype is b.dtype
    return alike and same(a.layout, b.layout) and a.offset == b.offset


def joined(a: FusedLoop, b: FusedLoop) -> FusedLoop | None:
    """One loop that does the work of `a` and then that of `b`, if that is possible and pays."""
    folds, targets = [*a.folds, *b.folds], [*a.targets, *b.targets]
    costs = a.expression.cost, b.expression.cost
    sizes = a.expression.code_size, b.expression.code_size
    if (
        a.shape != b.shape
        or len(folds) > _MAX_FOLDS
        or sum(costs) > max(_MAX_COST, max(costs) + 32)
        or sum(sizes) > max(_MAX_CODE, min(max(sizes) + _MAX_CODE // 8, MAX_CODE))
    ):
        return None
    if folds and (a.expression.has_loops or b.expression.has_loops):
        return None
    if a.folds and b.folds and a.folds[0].stage.order != b.folds[0].stage.order:
        return None
    pairs = list(clashes(a.accesses(), b.accesses()))
    for first, second in pairs:
        in_step = first.in_step and second.in_step and is_same(first.region, second.region)
        # Maps that depend on each other are fusion's business: joined, they would seldom recur.
        if not folds or not in_step or (first.writes and second.writes):
            return None
    if folds and not (pairs or _share_a_pass(a, b)):
        return None
    if folds and any(x.dtype.itemsize < 4 for x in targets):
        return None
    expression = _concatenated(a, b)
    if expression is None:
        return None
    # All threads of a deviance read a row's first element.
    overwrites = {x.buffer for x in targets} & {x.region.buffer for x in expression.sources}
    if overwrites and any(fold.stage.kind == "deviance" for fold in folds):
        return None
    return FusedLoop(a.shape, expression, targets, folds)


def _share_a_pass(a: FusedLoop, b: FusedLoop) -> bool:
    if a.folds and b.folds and a.folds[0].stage.merging:
        return True
    return share_their_reads(a, b)


def share_their_reads(a: FusedLoop, b: FusedLoop) -> bool:
    """Whether both load one whole array, or both reduce work on the same broadcast ones."""
    fewer, more = sorted([a.loads, b.loads], key=len)
    shared = [x for x in fewer if any(is_same(x, y) for y in more)]
    if a.folds and b.folds and 0 < len(shared) == len(fewer):
        return True
    return not all(x.layout.is_broadcast for x in shared)


def _concatenated(a: FusedLoop, b: FusedLoop) -> Expression | None:
    """Both expressions, with what they share once. `b` takes what `a` stores from its variables."""
    first, second = a.expression, b.expression
    sources, scalars, operations = [*first.sources], [*first.scalars], [*first.operations]
    dtypes = {f"v{n}": x.signature.output for n, x in enumerate(operations)}
    dtypes |= {x.name: x.region.dtype for x in sources}
    known = [("load", target, name) for target, name in zip(a.targets, first.results)]
    known += [(kind, region, name) for name, kind, region in sources]
    names: dict[str, str] = {}
    for source in second.sources:
        name = next((n for k, x, n in known if k == source.kind and is_same(x, source.region)), "")
        if name and dtypes[name] is not source.region.dtype:  # it is cast as it is stored
            return None
        if not name:
            sources.append(source._replace(name=(name := f"in{len(sources)}")))
        names[source.name] = name
    arguments = {x: n for n, (_, x) in enumerate(scalars) if type(x) is Parameter}
    for number, (dtype, x) in enumerate(second.scalars):
        place = arguments.get(x, len(scalars))
        names[f"s{number}"] = f"s{place}"
        if place == len(scalars):
            scalars.append((dtype, x))
    numbers = {operation: number for number, operation in enumerate(operations)}
    for number, (signature, operands) in enumerate(second.operations):
        operation = Operation(signature, tuple([names[x] for x in operands]))
        if operation not in numbers:
            numbers[operation] = len(operations)
            operations.append(operation)
        names[f"v{number}"] = f"v{numbers[operation]}"
    ours, theirs = first.results, tuple([names[x] for x in second.results])
    n, m = len(a.targets), len(b.targets)
    results = ours[:n] + theirs[:m] + ours[n:] + theirs[m:]
    cost, code_size = first.cost + second.cost, first.code_size + second.code_size
    return Expression(sources, scalars, tuple(operations), results, cost, code_size)
