"""The derivatives of entries that are not stored because they are zero.

A sum stores no entry that cancels, whether or not a gradient is being taken. Such an entry may
still have a derivative, so the matrix then gets a *shadow*: the same matrix, with those zeros
stored. Each operation is done on both. Its values come from the matrix, and its derivatives from
the shadow.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..._api.array_object import Array
from ..._core.sparse import Carried, Tie
from ._algebra import Rows
from ._tracing import Version, is_traced, is_tracing, outside_traces

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Shadowed:
    """A sparse matrix that may have a shadow, which is of the same class and has none itself."""

    _held: Rows
    _version: Version
    _shadow: Any = None

    @property
    def _rows(self) -> Rows:
        self._version.watch()
        return self._held

    @_rows.setter
    def _rows(self, rows: Rows) -> None:
        if "_held" not in vars(self):
            self._version = Version()
        elif rows is not self._held and not is_tracing():  # a trace changes only its own matrices
            self._version.number += 1
        self._held = rows

    def _live_shadow(self) -> Any:
        """The shadow, for as long as it carries a derivative. One made in a trace does."""
        if self._shadow is not None and not is_traced(data := self._shadow._rows.data):
            with outside_traces():
                if Carried()(data) is None:
                    self._shadow = None
        return self._shadow

    def _without_shadow(self) -> Any:
        """A matrix that shares these entries."""
        bare = object.__new__(type(self))
        vars(bare).update(vars(self), _shadow=None)
        return bare

    def _refuse_shadow(self, function: str) -> None:
        if self._live_shadow() is not None:
            raise TypeError(
                f"{function}: a gradient is being taken through entries of this matrix that are "
                "zero and not stored, and would be lost. Use the matrix's own operations or "
                "toarray(), or make it from (data, (row, col)), which keeps zeros"
            )


def shadowed(function: _Function) -> _Function:
    """For a function of sparse matrices that returns a sparse or a dense array."""

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        for x in arguments:
            if isinstance(x, Shadowed) and x._live_shadow() is not None:
                return _on_both(function, arguments, named)
        return function(*arguments, **named)

    return cast(_Function, call)


def _on_both(function: Callable[..., Any], arguments: Any, named: Any) -> Any:
    bare, shadows = list(arguments), list(arguments)
    for n, x in enumerate(arguments):
        if isinstance(x, Shadowed) and x._shadow is not None:
            bare[n], shadows[n] = x._without_shadow(), x._shadow
    result, shadow = function(*bare, **named), function(*shadows, **named)
    if result is bare[0]:
        return arguments[0]
    if isinstance(result, Shadowed):
        result._shadow = shadow if shadow._shadow is None else shadow._shadow
    elif isinstance(result, Array):
        result = Array(Tie()(result._tensor, shadow._tensor))
    return result
