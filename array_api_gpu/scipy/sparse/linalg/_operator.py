"""Matrices that are known only by their products."""

from __future__ import annotations

import contextlib
import functools
import numbers
from collections.abc import Callable
from typing import Any

import array_api_gpu as xp

from ...._api.arguments import array_of, as_int, as_shape
from ...._api.array_object import Array
from ...._core.dtypes import DType, DTypeLike, as_dtype, promote
from ...._core.sparse import SPARSE_PRODUCT
from ...._devices.placement import DeviceLike, as_device
from .._inputs import is_scipy_sparse
from .._operations import Sparse

Product = Callable[[Array], Array]
Matrix = Product | Array | tuple[Array, ...]
"""A function, a dense matrix, or a sparse one's entries, `indptr`, milestones and indices."""


def multiplied(matrix: Matrix, x: Array) -> Array:
    """The product with a vector that is known to fit."""
    if isinstance(matrix, tuple):
        vector = x._tensor.astype(promote(matrix[0].dtype, x.dtype))
        return Array(SPARSE_PRODUCT(*[each._tensor for each in matrix], vector))
    return matrix @ x if isinstance(matrix, Array) else matrix(x)


class LinearOperator:
    """`LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)`

    A matrix given by functions of arrays: `matvec(x)` is `A @ x`, and `rmatvec(x)` is `A.H @ x`.
    Without `dtype`, `matvec` is tried on zeros. The keyword `device` says where the functions
    compute, for the solvers that are given no array.

    A subclass calls `super().__init__(dtype, shape)`, and defines `_matvec` or `_matmat`, and for
    the adjoint `_rmatvec`, `_rmatmat` or `_adjoint`.
    """

    ndim = 2
    shape: tuple[int, int]
    dtype: Any = None
    device: xp.Device | None = None
    __array_ufunc__ = None

    def __new__(cls, *arguments: Any, **named: Any) -> Any:
        return super().__new__(_Functions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any, *, device: DeviceLike | None = None) -> None:
        sizes = as_shape("LinearOperator", shape)
        if len(sizes) != 2:
            raise ValueError(f"LinearOperator: shape must have two sizes, got {sizes}")
        self.shape = sizes[0], sizes[1]
        self.dtype = None if dtype is None else as_dtype("LinearOperator", dtype)
        self.device = None if device is None else as_device("LinearOperator", device)

    def _defines(self, *methods: str) -> bool:
        return any(getattr(type(self), m) is not getattr(LinearOperator, m) for m in methods)

    def _matvec(self, x: Array) -> Array:
        if not self._defines("_matmat"):
            raise NotImplementedError("LinearOperator: a subclass must define _matvec or _matmat")
        return self._matmat(x.reshape(self.shape[1], 1))

    def _rmatvec(self, x: Array) -> Array:
        if self._defines("_adjoint"):
            return self._adjoint().matvec(x)
        if self._defines("_rmatmat"):
            return self._rmatmat(x.reshape(self.shape[0], 1))
        raise NotImplementedError("LinearOperator: rmatvec is not defined")

    def _matmat(self, X: Array) -> Array:
        return _by_columns(self.matvec, X, self.shape[0])

    def _rmatmat(self, X: Array) -> Array:
        return _by_columns(self.rmatvec, X, self.shape[1])

    def _adjoint(self) -> LinearOperator:
        products = self.rmatvec, self.matvec, self.rmatmat
        return _Functions(self.shape[::-1], *products, self.dtype, self.matmat, device=self.device)

    def _unchecked(self) -> Matrix:
        """What `multiplied` takes in place of `matvec`. It serves one solve."""
        return self.matvec

    def _unchecked_adjoint(self) -> Matrix:
        """The same for `rmatvec`."""
        return self.rmatvec

    def matvec(self, x: Array) -> Array:
        """`A @ x`, for a vector or one column."""
        return _apply("matvec", self._matvec, x, *self.shape, self.device)

    def rmatvec(self, x: Array) -> Array:
        """`A.H @ x`, for a vector or one column."""
        return _apply("rmatvec", self._rmatvec, x, *self.shape[::-1], self.device)

    def matmat(self, X: Array) -> Array:
        """`A @ X`, for a matrix."""
        return _apply("matmat", self._matmat, X, *self.shape, self.device)

    def rmatmat(self, X: Array) -> Array:
        """`A.H @ X`, for a matrix."""
        return _apply("rmatmat", self._rmatmat, X, *self.shape[::-1], self.device)

    def adjoint(self) -> LinearOperator:
        """The conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        """The transpose."""
        return _composed(
            self.shape[::-1],
            lambda x: xp.conj(self.H @ xp.conj(x)),
            lambda x: xp.conj(self @ xp.conj(x)),
            self,
        )

    H = property(adjoint)
    T = property(transpose)

    def dot(self, x: Any) -> Any:
        """The product with an array; or with an operator or a scalar, which is an operator."""
        if isinstance(x, numbers.Complex):
            factor = x.conjugate()
            return _composed(
                self.shape, lambda v: x * (self @ v), lambda v: factor * (self.H @ v), self, x
            )
        if isinstance(x, (LinearOperator, Sparse)):
            other = aslinearoperator(x)
            if other.shape[0] != self.shape[1]:
                raise ValueError(f"dot: shapes {self.shape} and {other.shape} do not fit")
            shape = self.shape[0], other.shape[1]
            return _composed(
                shape, lambda v: self @ (other @ v), lambda v: other.H @ (self.H @ v), self, other
            )
        x = array_of("dot", x, self.device)
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    __call__ = __mul__ = dot

    def __matmul__(self, x: Any) -> Any:
        if isinstance(x, numbers.Complex):
            raise ValueError("matmul: a scalar has no axes; use *")
        return self.dot(x)

    def __rmatmul__(self, x: Any) -> Any:
        if isinstance(x, Sparse):
            return aslinearoperator(x) @ self
        return (self.T @ array_of("matmul", x, self.device).T).T

    def __rmul__(self, x: Any) -> Any:
        return self.dot(x) if isinstance(x, numbers.Complex) else self.__rmatmul__(x)

    def __truediv__(self, x: complex) -> LinearOperator:
        return self.dot(1 / x) if isinstance(x, numbers.Complex) else NotImplemented

    def __neg__(self) -> LinearOperator:
        return self.dot(-1)

    def __add__(self, other: LinearOperator) -> LinearOperator:
        if not isinstance(other, LinearOperator):
            return NotImplemented
        if other.shape != self.shape:
            raise ValueError(f"add: shapes {self.shape} and {other.shape} differ")
        return _composed(
            self.shape,
            lambda x: self @ x + other @ x,
            lambda x: self.H @ x + other.H @ x,
            self,
            other,
        )

    def __sub__(self, other: LinearOperator) -> LinearOperator:
        return self + -other if isinstance(other, LinearOperator) else NotImplemented

    def __pow__(self, power: int) -> LinearOperator:
        if as_int("pow", "the power", power) < 0 or self.shape[0] != self.shape[1]:
            raise ValueError("pow: needs a square operator and a power that is not negative")

        def repeated(operator: LinearOperator, x: Array) -> Array:
            return functools.reduce(lambda v, _: operator @ v, range(power), x.copy())

        return _composed(
            self.shape, lambda x: repeated(self, x), lambda x: repeated(self.H, x), self
        )

    def __repr__(self) -> str:
        return f"<LinearOperator of shape {self.shape} and dtype {self.dtype}>"


class _Functions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Product,
        rmatvec: Product | None = None,
        matmat: Product | None = None,
        dtype: DTypeLike | None = None,
        rmatmat: Product | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        super().__init__(dtype, shape, device=device)
        if not callable(matvec):
            raise TypeError(f"LinearOperator: matvec must be callable, got {type(matvec).__name__}")
        given = {"_matvec": matvec, "_rmatvec": rmatvec, "_matmat": matmat, "_rmatmat": rmatmat}
        vars(self).update({name: function for name, function in given.items() if function})
        # If the functions' arrays are on another device, a solver tries again there.
        with contextlib.suppress(xp.DeviceMismatchError):
            self.dtype = dtype_of(self, self.device)


class _Matrix(LinearOperator):
    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.dtype, matrix.shape, device=matrix.device)
        self.A = matrix

    def _matmat(self, X: Array) -> Array:
        return self.A @ X

    def _matvec(self, x: Array) -> Array:
        return self.A @ x

    def _unchecked(self) -> Matrix:
        if not isinstance(self.A, Sparse):
            return self.A
        if self.A._live_shadow() is not None:
            return self._matvec
        pattern, data = self.A._oriented()
        return tuple(map(Array, (data, pattern.indptr, pattern.milestones, pattern.indices)))

    def _rmatmat(self, X: Array) -> Array:
        return xp.conj(self.A.T @ xp.conj(X)) if self.A.dtype.kind == "c" else self.A.T @ X

    _rmatvec = _rmatmat  # type: ignore[assignment]

    def _unchecked_adjoint(self) -> Matrix:
        A = self.A
        return _Matrix((A.conj() if A.dtype.kind == "c" else A).T)._unchecked()


def aslinearoperator(A: Any) -> LinearOperator:
    """An operator from a dense or sparse matrix, or from anything with `shape` and `matvec`.

    It refers to the matrix, so it sees later writes to its entries.
    """
    return as_operator("aslinearoperator", "A", A)


def as_operator(function: str, name: str, A: Any) -> LinearOperator:
    if isinstance(A, LinearOperator):
        return A
    if isinstance(A, Sparse):
        return _Matrix(A)
    if is_scipy_sparse(A):
        raise TypeError(f"{function}: {name} is SciPy's; convert it with csr_array({name})")
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        optional = {key: getattr(A, key, None) for key in ("rmatvec", "rmatmat", "dtype")}
        return _Functions(A.shape, A.matvec, **optional)
    if (A := array_of(function, A)).ndim > 2:
        raise ValueError(f"{function}: {name} must be a matrix, got shape {A.shape}")
    return _Matrix(A.reshape((1, 1, *A.shape)[-2:]))


def dtype_of(A: LinearOperator, device: xp.Device | None) -> DType:
    if A.dtype is not None:
        return as_dtype("LinearOperator", A.dtype)
    return A.matvec(xp.zeros(A.shape[1], dtype=xp.int8, device=device)).dtype


def _composed(shape: Any, forward: Product, backward: Product, *parts: Any) -> LinearOperator:
    """An operator made of other operators and scalars."""
    types = [getattr(part, "dtype", type(part)) for part in parts]
    dtype = None if any(each is None for each in types) else promote(*types)
    device = next((x.device for x in parts if isinstance(x, LinearOperator) and x.device), None)
    return _Functions(shape, forward, backward, forward, dtype, backward, device=device)


def _apply(
    name: str, product: Product, x: Array, height: int, width: int, device: xp.Device | None
) -> Array:
    x = array_of(name, x, device)
    shape = x.shape
    fits = shape[1:] in ((), (1,)) if name.endswith("vec") else len(shape) == 2
    if not fits or shape[:1] != (width,):
        raise ValueError(f"{name}: the operator takes {width} rows, and shape {shape} does not fit")
    result, wanted = array_of(name, product(x), x.device), (height, *shape[1:])
    if result.shape == wanted:
        return result
    if result.size != height or shape[1:] not in ((), (1,)):
        raise ValueError(f"{name}: the function returned shape {result.shape}, not {wanted}")
    return result.reshape(wanted)


def _by_columns(product: Product, X: Array, height: int) -> Array:
    if not X.shape[1]:
        return xp.zeros((height, 0), dtype=X.dtype, device=X.device)
    return xp.stack([product(X[:, j]) for j in range(X.shape[1])], axis=1)
