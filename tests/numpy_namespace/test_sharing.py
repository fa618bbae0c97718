"""A result is a view exactly where NumPy's is, so that a write lands in the same places."""

# ruff: noqa: E501

import ast
import inspect
import itertools
import re

import numpy
import pytest
from function_cases import ON_EVERY_KIND, ON_FILLED_KINDS, ON_NUMBERS, ON_REAL_KINDS, lines
from test_functions import METHODS, operands

import array_api_gpu as xp
import array_api_gpu.numpy as np

pytestmark = pytest.mark.filterwarnings("ignore")


def spaced(lib, x):
    """Every other element along the last axis, which one stride can still walk through."""
    whole = lib.zeros((*x.shape, 2), x.dtype)
    whole[..., 0] = x
    return whole[..., 0]


LAYOUTS = {
    "row-major": lambda lib, x: x,
    "column-major": lambda lib, x: x.copy("F"),
    "spaced": spaced,
    "reversed": lambda lib, x: lib.flip(lib.flip(x).copy()),
}

# Arguments with which there is nothing to do, where returning the operand is a tempting shortcut.
IDLE = """
[f(x, order) for f in (np.ravel, np.copy) for x in (v, m, t, m[:, 0], m[:1], t.swapaxes(0, 1)) for order in "CFAK"]
[f(order) for x in (v, m, m[:, :1], t.swapaxes(1, 2)) for f in (x.ravel, x.flatten, x.copy) for order in "CFAK"]
[m.astype(m.dtype, order, copy=copy) for order in "CFAK" for copy in (True, False)]
[np.array(m, copy=None, order=order) for order in "CFAK"], [m.reshape(-1, order=order) for order in "CFA"]
[np.require(m, None, flag) for flag in "CFAW"], np.astype(m, m.dtype, copy=False), np.ravel(m[:1, :1])
m.flat[:], m.flat[1:3], m.flat.copy(), m[:], m[...], m[()], m[0], m[[0]], m[True], m[0, 0], m[0, 0, ...], +m
np.roll(m, 0), np.roll(m, 4, 1), np.roll(m, (0, 0), (0, 1)), np.rot90(m, 0), np.rot90(m, 4), np.flip(m, ())
np.tile(m, 1), np.tile(m, ()), np.repeat(m, 1, 0), np.repeat(v, [1]), np.resize(m, m.shape), np.resize(v, 3)
[np.pad(m, 0, mode) for mode in "constant edge wrap reflect symmetric mean maximum linear_ramp".split()]
np.concatenate([m]), np.stack([m]), np.vstack([m]), np.hstack([v]), np.dstack([t]), np.column_stack([m])
np.block([m]), np.block(m), np.block([[m]]), np.r_[v], np.c_[m], np.append(v, v[:0]), np.array([m]), np.asarray([m])
np.delete(v, []), np.delete(v, np.s_[:0]), np.delete(v, 0), np.insert(v, 0, v[:0]), np.split(m, 1), np.split(v, [])
[f(m, ()) for f in (np.sum, np.prod, np.max, np.min, np.mean, np.median, np.nansum, np.nanmax, np.ptp)]
[f(m[:1], 0) for f in (np.sum, np.max, np.median, np.nanmedian, np.cumsum, np.cumprod, np.sort, np.average)]
[f(m[:1]) for g in (np.add, np.maximum, np.subtract, np.divide, np.hypot) for f in (g.reduce, g.accumulate)]
np.all(k, ()), np.any(k, ()), np.quantile(m[:1], 0, 0), np.add.reduceat(v, [0]), np.partition(m[:1], 0, 0)
np.diff(m, 0), np.clip(m, None, None), np.clip(m, -np.inf, np.inf), m.clip(), m**1, m * 1, m + 0, k & True
np.round(m, 0), np.round(m, 400), m.round(2), m.conj(), m.conjugate(), np.conj(m), np.real_if_close(m), m.real
np.nan_to_num(m), np.nan_to_num(m, False), np.where(True, m, m), np.select([k], [v], v), np.choose(0, [m])
np.einsum("ij", m), np.einsum("ji", m), np.einsum("ii->i", s), np.einsum("ij->", m), np.einsum("i...->...i", t)
np.linalg.matrix_power(s, 1), np.dot(m, 1), np.kron(m, 1), np.tensordot(m, 1, 0), np.trace(t[:1, :1])
np.fft.fft(m[:, :1]), np.fft.fftn(m, axes=()), np.fft.fftshift(v[:1]), np.fft.ifftshift(m, ())
np.tril(m, 9), np.triu(m, -9), np.diag(v[:1]), np.diagflat(v[:1]), np.unique(v[:1]), np.unique(m[:1], axis=0)
np.meshgrid(v), np.meshgrid(v, w, copy=False), np.meshgrid(v, w, sparse=True, copy=False), np.ix_(i)
np.unstack(v), np.imag(m), np.meshgrid(m, v, copy=False), np.meshgrid(v, v), np.full(m.shape, m), np.full_like(m, m), np.linspace(v, w, 1)
np.polyder(v, 0), np.polyint(v, 0), np.polyadd(v, []), np.polymul(v, 1), np.polyval(v[:1], w), np.poly1d(v).c
np.apply_along_axis(lambda x: x, 0, v), np.apply_over_axes(np.sum, m, ()), np.trim_zeros(v), np.unwrap(v[:1])
np.ediff1d(v[:1], w), np.union1d(v[:1], []), np.setdiff1d(v, [], True), np.intersect1d(v, v, True), np.convolve(v, 1)
(np.histogram(v, e := np.sort(w)), e), np.histogram_bin_edges(v, v[:1]), np.unravel_index(i, 3), np.ravel_multi_index([i], 3)
"""

# These read or write files, change settings, or would take an array for something else.
NOT_CALLED = """
dump errstate fromfile genfromtxt load loadtxt printoptions save savetxt savez savez_compressed
set_printoptions seterr tofile frombuffer ndarray
""".split()  # noqa: SIM905
ARGUMENTS = ["v", "m", "s", "t", "i", "k", "v, w", "s, s", "m, 0", "m, 1", "v, 1", "v, i", "k, v"]


def leaves(value):
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def sharing(lib, expression, scope):
    """For each array in the result, the operands and the earlier results that it overlaps."""
    arrays = {name: x for name, x in scope.items() if isinstance(x, lib.ndarray)}
    found = []
    for number, x in enumerate(leaves(eval(expression, scope))):
        if isinstance(x, lib.ndarray):
            found.append(({name for name in arrays if lib.shares_memory(x, arrays[name])}, x.flags))
            arrays[f"result {number}"] = x
        else:
            found.append((set(), None))
    return found


def differences(expressions, kind, layout):
    def run(lib, expression):
        names = given.keys() & set(re.findall(r"\w+", expression))
        scope = {name: LAYOUTS[layout](lib, lib.array(given[name])) for name in names}
        return sharing(lib, expression, scope | {"np": lib, "METHODS": METHODS})

    given, found, compared = operands(kind), [], 0
    for expression in expressions:
        try:
            theirs, ours = run(numpy, expression), run(np, expression)
        except Exception:  # other tests compare what is refused
            continue
        compared += 1
        for number, ((wanted, flags), (got, our_flags)) in enumerate(zip(theirs, ours)):
            if got != wanted:
                found.append(f"{expression}: result {number} overlaps {got}, not {wanted}")
            elif (
                flags
                and our_flags
                and flags.writeable
                and flags.c_contiguous > our_flags.c_contiguous
            ):
                # A write through `ravel` or `reshape` would go to a copy.
                found.append(f"{expression}: result {number} is not row-major")
            elif (
                flags and our_flags and flags.c_contiguous and flags.writeable > our_flags.writeable
            ):
                found.append(f"{expression}: result {number} is read-only")
    assert compared > len(expressions) / 5
    return found


def written_out(*blocks):
    for line in itertools.chain(*map(lines, blocks)):
        tree = ast.parse(line.lstrip("* "), mode="eval").body
        yield from map(ast.unparse, tree.elts if isinstance(tree, ast.Tuple) else [tree])


def every_call():
    for path in ("np", "np.linalg", "np.fft", "np.emath", "np.lib.stride_tricks"):
        module = eval(path)
        for name in dir(module):
            value = getattr(module, name)
            is_function = callable(value) and not inspect.isclass(value)
            if is_function and not name.startswith("_") and name not in NOT_CALLED:
                yield from (f"{path}.{name}({arguments})" for arguments in ARGUMENTS)
    for name in dir(xp.Array):
        if not name.startswith("_") and name not in NOT_CALLED:
            for x, call in itertools.product("vmk", ("", "()", "(0)", "(1)", "(-1)", "(0, 1)")):
                yield f"{x}.{name}{call}"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["real", "integer", "complex"])
def test_every_function_and_method(kind, layout):
    cases = written_out(IDLE, ON_EVERY_KIND, ON_REAL_KINDS, ON_FILLED_KINDS, ON_NUMBERS)
    with xp.default_device("cpu"):
        assert not "\n".join(differences([*cases, *every_call()], kind, layout))


def test_a_write_to_a_raveled_column_leaves_the_table_alone(device):
    table = np.arange(6.0, device=device).reshape(3, 2)
    for flat in (table[:, 0].ravel(), np.ravel(table[:, ::2]), table[::-1, ::-1].ravel("K")):
        flat -= 1
    table.ravel()[0] = 9
    assert table.tolist() == [[9, 1], [2, 3], [4, 5]]
