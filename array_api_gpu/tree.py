"""Functions on nested tuples, named tuples, lists, dicts and dataclasses.

Anything else is a leaf, but for None, which holds nothing. A dict's leaves come in the order of its
sorted keys. A field with `metadata={"static": True}` is not looked into.
"""

from ._api.tree_functions import leaves, map, ravel

__all__ = ["leaves", "map", "ravel"]
