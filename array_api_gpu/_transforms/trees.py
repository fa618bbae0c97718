"""Nested tuples, lists, dicts and dataclasses. Anything else is a leaf, but for None, which holds
nothing. A field with `metadata={"static": True}` is part of the nesting."""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

_PACKAGE = __name__.partition(".")[0] + "."


def is_nest(tree: object) -> bool:
    kind: Any = type(tree)
    return _is_nest_class(kind)


@functools.lru_cache(maxsize=1024)
def _is_nest_class(kind: type) -> bool:
    """The library's own dataclasses, such as primitives, are values."""
    is_users = dataclasses.is_dataclass(kind) and not kind.__module__.startswith(_PACKAGE)
    return is_users or issubclass(kind, (tuple, list, dict))


def _static_fields(nest: Any) -> list[str]:
    return [x.name for x in dataclasses.fields(nest) if x.metadata.get("static")]


def children(nest: Any) -> dict[Any, Any]:
    """What a nest holds, by position, key or attribute."""
    if isinstance(nest, dict):
        return nest
    if isinstance(nest, (tuple, list)):
        return dict(enumerate(nest))
    # An attribute that is no field counts too, since a copy would otherwise keep its old arrays.
    names = [x.name for x in dataclasses.fields(nest) if hasattr(nest, x.name)]
    static = _static_fields(nest)
    return {
        x: getattr(nest, x) for x in (*names, *getattr(nest, "__dict__", ())) if x not in static
    }


def static_part(nest: Any) -> tuple[Hashable, ...]:
    if isinstance(nest, (tuple, list, dict)):
        return ()
    return tuple([getattr(nest, name) for name in _static_fields(nest)])


def refill(nest: Any, items: dict[Any, Any]) -> None:
    """Give a list, a dict or a dataclass other `children`."""
    if isinstance(nest, list):
        nest[:] = items.values()
    elif isinstance(nest, dict):
        nest.clear()
        nest.update(items)
    else:
        for name in children(nest).keys() - items.keys():
            object.__delattr__(nest, name)
        for name, x in items.items():
            object.__setattr__(nest, name, x)


def map_leaves(function: Callable[[Any], Any], tree: Any, leaf: type | None = None) -> Any:
    """A nest of the class `leaf` counts as a leaf."""
    kind: type = type(tree)
    if kind is leaf or not is_nest(tree):
        return None if tree is None else function(tree)
    if isinstance(tree, (tuple, list)):
        items = [map_leaves(function, item, leaf) for item in tree]
        if isinstance(tree, list):
            return items
        return kind(*items) if hasattr(tree, "_fields") else tuple(items)
    mapped = copy.copy(tree)
    refill(mapped, {key: map_leaves(function, x, leaf) for key, x in children(tree).items()})
    return mapped


def leaves(tree: Any) -> list[Any]:
    if not is_nest(tree):
        return [] if tree is None else [tree]
    items = tree if isinstance(tree, (tuple, list)) else children(tree).values()
    return [x for item in items for x in leaves(item)]


def containers(tree: Any) -> list[Any]:
    """The nests in it that can change, each before those inside it."""
    if not is_nest(tree):
        return []
    inner = [x for item in children(tree).values() for x in containers(item)]
    return inner if isinstance(tree, tuple) else [tree, *inner]


def rebuilt(tree: Any, items: Iterable[Any]) -> Any:
    """`tree` with other leaves."""
    return map_leaves(functools.partial(next, iter(items)), tree)


def are_alike(a: Any, b: Any) -> bool:
    """Whether two trees differ at most in their leaves, and in the order of their keys."""
    if not (is_nest(a) and is_nest(b)):
        return not (is_nest(a) or is_nest(b)) and (a is None) == (b is None)
    same_kind = isinstance(a, list) == isinstance(b, list) and _matches(a, b)
    return same_kind and all(are_alike(x, children(b)[key]) for key, x in children(a).items())


def _matches(model: Any, nest: Any) -> bool:
    """Whether two nests have children in the same places."""
    families = (tuple, list), dict, type(model)
    kind = next(kind for kind in families if isinstance(model, kind))  # type: ignore[arg-type]
    if not isinstance(nest, kind):  # type: ignore[arg-type]
        return False
    return children(nest).keys() == children(model).keys() and static_part(nest) == static_part(
        model
    )


def leaves_like(what: str, model: Any, tree: Any, *, prefix: bool = False) -> list[Any]:
    """What `tree` holds where `model` has leaves.

    None may stand for any part of it. In a `prefix`, so may any leaf.
    """
    if tree is None or (prefix and not is_nest(tree)):
        return [tree] * len(leaves(model))
    if not is_nest(model):
        return [] if model is None else [tree]
    if not _matches(model, tree):
        raise TypeError(f"{what} must be {_description(model)}")
    given = children(tree)
    return [
        x
        for key, item in children(model).items()
        for x in leaves_like(what, item, given[key], prefix=prefix)
    ]


def _description(nest: Any) -> str:
    if isinstance(nest, dict):
        return f"a dict with the keys {list(nest)}"
    if isinstance(nest, (tuple, list)):
        return f"a tuple or list of length {len(nest)}"
    return f"a {type(nest).__qualname__} with the same static fields"
