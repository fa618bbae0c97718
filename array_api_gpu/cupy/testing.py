"""`cupy.testing`'s comparisons, which download their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..numpy.testing import *  # noqa: F403
from ._arrays import asnumpy


def assert_array_list_equal(
    xlist: Sequence[Any], ylist: Sequence[Any], err_msg: str = "", verbose: bool = True
) -> None:
    """Raise `AssertionError` unless two lists or tuples hold equal arrays, pair by pair."""
    if type(xlist) is not type(ylist) or not isinstance(xlist, (list, tuple)):
        raise AssertionError(f"needs two lists or two tuples, got {type(xlist)} and {type(ylist)}")
    if len(xlist) != len(ylist):
        raise AssertionError(f"the lists have {len(xlist)} and {len(ylist)} arrays")
    for x, y in zip(xlist, ylist):
        np.testing.assert_array_equal(asnumpy(x), asnumpy(y), err_msg, verbose)
