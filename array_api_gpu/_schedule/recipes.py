"""Results that outlive their window unstored, as the calls that would compute them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from .._core.dtypes import UINT8, DType
from .._core.layout import contiguous
from .._core.operation import COPIES
from .._core.program import Operand
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor
from .window import Node, Window

Update: TypeAlias = tuple[Any, str, Any]
"""The arguments of `setattr`."""


class Recipe(NamedTuple):
    """A call on storages that nobody else can write. None of its tensors is a user's."""

    primitive: AnyPrimitive
    operands: list[Any]
    output: int
    """Which of the call's outcomes is meant: the operands that it writes, and then its results."""


class Deferred(NamedTuple):
    """A version of a storage that is left as a recipe."""

    call: int
    """The number of the call that makes it."""
    output: int
    sources: tuple[int, ...]
    """For each tensor operand, the version that it reads: a kept one, or an earlier of these."""
    slot: int | None
    """The storage that ends up with it, if that is still referenced."""
    is_costly: bool = False
    """Whether computing it takes longer than reading it would."""


def whole(backend: Backend, storage: Storage, dtype: DType) -> Tensor:
    dtype = UINT8 if storage.nbytes % dtype.itemsize else dtype
    return Tensor(backend, storage, dtype, contiguous((storage.nbytes // dtype.itemsize,)))


def recipe_updates(
    backend: Backend,
    window: Window,
    calls: Sequence[Node],
    kept: Sequence[Storage],
    deferred: Sequence[Deferred],
) -> tuple[list[Update], list[tuple[Storage, Storage | None]]]:
    """What turns the window's storages into recipes. Also each version in order, with the storage
    of the window that has the same contents."""
    versions, updates = list(kept), list[Update]()
    made: list[tuple[Storage, Storage | None]] = []
    read_again = {version for each in deferred for version in each.sources}
    for call, output, sources, slot, is_costly in deferred:
        node = calls[call]
        primitive, types, _, results = node.equation
        read = map(versions.__getitem__, sources)
        operands = [
            Tensor(backend, next(read), x.dtype, x.layout, value) if type(x) is Operand else value
            for x, value in zip(types, window.values(node))
        ]
        written = [operands[place] for place in primitive.written]
        outcomes = [(x.dtype, x.storage.nbytes) for x in written]
        dtype, nbytes = [*outcomes, *[(x.dtype, x.nbytes) for x in results]][output]
        version, recipe = Storage.of(nbytes), Recipe(primitive, operands, output)
        version.recipe, owner = recipe, None if slot is None else window.storages[slot]
        if owner is None:
            made.append((version, None))
        elif len(versions) not in read_again:
            made.append((owner, None))
        elif primitive is COPIES[dtype]:
            made.append((version, owner))  # a copy of it would lengthen the recipe at every window
        else:  # a copy, so that the contents are computed once
            source = whole(backend, version, dtype)
            # In its own shape, a broadcast result still fuses with its users.
            if output >= len(written):
                layout = results[output - len(written)].layout
                source = source.view(layout) if layout.is_contiguous and layout.shape else source
            recipe = Recipe(COPIES[source.dtype], [source], 0)
            made.append((version, owner))
        if owner:
            updates += (owner, "recipe", recipe), (owner, "allocation", None)
            updates.append((owner, "deferrals", owner.deferrals + 1 if is_costly else 0))
        versions.append(version)
    return updates, made


def defer_everything(window: Window, live: bytes) -> tuple[list[int], list[Deferred]]:
    """The slots that are in memory, and every version that the window would make from them."""
    inputs = [node.slot for node in window.node.path() if node.is_input]
    current = {slot: number for number, slot in enumerate(inputs)}
    deferred: list[Deferred] = []
    for call, node in enumerate(window.node.calls()):
        equation = node.equation
        sources = tuple(map(current.__getitem__, equation.reads()))
        outcomes = {slot: n for n, slot in enumerate([*equation.writes(), *equation.makes()])}
        for slot, output in outcomes.items():
            current[slot] = len(inputs) + len(deferred)
            deferred.append(Deferred(call, output, sources, None))
    for slot, version in current.items():
        if live[slot] and (number := version - len(inputs)) >= 0:
            deferred[number] = deferred[number]._replace(slot=slot)
    return inputs, deferred
