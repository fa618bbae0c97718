"""`xp.tree`."""

from __future__ import annotations

import collections
import contextlib
import itertools
import math
from collections.abc import Callable
from typing import Any

from .._transforms import trees
from .array_object import Array
from .creation_functions import asarray
from .data_type_functions import astype
from .implicit import is_uploadable, not_an_array
from .manipulation_functions import concat, reshape
from .signatures import NUMBERS


def map(f: Callable[..., Any], tree: Any, /, *rest: Any) -> Any:
    """`tree`, with `f` applied to each leaf and to what the other trees have in its place.

    >>> map(lambda x, y: x + y, {"a": 1, "b": (2, 3)}, {"a": 10, "b": (20, 30)})
    {'a': 11, 'b': (22, 33)}
    """
    if not callable(f):
        raise TypeError(f"tree.map: needs a function, got {type(f).__name__}")
    what = "tree.map: each further tree, like the first,"
    others = [trees.leaves_like(what, tree, x) for x in rest]
    return trees.rebuilt(tree, [f(*items) for items in zip(trees.leaves(tree), *others)])


def leaves(tree: Any, /) -> list[Any]:
    """The leaves of a tree, from the left.

    >>> leaves({"b": [2, None], "a": 1})
    [1, 2]
    """
    return trees.leaves(_in_order(tree))


def ravel(tree: Any, /) -> tuple[Array, Callable[[Array], Any]]:
    """All the elements of a tree's arrays and numbers as one vector, and the function that puts
    those of such a vector back in their nests, shapes and dtypes.

    >>> vector, unravel = ravel({"w": asarray([[1.0, 2.0]]), "b": 3.0})
    >>> vector.tolist(), unravel(2 * vector)["w"].tolist()
    ([3.0, 1.0, 2.0], [[2.0, 4.0]])
    """
    ordered = _in_order(tree)
    items = trees.leaves(ordered)
    for x in items:
        if type(x) is not Array and type(x) not in NUMBERS and not is_uploadable(x):
            raise not_an_array("tree.ravel", x, "arrays and numbers")
    device = next((x.device for x in items if type(x) is Array), None)
    arrays = [x if type(x) is Array else asarray(x, device=device) for x in items]
    vector = concat([reshape(x, (-1,)) for x in arrays]) if arrays else asarray([])
    shapes, size = [x.shape for x in arrays], vector.size
    # With one dtype throughout, a vector of any other dtype keeps its own.
    dtypes = [x.dtype for x in arrays] if len({x.dtype for x in arrays}) > 1 else None
    ends = list(itertools.accumulate([math.prod(shape) for shape in shapes], initial=0))
    model, original = trees.map_leaves(id, ordered), trees.map_leaves(id, tree)

    def unravel(flat: Array, /) -> Any:
        if type(flat) is not Array or flat.shape != (size,):
            got = f"shape {flat.shape}" if type(flat) is Array else type(flat).__name__
            raise ValueError(f"unravel: needs an array of shape {(size,)}, got {got}")
        parts = [reshape(flat[a:b], shape) for a, b, shape in zip(ends, ends[1:], shapes)]
        wanted = dtypes or [flat.dtype] * len(parts)
        found = [astype(x if t.kind == "c" else x.real, t) for x, t in zip(parts, wanted)]
        return trees.rebuilt(original, trees.leaves_like("", original, trees.rebuilt(model, found)))

    return vector, unravel


def _in_order(tree: Any) -> Any:
    """With the keys of its dicts sorted, so that equal trees have their leaves in one order."""
    tree = trees.map_leaves(lambda x: x, tree)
    for nest in trees.containers(tree):
        if isinstance(nest, dict) and not isinstance(nest, collections.OrderedDict):
            with contextlib.suppress(TypeError):  # keys that have no order keep the dict's own
                trees.refill(nest, {key: nest[key] for key in sorted(nest)})
    return tree
