"""Expressions that must mean the same with either import, one to a line.

`v` and `w` are vectors, `m` is 3 by 4, `s` 4 by 4 and `t` 2 by 3 by 4. `i` holds indices below 3,
`k` is a mask for `v`, and `p` holds weights for it. A line that starts with `*` also runs on the GPU.
"""

# ruff: noqa: E501

# These run on real, NaN, integer, complex and empty operands.
ON_EVERY_KIND = """
np.array(m, order="F", ndmin=3), np.asarray([v, w]), np.asanyarray(v), np.copy(m), np.astype(v, complex)
np.ascontiguousarray(m.T), np.asfortranarray(m), np.require(m, None, "FW"), np.isfortran(m.T)
np.asarray_chkfinite(v)
np.zeros_like(m), np.ones_like(m, int, shape=(2,)), np.full_like(m, 3), np.empty_like(t).shape
np.full((2, *v.shape), v), np.shape(m), np.ndim(t), np.size(m), np.size(m, 1), np.shape([v, w])
np.result_type(v, 1.0), np.can_cast(v, float), np.common_type(v), np.min_scalar_type(v)
np.iscomplexobj(v), np.isrealobj(v), np.isscalar(v), isinstance(v, np.ndarray)
np.shares_memory(v[::2], v[1::2]), np.may_share_memory(v[::2], v[1::2]), np.shares_memory(m, m.T)
np.shares_memory(v, w), np.may_share_memory(v[:2], v[2:]), np.shares_memory(v[::-1][:2], v[5:])
* np.linspace(v, w, 4, axis=1), np.linspace(0, v, 3, False, True)
np.logspace(v, w, 3, base=2)
np.reshape(t, (4, -1), order="F"), np.ravel(m, "F"), np.ravel(m.T, "K"), np.ravel(m.T, "A")
np.resize(v, (3, 5)), np.resize(m, 2), np.transpose(t), np.permute_dims(t, (1, 0, 2))
np.swapaxes(t, 0, 2), np.moveaxis(t, 0, -1), np.rollaxis(t, 2, 1), np.rollaxis(t, 0, 3)
np.expand_dims(v, (0, 2)), np.squeeze(t[:1]), np.matrix_transpose(t), np.unstack(m, axis=1)
np.atleast_1d(v, 2), np.atleast_2d(v), np.atleast_3d(v, m, t, 1)
np.broadcast_to(v, (2, *v.shape)), np.broadcast_arrays(m, t, 1), np.broadcast(m, t).shape
np.flip(t, (0, 2)), np.fliplr(m), np.flipud(m), [np.rot90(t, n, (2, 1)) for n in range(-1, 4)]
np.roll(m, 2), np.roll(m, (1, -1), (0, 1)), np.tile(v, (2, 2)), np.repeat(m, 2, 1)
np.repeat(m, [1, 0, 2, 1], 1)
np.trim_zeros(np.r_[0, v, 0, 0]), np.trim_zeros(np.r_[0, v, 0], "f"), np.trim_zeros(np.pad(m, 1))
* np.concatenate([v, w, [1]]), np.concat((m, m), None), np.stack([v, w], 1), np.append(m, v)
np.vstack([v, w]), np.hstack([m, m]), np.hstack([v, 1]), np.dstack([m, m]), np.column_stack([v, w])
np.block([[m, m], [s, s]]), np.block([v, 1, w]), np.block([[v], [w]])
np.concatenate([v, w], dtype=complex), np.stack([v, w], out=np.zeros((2, *v.shape), complex))
np.split(m, 2, 1), np.array_split(v, 3), np.split(v, [1, 5, 9]), np.hsplit(m, [1]), np.dsplit(t, 2)
np.vsplit(s, 2)
* np.delete(m, 1, 1), np.delete(m, [0, -1, 0], 1), np.delete(v, np.s_[::-2]), np.delete(v, k)
* np.insert(m, 1, 9, 1), np.insert(m, [3, 0, 3], [7, 8, 9], 1), np.insert(v, 0, w)
np.insert(m, 1, m[:, 0], 1), np.insert(m, [1], m[:, :2], 1), np.insert(v, np.s_[1:4], 5)
* np.pad(m, ((1, 2), (0, 3)), constant_values=((1, 2), (3, 4))), np.pad(v, 2), np.pad(m, {1: (1, 2)})
* [np.pad(m, (9, 2), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
[np.pad(m, (9, 7), mode, reflect_type="odd") for mode in ("reflect", "symmetric")]
[np.pad(m, 2, mode, stat_length=(2, 3)) for mode in ("maximum", "minimum", "mean", "median")]
np.pad(m, (2, 3), "linear_ramp", end_values=(5, -4))
np.pad(m, 1, lambda line, width, axis, options: line.__setitem__(0, axis + 5))
np.meshgrid(v, w[:3], i), np.meshgrid(v, w, sparse=True, indexing="ij"), np.ix_(i, k)
* np.r_[v, 0, 1:4, w], np.c_[v, w], np.r_["0,2", v, w], np.r_["1,2,0", v, w], np.r_["-1", m, m]
np.diag(v, 1), np.diag(m, -1), np.diagflat(m), np.diagonal(t, 1, 1, 2), np.tril(t, 1), np.triu(v)
np.tril_indices_from(m, 1), np.triu_indices_from(m, -1), np.diag_indices_from(s)
* np.vander(v, 4), np.vander(v, increasing=True)
* np.take(m, [0, -1], 1), np.take(m, [[9], [-5]], 1, mode="wrap"), np.take(m, [9, -5], 1, mode="clip")
np.take(m, i), np.take(m, 2), np.take_along_axis(m, np.argsort(m), 1)
np.put(v, i, [7, 8]), np.put(m.T, [20, -1], 5, "wrap"), v, m
np.put_along_axis(m, np.argmax(m, 1, keepdims=True), 9, 1), m
* np.putmask(v, k, [1, 2, 3]), np.place(w, k, [1, 2, 3]), v, w
np.copyto(v, w, where=k), np.copyto(m, 2), v, m
np.fill_diagonal(m, [1, 2]), np.fill_diagonal(s, 7), m, s
np.fill_diagonal(x := np.tile(m, (4, 1)), 9, wrap=True), x
* np.where(k, v, 0), np.where(v), np.where(k, 1.5, 2), np.select([k, v == w[::-1]], [v, w], 9)
np.choose(k * 1, [v, w]), np.choose(k * 5, [v, 2, w], mode="clip"), np.choose(k * 4, (1, v, w), mode="wrap")
np.compress(k, v), np.compress([0, 1], m, 1), np.extract(k, w), list(np.ndenumerate(m))
np.nonzero(m), np.flatnonzero(m), np.argwhere(t), np.count_nonzero(m, 0)
* np.sum(m), np.sum(t, (0, 2), keepdims=True), np.sum(v, where=k, initial=2), np.prod(m, 1, complex)
np.sum(m, 0, out=np.zeros(4, complex)), np.prod(v, where=k, initial=2)
np.all(m, 0), np.any(m), np.all(v, where=k), np.any(v, where=k)
* np.max(m, 0), np.amin(t), np.argmax(m, 0), np.argmin(t, keepdims=True), np.ptp(m, 0)
np.amax(m, 0, initial=1), np.min(v, where=k, initial=3), np.max(t, (0, 2), keepdims=True, initial=0)
* np.mean(m, 0), np.mean(v, where=k), np.var(m, 1, ddof=1), np.std(t), np.var(v, where=k, ddof=1)
np.std(m, 1, mean=np.mean(m, 1, keepdims=True)), np.var(m, 1, correction=2), np.var(m, 1, ddof=4)
np.average(m, 1, [1, 2, 3, 4], True), np.average(s, 1, returned=True)
np.average(v, weights=p), np.average(t, (2, 0), np.arange(8).reshape(4, 2), keepdims=True)
np.cumsum(m), np.cumprod(m, 0), np.cumulative_sum(v, include_initial=True), np.cumulative_prod(v)
* np.nansum(m, 0), np.nanprod(m), np.nancumsum(m, 1), np.nancumprod(v), np.nanmean(m, 0)
* np.nanmax(m, 0), np.nanmin(m), np.nanargmax(m, 1), np.nanargmin(v)
np.nanmax(v, initial=1, where=k), np.nanmin(m, 1, keepdims=True, initial=0)
np.nanargmax(m, 0)
* np.nanvar(m, 0, ddof=1), np.nanstd(m), np.nanstd(v, where=k), np.nanmean(v, where=k)
* np.sort(m), np.sort(m, None), np.argsort(m, 0, "stable"), np.sort_complex(v), np.lexsort((v, k))
np.partition(m, 2)[:, 2], np.take_along_axis(m, np.argpartition(m, [0, -1]), 1)[:, ::3]
np.searchsorted(np.sort(v), w, "right"), np.searchsorted(v, 1, sorter=np.argsort(v))
* np.unique(np.r_[v, v[:3]], True, True, True), np.unique(m, return_inverse=True)
np.unique(v, equal_nan=False), np.unique(v, return_counts=True)
np.unique(np.vstack([m, m[::-1]]), True, True, True, 0), np.unique(t, axis=-1)
np.unique_all(v), np.unique_counts(v), np.unique_inverse(v), np.sort(np.unique_values(v))
np.isin(m, v), np.isin(v, [1, 2], invert=True), np.union1d(v, m), np.setdiff1d(v, v[:3])
np.intersect1d(v, np.r_[w, v[2:5]], return_indices=True), np.intersect1d(m, m[:1]), np.setxor1d(v, w[:3])
* np.cov(m), np.cov(v, w, ddof=0), np.corrcoef(v, w)
np.cov(m, rowvar=False, bias=True), np.cov(v), np.cov(m, m, False), np.corrcoef(v)
np.cov(m, fweights=[1, 2, 0, 3], aweights=[0.5, 1, 2, 1]), np.cov(m, aweights=[1, 2, 3, 4])
[(np.correlate(v, w[:4], mode), np.correlate(w[:4], v, mode)) for mode in ("full", "same", "valid")]
np.convolve(v, [1, 2], "same"), np.correlate(v[:2], w[:6], "same"), np.correlate(v[:3], w[:6], "same")
* np.clip(v, -1, 1.5), np.clip(v, None, w), np.clip(m, min=0), np.clip(v, 0, 1, out=w)
np.round(v, 1), np.around(v * 30, -1), np.real(v), np.imag(v), np.angle(v, True), np.sinc(v)
np.fix(v), np.i0(v), np.isposinf(v / 0), np.isneginf(v / 0)
np.iscomplex(v), np.isreal(v), np.real_if_close(v + 1e-17j), np.real_if_close(v + 1j)
* np.nan_to_num(v / (k * 1), nan=4, neginf=-9), np.nan_to_num(w, False), w
np.isclose(v, v + 1e-7), np.allclose(v, v, equal_nan=True), np.array_equal(v, v), np.array_equiv(v, [v, v])
np.diff(m, 2), np.diff(v, prepend=0, append=[1, 2]), np.ediff1d(m, [1], 2)
* np.gradient(m, 0.5, [0, 1, 3, 7]), np.gradient(v, np.cumsum(p + 1), edge_order=2)
np.gradient(t, axis=(1, 2), edge_order=2), np.gradient(v, 2)
np.trapezoid(m, dx=0.5), np.trapezoid(m, [0, 1, 3, 7]), np.trapezoid(m, m * m, axis=0)
* np.interp([-1, 0, 0.5, 2, 5.5, 6, 9], np.arange(len(v)), v, right=3)
np.interp(v, [-2, 0, 1], [4, 1, 3]), np.interp(m.real, [9, 1, 4], [4, 1, 3], period=5)
np.unwrap(v * 3), np.unwrap(m * 3, axis=0, period=4), np.unwrap(v * 3, 4, period=5)
* np.dot(m, s), np.dot(t, s), np.dot(v, 2), np.vdot(v, w), np.inner(m, t), np.outer(v, w)
np.tensordot(t, m), np.tensordot(t, s, (2, 0)), np.kron(m, v), np.trace(t, 1, 1, 2), np.dot(v, w)
np.cross(m[:, :3], m[:, 1:]), np.cross(m[:, :3], m[:, 1:], axisc=0)
np.einsum("ij,kj", m, s, optimize="greedy"), np.einsum(t, [0, 1, 2], [2]), np.einsum("i,i", v, w, dtype=complex)
np.einsum_path("ij,jk,kl", m, s, s)
* np.polyval(v, m), np.polyadd(v, w[:3]), np.polysub([1], v), np.polyder(v, 2), np.polyint(v, 2, [1, 2])
np.polymul(v, [0, 1, 2]), np.polydiv(v, [2, 1, 1]), np.poly(v)
np.apply_along_axis(lambda x: np.outer(x, x), 1, t), np.apply_along_axis(np.sum, 0, m)
np.apply_over_axes(np.sum, t, (0, 2)), np.piecewise(v, [k], [lambda x: -x, 3])
np.vectorize(lambda a, b: a + b if a != b else a)(v, w[::-1]), np.vectorize(lambda a: (a, a == 1))(m)
* np.lib.stride_tricks.sliding_window_view(t, (2, 3), (0, 2)).sum(-1)
np.lib.stride_tricks.sliding_window_view(v[::-1], 3), np.lib.stride_tricks.as_strided(s, (3, 2), (s.itemsize * 5,) * 2)
* np.fft.fft(v, 8), np.fft.ifft2(m, norm="ortho"), np.fft.fftshift(m), np.fft.ifftshift(m, 1)
np.fft.fft2(t, (2, 5)), np.fft.fftn(t), np.fft.ifftn(t, axes=(0,)), np.fft.ifft(m, axis=0), np.fft.hfft(v)
np.fft.rfft(v), np.fft.rfft2(m), np.fft.rfftn(t), np.fft.ihfft(v)
np.fft.irfft(v), np.fft.irfft2(m), np.fft.irfftn(t, (3, 5), (1, 2))
* np.linalg.norm(t), np.linalg.norm(m, 1, 1), np.linalg.norm(t, "fro", (2, 1), True)
np.linalg.norm(v, np.inf), np.linalg.norm(m, -1), np.linalg.norm(v, 0), np.linalg.vector_norm(m, axis=1)
np.linalg.multi_dot([m, s, s, s[0]]), np.linalg.matrix_power(s, 3), np.linalg.matmul(m, s)
np.linalg.trace(s), np.linalg.diagonal(t), np.linalg.outer(v, w), np.linalg.vecdot(v, w)
np.linalg.matrix_norm(t), np.linalg.matrix_transpose(t), np.linalg.tensordot(m, s, axes=1)
np.linalg.cross(m[:, :3], m[:, 1:])
np.emath.sqrt(v), np.emath.log(v + 0.5), np.emath.log2(p + 1), np.emath.log10(v + 0.5), np.emath.power(v, 2)
np.array2string(m, precision=2), np.array_repr(v), np.array_str(v)
"""

# These run on real, NaN, integer and empty operands.
ON_REAL_KINDS = """
* np.histogram(v), np.histogram(v, 3, (-1, 2), weights=p), np.histogram(m, [-2, 0, 0.5, 3], density=True)
np.histogram(v, 4, (-2, 2)), np.histogram(v, [-1, 0, 2], weights=p * 1j), np.histogram(v, 2, (1, 1))
[np.histogram_bin_edges(t, rule) for rule in "auto doane fd rice scott sqrt stone sturges".split()]
np.histogram(t, "auto", (-1, 2)), np.histogram(i, [0, 2], weights=i + 2**60)[0].tolist()
* np.histogram2d(v, w, (2, [-3, 0, 3]), weights=p), np.histogramdd(m.T[:, :2], 2, [(-3, 3), (0, 2)], True)
np.histogram2d(v, w, [-3, 0, 1, 3]), np.histogramdd([v, w, v], 2, [(-3, 3)] * 3), np.histogramdd(v, 2, [(0, 1)])
* np.digitize(m, [-1, 0, 2]), np.digitize(v, [2, 0, -1], True), np.digitize(v, np.arange(3), True)
np.emath.arccos(v).real, np.emath.arcsin(v).real, np.emath.arctanh(v / 9), np.emath.logn(2, v + 0.5)
"""

# These run on all but empty operands, on which NumPy loses the axes of `q`, or fails.
ON_FILLED_KINDS = """
* np.median(m, 1), np.median(v), np.median(t, (0, 2), keepdims=True), np.nanmedian(m, 0)
* np.percentile(m, [10, 50, 100], 1), np.nanquantile(m, [0.3, 0.9], 1, keepdims=True)
np.quantile(t, [[0.2], [0.7]], (0, 2)), np.nanpercentile(v, 40), np.nanpercentile(m, 40, 0)
[np.quantile(m, np.arange(17) / 16, 1, method=method) for method in METHODS]
[np.nanquantile(v, np.arange(15) / 14, method=method) for method in METHODS]
np.quantile(v, [0, 0.3, 1], weights=p, method="inverted_cdf")
np.nanpercentile(m, [0, 45], 1, weights=np.tile([0, 1, 2, 3], (3, 1)), method="inverted_cdf")
"""

# These run on real, integer and complex operands.
ON_NUMBERS = """
* np.linalg.solve(s, [1, 2, 3, 4]), np.linalg.inv(s), np.linalg.det(s), np.linalg.slogdet(s)
np.linalg.cholesky(s @ s.conj().T, upper=True), abs(np.linalg.qr(m, "r")), abs(np.linalg.qr(s).Q)
np.linalg.eigvalsh(s, "U"), np.linalg.eigh(s).eigenvalues, abs(np.linalg.eigh(s, "U")[1])
np.sort(np.round(np.linalg.eigvals(s), 9)), np.sort(np.linalg.eig(np.triu(s + np.diag([9, 19, 29, 39]))).eigenvalues)
np.linalg.svd(m, compute_uv=False), np.linalg.svd(s, hermitian=True).S, np.linalg.svdvals(t)
np.linalg.pinv(m), np.linalg.pinv(m, 0.5), np.linalg.pinv(s, hermitian=True), np.linalg.lstsq(m.T, [1, 2, 3, 4])
np.linalg.matrix_rank(m), np.linalg.matrix_rank(t, 2.0), np.linalg.matrix_rank(v), np.linalg.norm(m, "nuc")
[np.linalg.cond(s, order) for order in (None, -2, 1, "fro", np.inf)], np.linalg.cond([s, 0 * s], 1)
np.linalg.tensorinv(s.reshape(4, 2, 2), 1), np.linalg.tensorsolve(s.reshape(2, 4, 2), s[0], (0, 2))
np.polyfit(np.arange(7), v, 2), np.polyfit(np.arange(7), np.c_[v, w], 1, w=p, full=True)
np.polyfit(np.arange(7), np.c_[v, w], 2, cov=True), np.polyfit(np.arange(7), v, 1, cov="unscaled")
np.sort(np.round(np.roots(np.r_[0, 1, v, 0]), 9)), np.poly(s)
((f := np.poly1d(v))(w), (f * f - 2 * f + 1).c, (f**2).coeffs, f(f.deriv(5)).c, f.integ().c, f[1], len(f), str(f))
np.geomspace(abs(v) + 1, abs(w) + 2, 4, axis=1)
"""

WITHOUT_OPERANDS = """
np.zeros((2, 3), int, "F"), np.ones(2, bool), np.full((2, 2), [1, 2]), np.empty((2, 0)), np.ndarray(3, "f4").dtype
np.eye(2, 3, 1, int), np.identity(2), np.tri(3, 4, -1), np.arange(5), np.arange(1, 2, 0.25, "f4"), np.arange(stop=3)
np.linspace(0, 1), np.linspace(1, 9, 4, False, True), np.linspace(np.float32(0), 1, 3), np.linspace(-3, 4, 4, dtype=int)
* np.logspace(0, 2, 3), np.logspace(0, 1, 3, base=[2, 3]), np.geomspace(-1, -8, 4), np.geomspace(1j, 8j, 4)
* np.mgrid[0:3, 1:2:3j], np.mgrid[:4], np.ogrid[0:2, 0:6:2], np.indices((2, 3)), np.indices((2, 3), float, True)
np.fromfunction(lambda a, b: a * 10 + b, (2, 3)), np.diag_indices(3, 3), np.mask_indices(3, np.triu, 1)
* np.triu_indices(4, 1), np.tril_indices(3, -1, 5)
[(np.tril_indices(n, k, m), np.triu_indices(n, k, m)) for n in (0, 3) for m in (0, 2, 5) for k in range(-4, 7)]
* np.unravel_index([5, 7], (2, 4), "F"), np.ravel_multi_index(([1, 3], [2, -1]), (2, 4), ("wrap", "clip"))
np.unravel_index(5, (2, 4)), np.ravel_multi_index((1, 2), (2, 4)), np.ravel_multi_index([[1], [2]], (2, 4), order="F")
* np.bincount([1, 3, 1], [0.5, 1, 2], 5), np.packbits([[1, 0, 1] * 3] * 2, 1, "little"), np.packbits([1, 1])
np.unpackbits(x := np.array([[5, 200]], np.uint8)), np.unpackbits(x, 0, 11, "little"), np.unpackbits(x, count=-3)
[(np.bartlett(n), np.blackman(n), np.hamming(n), np.hanning(n), np.kaiser(n, 5)) for n in (-1, 0, 1, 2, 7)]
* np.hanning(7), np.kaiser(7, 5), np.fft.fftfreq(5, 0.1), np.fft.rfftfreq(6, np.array(2.0))
np.frombuffer(b"abcd", np.uint8, 2, 1), np.fromiter(range(3), float), np.fromstring("1 2", sep=" ")
np.from_dlpack(np.arange(3)), np.loadtxt(["1 2", "3 4"]), np.genfromtxt(["1,,3"], delimiter=",")
np.clip(np.array([1, 200], np.uint8), -5, 300), np.median(np.array([1, 2], "f4")), np.percentile(np.ones(3, "f4"), 30)
np.histogram(np.linspace(0, 1, 31, dtype="f4"), 10)[0].sum(), np.histogram(np.arange(100) / 10, 99)
np.interp([0.5, 1, 1.5, np.nan], [0, 1, 2], [np.inf, np.inf, 0]), np.interp([0, 1, 2], [1], [5])
"""


def lines(block):
    return block.strip().splitlines()
