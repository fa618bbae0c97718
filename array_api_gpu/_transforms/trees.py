"""Nested tuples, lists and dicts. Anything else is a leaf, but for None, which holds nothing."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any

_NESTS = (tuple, list, dict)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if not isinstance(tree, _NESTS):
        return None if tree is None else function(tree)
    if isinstance(tree, dict):
        mapped = copy.copy(tree)
        mapped.update({key: map_leaves(function, item) for key, item in tree.items()})
        return mapped
    items = [map_leaves(function, item) for item in tree]
    if isinstance(tree, list):
        return items
    return type(tree)(*items) if hasattr(tree, "_fields") else tuple(items)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def containers(tree: Any) -> list[Any]:
    """The lists and dicts in it, each before those inside it."""
    if not isinstance(tree, _NESTS):
        return []
    inner = [
        x for item in (tree.values() if isinstance(tree, dict) else tree) for x in containers(item)
    ]
    return inner if isinstance(tree, tuple) else [tree, *inner]


def rebuilt(tree: Any, items: Iterable[Any]) -> Any:
    """`tree` with other leaves."""
    return map_leaves(functools.partial(next, iter(items)), tree)


def leaves_like(what: str, model: Any, tree: Any) -> list[Any]:
    """What `tree` holds where `model` has leaves. None may stand for any part of it."""
    if tree is None:
        return [None] * len(leaves(model))
    if isinstance(model, dict):
        if isinstance(tree, dict) and tree.keys() == model.keys():
            return [x for key in model for x in leaves_like(what, model[key], tree[key])]
        raise TypeError(f"{what} must be a dict with the keys {list(model)}")
    if isinstance(model, (tuple, list)):
        if isinstance(tree, (tuple, list)) and len(tree) == len(model):
            return [x for pair in zip(model, tree) for x in leaves_like(what, *pair)]
        raise TypeError(f"{what} must be a tuple or list of length {len(model)}")
    return [] if model is None else [tree]
