"""The Fourier transforms, through NumPy."""

import numpy as np

from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


@np.errstate(all="ignore")
def transform(x: Tensor, axis: int, inverse: bool, scale: float) -> Tensor:
    if inverse:
        return _scaled(np.fft.ifft(as_numpy(x), axis=axis, norm="forward"), scale, x)
    return _scaled(np.fft.fft(as_numpy(x), axis=axis), scale, x)


@np.errstate(all="ignore")
def real_to_half(x: Tensor, axis: int, scale: float) -> Tensor:
    return _scaled(np.fft.rfft(as_numpy(x), axis=axis), scale, x)


@np.errstate(all="ignore")
def half_to_real(x: Tensor, axis: int, n: int, scale: float) -> Tensor:
    return _scaled(np.fft.irfft(as_numpy(x), n, axis, norm="forward"), scale, x)


def _scaled(result: np.ndarray, scale: float, like: Tensor) -> Tensor:
    if scale != 1:
        # Part by part, since a complex product would turn an infinity into NaN.
        for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
            part *= scale
    return as_tensor(result, like)
