"""Binary search."""

from __future__ import annotations

from ..._core.dtypes import INT64, real_of
from ..._core.errors import LimitError
from ..._core.tensor import Tensor
from ..launch import launch, planned
from ..paging import MAX_SPAN
from .pieces import bits_of, flat, groups_for, halves, pieces


def search(ordered: Tensor, needles: Tensor, *, right: bool) -> Tensor:
    found = _search(ordered, flat(needles), right)
    return found.bounded((0, ordered.size)).reshape(needles.shape)


@planned
def _search(ordered: Tensor, needles: Tensor, right: bool) -> Tensor:
    dtype, found = ordered.dtype, needles.backend.empty(needles.shape, INT64)
    try:
        if ordered.size > MAX_SPAN:
            raise LimitError("too many elements for one launch")
        for piece in pieces(needles):
            out = found.narrow(0, *piece)
            launch(
                "sort/search",
                groups_for(out.size),
                reads={"ordered": ordered, "needles": needles.narrow(0, *piece)},
                writes={"out": out},
                params={"size": out.size, "length": ordered.size, "step": ordered.strides[0]},
                options={
                    "T": dtype,
                    "R": real_of(dtype),
                    "U": bits_of(dtype),
                    "floating": True,
                    "right": right,
                },
                work=out.size * 16 * (ordered.size.bit_length() + 1),
            )
    except LimitError:
        first, second = halves(ordered, 0)
        return _search(first, needles, right) + _search(second, needles, right)
    return found
