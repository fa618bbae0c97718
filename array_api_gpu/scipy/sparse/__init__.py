"""Sparse matrices under SciPy's names. `linalg` has the iterative solvers."""

from ..._api.names import missing_from as _missing_from
from . import linalg
from ._arrays import coo_array, csc_array, csr_array, issparse, sparray
from ._construct import (
    diags,
    diags_array,
    eye,
    eye_array,
    hstack,
    identity,
    kron,
    rand,
    random,
    vstack,
)
from ._matrices import (
    coo_matrix,
    csc_matrix,
    csr_matrix,
    dia_matrix as dia_matrix,
    isspmatrix,
    isspmatrix_coo,
    isspmatrix_csc,
    isspmatrix_csr,
    spmatrix,
)

__all__ = [
    "coo_array",
    "csc_array",
    "csr_array",
    "diags_array",
    "eye_array",
    "issparse",
    "kron",
    "linalg",
    "rand",
    "random",
    "sparray",
    "coo_matrix",
    "csc_matrix",
    "csr_matrix",
    "isspmatrix",
    "isspmatrix_coo",
    "isspmatrix_csc",
    "isspmatrix_csr",
    "spmatrix",
    "diags",
    "eye",
    "hstack",
    "identity",
    "vstack",
]

for _name in set(__all__) - {"linalg"}:
    globals()[_name].__module__ = __name__  # the name under which pickles find it

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
