"""Balancing, which makes the eigenvalues of a badly scaled or triangular matrix accurate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._core.dtypes import INT32, UINT32
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch, prepare
from .stacks import Scaled, typed, until_converged

_THREADS = 64


class Balanced(NamedTuple):
    scaled: Scaled
    """With `vectors`, each matrix has the permutation below it."""
    moves: Tensor
    """The new place of each index, and the exponent by which its column was scaled."""
    rescaled: bool
    """Whether any of those exponents may differ from zero."""

    def restore_vectors(self, v: Tensor) -> None:
        """Undo the scaling of eigenvectors, and normalise them."""
        count, n, _ = v.shape
        launch(
            "linalg/spectra/unbalance",
            -(-count * n // _THREADS),
            threads=_THREADS,
            reads={"moves": self.moves},
            writes={"v": v},
            params={"count": count, "n": n},
            options=typed(v.dtype),
        )


def balance(a: Tensor, *, vectors: bool, scaling: bool) -> Balanced:
    gpu = gpu_of(a)
    count, n, _ = a.shape
    rows, groups = n * (1 + vectors), -(-count * n // _THREADS)
    state, moves = gpu.empty((2, count, n, 2), INT32), gpu.empty((count, n, 2), INT32)
    progress, magnitudes = gpu.full((2,), 0, UINT32), gpu.full((count,), 0, UINT32)
    out, failed = gpu.empty((count, rows, n), a.dtype), gpu.empty((count,), UINT32)

    def bind(phase: str, reads: dict[str, Tensor], **written: Any) -> Callable[..., None]:
        return prepare(
            "linalg/spectra/balance",
            threads=_THREADS,
            reads={"a": a, **reads},
            params={"count": count, "n": n, "rows": rows, "strides": a.strides, "scaling": scaling},
            options={**typed(a.dtype), "hermitian": False, "phase": phase},
            varying=("round",),
            **written,
        )

    adjust = bind("adjust", {}, writes={"state": state}, atomics={"progress": progress})
    rounds, (_, rescaled) = until_converged(lambda round: adjust(groups, round), progress, 2)
    order = bind(
        "order", {"state": state}, writes={"moves": moves}, atomics={"magnitudes": magnitudes}
    )
    order(groups, rounds)
    known = {"moves": moves, "magnitudes": magnitudes}
    bind("apply", known, writes={"out": out, "failed": failed})(groups, rounds)
    return Balanced(Scaled(out, magnitudes, failed), moves, bool(rescaled))
