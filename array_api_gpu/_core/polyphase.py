"""The primitive behind resampling and the direct convolution of vectors."""

from __future__ import annotations

from collections.abc import Iterator

from .layout import ceil_div, strided
from .primitives import Primitive, Type, Typed, row_major
from .tensor import Tensor

MAX_POSITION = 1 << 30
"""The bound on `up * down` and on every length, since a kernel counts in 32 bits."""


class Polyphase(Primitive):
    """(x, h) -> y[..., m] = the sum over k of x[..., k] * h[start + m * down - k * up].

    Only elements that exist take part. The operands are real floats of one dtype, and not empty.
    """

    up: int
    down: int
    start: int
    count: int

    def abstract_eval(self, x: Typed, h: Typed) -> Type:
        return row_major(x.dtype, (*x.shape[:-1], self.count))

    def phases(self, x: Tensor, size: int) -> Iterator[tuple[slice, slice, Tensor]]:
        """For a filter of `size`: each set of results that share their taps, those taps, and a view
        of what they multiply, with a row for each result and zeros outside `x`."""
        up, down, n = self.up, self.down, x.shape[-1]
        before = max(ceil_div(size, up) - 1 - self.start // up, 0)
        reach = max((self.start + (self.count - 1) * down) // up + 1, n)
        padded = x.backend.full((*x.shape[:-1], before + reach), 0, x.dtype)
        padded[..., before : before + n] = x
        for first in range(min(up, self.count)):
            newest, phase = divmod(self.start + first * down, up)
            if phase < size:
                shape = (
                    *x.shape[:-1],
                    ceil_div(self.count - first, up),
                    ceil_div(size - phase, up),
                )
                layout = strided(shape, (*padded.strides[:-1], down, -1))
                windows = padded.view(layout, before + newest)
                yield slice(first, None, up), slice(phase, None, up), windows
