"""The ordering primitives as kernels."""

from .accumulation import could_keep_order, scatter_add
from .compact import compress, nonzero
from .extremes import ranges
from .gather import select
from .histograms import histogram
from .scan import scan
from .searching import search
from .sorting import argsort, sort
from .writing import scatter

__all__ = [
    "argsort",
    "compress",
    "could_keep_order",
    "histogram",
    "nonzero",
    "ranges",
    "scan",
    "scatter",
    "scatter_add",
    "search",
    "select",
    "sort",
]
