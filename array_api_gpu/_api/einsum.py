"""Einstein summation."""

from __future__ import annotations

import collections
import functools
import string
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._core.dtypes import accumulator_of, convert_scalar, promote
from .._core.layout import Shape, strided
from .._core.tensor import Tensor
from .arguments import as_int, as_shape, operands_of, tensors_of
from .array_object import Array
from .composite import composite
from .contraction import contract, sum_over

__all__ = ["einsum"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase

# A label is a letter's place in _LETTERS. The axes of an ellipsis count back from -1.
Labels: TypeAlias = tuple[int, ...]
Path: TypeAlias = tuple[tuple[int, ...], ...]


@composite
def einsum(*operands: Any, optimize: bool | str | Sequence[Any] = True) -> Array:
    """Multiply arrays and sum over the axes that the subscripts leave out of the result.

    Call it as NumPy's: `einsum("ij,jk->ik", a, b)` or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    Operands are contracted two at a time, in the order that `numpy.einsum_path` gives for
    `optimize`: True or "greedy", "optimal", False for left to right, or a path of your own. A
    single operand with nothing to sum gives a view.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.einsum("ij,ij->i", x, x).tolist()
    [5.0, 25.0]
    """
    subscripts, arrays = _split_arguments(operands)
    tensors = _as_tensors(arrays)
    terms, output, sizes = _parse(subscripts, tuple(x.shape for x in tensors))
    dtype = promote(*(x.dtype for x in tensors))
    pending = [_distinct_axes(x, labels) for x, labels in zip(tensors, terms)]
    wanted = tuple(label for label in output if sizes[label] != 1)
    path = _choose_path(optimize, pending, wanted)

    # Only a lone product may start from the operands' own dtypes, and round to float16 itself.
    uses = collections.Counter(label for _, labels in pending for label in labels)
    if len(pending) > 2 or (len(pending) == 2 and any(uses[x] == 1 for x in uses.keys() - wanted)):
        pending = [(x.astype(accumulator_of(dtype)), labels) for x, labels in pending]
    for step in path:
        chosen = [pending[place] for place in sorted(step)]
        pending = [term for place, term in enumerate(pending) if place not in step]
        while len(chosen) > 1:
            needed = set(wanted).union(*(labels for _, labels in pending + chosen[2:]))
            chosen[:2] = [_contract_pair(*chosen[0], *chosen[1], needed)]
        pending += chosen
    result, labels = _keep(*pending[0], set(wanted))
    result = result.astype(dtype).permute(labels.index(label) for label in wanted)
    return Array(result.reshape(tuple(sizes[label] for label in output)))


def _split_arguments(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts as a string, and the arrays."""
    if len(operands) < 2:
        raise ValueError('einsum: needs subscripts and an array, as in einsum("ii->", x)')
    if isinstance(operands[0], str):
        return operands[0], operands[1:]
    inputs = ",".join(map(_spell, operands[1::2]))
    if len(operands) % 2:
        return f"{inputs}->{_spell(operands[-1])}", operands[:-1:2]
    return inputs, operands[::2]


def _as_tensors(values: Sequence[Any]) -> list[Tensor]:
    """A scalar becomes a 0-d operand, and promotes as it does in a product."""
    operands = operands_of("einsum", *values)
    first, *_ = tensors_of("einsum", *(Array(x) for x in operands if type(x) is Tensor))
    dtype = promote(*(x.dtype if type(x) is Tensor else type(x) for x in operands))
    return [
        x
        if type(x) is Tensor
        else first.backend.full((), convert_scalar("einsum", x, dtype), dtype)
        for x in operands
    ]


def _spell(sublist: Any) -> str:
    if not isinstance(sublist, (tuple, list, range)):
        raise TypeError(
            "einsum: needs a string of subscripts first, or a list of labels after each array; "
            f"got {type(sublist).__name__}"
        )
    letters = []
    for item in sublist:
        if item is Ellipsis:
            letters.append("...")
        elif 0 <= (number := as_int("einsum", "a label", item)) < len(_LETTERS):
            letters.append(_LETTERS[number])
        else:
            raise ValueError(f"einsum: labels must be from 0 to {len(_LETTERS) - 1}, got {number}")
    return "".join(letters)


@functools.lru_cache(maxsize=1024)
def _parse(
    subscripts: str, shapes: tuple[Shape, ...]
) -> tuple[list[Labels], Labels, dict[int, int]]:
    """The labels of each operand and of the result, and each label's size."""
    inputs, arrow, result = subscripts.replace(" ", "").partition("->")
    texts = inputs.split(",")
    if len(texts) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} names {len(texts)} operands, got {len(shapes)}")
    terms = []
    for text, shape in zip(texts, shapes):
        terms.append(_labels(text, len(shape) - len(text.replace("...", ""))))
        if len(terms[-1]) != len(shape):
            raise ValueError(
                f"einsum: {text!r} does not fit shape {shape}; give one letter for each axis, "
                "or ... for several"
            )
    sizes = _sizes(terms, shapes)

    unnamed = sum(label < 0 for label in sizes)
    if arrow:
        output = _labels(result, unnamed)
        if len(set(output)) < len(output) or not set(output) <= sizes.keys():
            raise ValueError(
                f"einsum: each letter of the result {result!r} must appear in it once, "
                f"and in {inputs!r}"
            )
    else:
        uses = collections.Counter(label for labels in terms for label in labels)
        output = tuple(sorted(label for label in uses if label < 0 or uses[label] == 1))
    as_shape("einsum", [sizes[label] for label in output])
    return terms, output, sizes


def _labels(text: str, unnamed: int) -> Labels:
    before, ellipsis, after = text.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise ValueError(f"einsum: {text!r} may hold only letters and one ...")
    middle = range(-unnamed, 0) if ellipsis else ()
    return (*map(_LETTERS.index, before), *middle, *map(_LETTERS.index, after))


def _sizes(terms: Sequence[Labels], shapes: Sequence[Shape]) -> dict[int, int]:
    """Between operands, but not within one, a size of 1 is broadcast."""
    sizes: dict[int, int] = {}
    for labels, shape in zip(terms, shapes):
        own: dict[int, int] = {}
        for label, n in zip(labels, shape):
            known = sizes.get(label, 1)
            if own.setdefault(label, n) != n or (n != known and 1 not in (n, known)):
                name = "an axis of ..." if label < 0 else repr(_LETTERS[label])
                raise ValueError(
                    f"einsum: {name} has sizes {known} and {n} in shapes "
                    f"{', '.join(map(str, shapes))}; make them equal"
                )
            sizes[label] = known if n == 1 else n
    return sizes


def _distinct_axes(x: Tensor, labels: Labels) -> tuple[Tensor, Labels]:
    """A view without axes of size 1, along the diagonal of each repeated label."""
    sizes: dict[int, int] = {}
    strides: dict[int, int] = collections.defaultdict(int)
    for label, n, stride in zip(labels, x.shape, x.strides):
        if n != 1:
            sizes[label] = n
            strides[label] += stride
    return x.view(strided(tuple(sizes.values()), tuple(strides.values()))), tuple(sizes)


def _choose_path(optimize: Any, terms: Sequence[tuple[Tensor, Labels]], output: Labels) -> Path:
    """The operands of each step. They leave the list, and their result joins its end."""
    if isinstance(optimize, (tuple, list)):
        return _checked_path(optimize, len(terms))
    if not isinstance(optimize, (bool, str)):
        raise TypeError(
            f"einsum: optimize must be a bool, a string or a path, got {type(optimize).__name__}"
        )
    if optimize not in (True, False, "greedy", "optimal"):
        raise ValueError(f'einsum: optimize must be "greedy" or "optimal", got {optimize!r}')
    if len(terms) <= 2 or not optimize:
        return (tuple(range(len(terms))),)
    method = "optimal" if optimize == "optimal" else "greedy"
    return _numpy_path(method, tuple((x.shape, labels) for x, labels in terms), output)


@functools.lru_cache(maxsize=1024)
def _numpy_path(method: str, terms: tuple[tuple[Shape, Labels], ...], output: Labels) -> Path:
    used = sorted({label for _, labels in terms for label in labels})
    if len(used) > len(_LETTERS) or any(0 in shape for shape, _ in terms):
        return (tuple(range(len(terms))),)
    arguments: list[Any] = []
    for shape, labels in terms:
        arguments += np.broadcast_to(False, shape), [used.index(label) for label in labels]
    arguments.append([used.index(label) for label in output])
    # Under a memory limit NumPy would leave steps of many operands, which no kernel computes.
    path, _ = np.einsum_path(*arguments, optimize=(method, sys.maxsize))
    return tuple(path[1:])


def _checked_path(path: Sequence[Any], count: int) -> Path:
    steps = []
    valid = bool(path) and isinstance(path[0], str) and path[0] == "einsum_path"
    for step in path[1:]:
        places = step if isinstance(step, (tuple, list)) else ()
        steps.append(tuple(as_int("einsum", "a step of the path", place) for place in places))
        valid = valid and 0 < len(places) == len(set(steps[-1]).intersection(range(count)))
        count -= len(places) - 1
    if not valid or count != 1:
        raise ValueError(
            "einsum: a path must contract all operands to one, as "
            '["einsum_path", (1, 2), (0, 1)] does for three'
        )
    return tuple(steps)


def _keep(x: Tensor, labels: Labels, needed: set[int]) -> tuple[Tensor, Labels]:
    """Sum over the axes whose labels are not needed."""
    axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    return sum_over(x, axes), tuple(label for label in labels if label in needed)


def _contract_pair(
    a: Tensor, of_a: Labels, b: Tensor, of_b: Labels, needed: set[int]
) -> tuple[Tensor, Labels]:
    a, of_a = _keep(a, of_a, needed.union(of_b))
    b, of_b = _keep(b, of_b, needed.union(of_a))
    batch = [label for label in of_a if label in of_b and label in needed]
    summed = [label for label in of_a if label not in needed]
    free = [label for label in of_a + of_b if (label in of_a) != (label in of_b)]
    contracting, shared = (
        (tuple(map(of_a.index, labels)), tuple(map(of_b.index, labels)))
        for labels in (summed, batch)
    )
    return contract(a, b, contracting, shared), (*batch, *free)
