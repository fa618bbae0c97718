"""`numpy.testing`'s comparisons, which download their arguments."""

# ruff: noqa: F822
import numpy.testing as theirs

from ._files import downloading

__all__ = [
    "assert_allclose", "assert_almost_equal", "assert_array_almost_equal",
    "assert_array_almost_equal_nulp", "assert_array_equal", "assert_array_less",
    "assert_array_max_ulp", "assert_equal",
]  # fmt: skip

globals().update(
    {
        name: downloading(getattr(theirs, name), f"NumPy's `{name}`, on the host.")
        for name in __all__
    }
)
