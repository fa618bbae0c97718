"""Parts of SciPy for this library's arrays, under SciPy's names and on every device.

The submodules are `fft`, `interpolate`, `linalg`, `ndimage`, `signal`, `sparse`, `spatial` and
`special`. Each loads on first use.
"""

from types import ModuleType as _ModuleType

from .._api.names import missing_from as _missing_from

_SUBMODULES = ("fft", "interpolate", "linalg", "ndimage", "signal", "sparse", "spatial", "special")


def __getattr__(name: str) -> _ModuleType:
    # `from . import linalg` would first ask this function for the name, without end.
    if name == "fft":
        import array_api_gpu.scipy.fft as fft

        return fft
    if name == "interpolate":
        import array_api_gpu.scipy.interpolate as interpolate

        return interpolate
    if name == "linalg":
        import array_api_gpu.scipy.linalg as linalg

        return linalg
    if name == "ndimage":
        import array_api_gpu.scipy.ndimage as ndimage

        return ndimage
    if name == "signal":
        import array_api_gpu.scipy.signal as signal

        return signal
    if name == "sparse":
        import array_api_gpu.scipy.sparse as sparse

        return sparse
    if name == "spatial":
        import array_api_gpu.scipy.spatial as spatial

        return spatial
    if name == "special":
        import array_api_gpu.scipy.special as special

        return special
    return _missing_from(__name__, "SciPy")(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES})
