"""The kernel family behind each primitive, and the graph on which they are planned."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from .._core import primitives
from .._core.accumulation import ScatterAdd
from .._core.distances import Distances
from .._core.layout import contiguous
from .._core.lu import Lu, RowOrder
from .._core.polyphase import Polyphase
from .._core.recurrence import Recurrence, SolveTridiagonal
from .._core.sparse import SegmentSum, SparseProduct
from .._core.tensor import Tensor
from .._core.triangular import SolveUpper
from .._schedule.graph import Graph
from .._schedule.symbols import exact
from . import contraction, factorisations, fourier, image, ordering, spectra
from .distances import distances
from .hardware import Costs, Hardware
from .launch import Gpu, Planned, spell_out
from .polyphase import polyphase
from .recurrence import recurrence, solve_tridiagonal
from .reduce import reduce
from .reduce.chosen import reduce_chosen
from .sparse import row_sums

ALGORITHMS: dict[type, Callable[..., Any]] = {
    primitives.Argsort: ordering.argsort,
    primitives.Cholesky: factorisations.cholesky,
    primitives.Compress: ordering.compress,
    primitives.Det: factorisations.det,
    Distances: distances,
    primitives.Eig: spectra.eig,
    primitives.Eigh: spectra.eigh,
    primitives.Fft: fourier.transform,
    primitives.Histogram: ordering.histogram,
    primitives.Irfft: fourier.half_to_real,
    Lu: factorisations.lu,
    primitives.Nonzero: ordering.nonzero,
    Polyphase: polyphase,
    primitives.QR: factorisations.qr,
    Recurrence: recurrence,
    primitives.Rfft: fourier.real_to_half,
    RowOrder: factorisations.row_order,
    primitives.Scan: ordering.scan,
    primitives.Scatter: ordering.scatter,
    ScatterAdd: ordering.scatter_add,
    primitives.Search: ordering.search,
    SegmentSum: row_sums,
    primitives.Select: ordering.select,
    primitives.Slogdet: factorisations.slogdet,
    primitives.Solve: factorisations.solve,
    SolveTridiagonal: solve_tridiagonal,
    SolveUpper: factorisations.solve_upper,
    primitives.Sort: ordering.sort,
    SparseProduct: row_sums,
    primitives.Svd: spectra.svd,
    **image.ALGORITHMS,
}
"""These run at the call. They record elementwise work and `planned` functions, and may wait."""

_PLANS = {
    **ALGORITHMS,
    primitives.Matmul: contraction.matmul,
    primitives.Reduce: reduce,
    primitives.ReduceChosen: reduce_chosen,
    Planned: spell_out,
}


class GpuGraph(Graph, Gpu):
    def __init__(self, hardware: Hardware, costs: Costs, movable: bool) -> None:
        super().__init__(costs, _PLANS)
        self.hardware = hardware
        self.movable = movable
        self._tables: dict[tuple[Any, ...], Tensor] = {}

    def is_pending(self, x: Tensor) -> bool:
        return self.current[x.storage].signature is not None

    def table(self, make: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
        key = exact((make, *arguments))
        if key not in self._tables:
            made = make(GpuGraph(self.hardware, self._costs, True), *key[1:])  # type: ignore[arg-type]
            storage = self.given(made.nbytes, key)
            self._tables[key] = Tensor(self, storage, made.dtype, contiguous(made.shape))
        return self._tables[key]
