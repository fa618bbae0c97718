"""xarray, Dask arrays and Pint, unchanged, around our arrays."""

import dask
import dask.array as da
import numpy as np
import pint
import pytest
import xarray as xr
from support import assert_close, counting

import array_api_gpu as xp
import array_api_gpu.numpy as gnp  # noqa: F401

VALUES = np.random.default_rng(0).normal(size=(8, 6))
GAPS = np.where(np.arange(48).reshape(8, 6) % 7 == 3, np.nan, VALUES)
UNITS = pint.UnitRegistry()


def cases(text):
    return [line.strip() for line in text.strip().splitlines()]


def labelled(data):
    coords = {"t": np.arange(8), "x": np.arange(6.0), "season": ("t", [0, 1] * 4)}
    return xr.DataArray(data, dims=("t", "x"), coords=coords)


XARRAY = """
    a.mean()
    a.sum("t")
    a.sum("t", min_count=8)
    a.std("t", ddof=1)
    a.var("x")
    a.std("t", skipna=False) + a.var("t", skipna=False, ddof=1)
    a.count("x").std(ddof=1) + a.count("x").var()
    a.isnull().astype("int32").groupby("season").std()
    a.mean("t", skipna=False)
    a.min("t") + a.max("t")
    a.prod("x")
    a.median("t")
    a.count("x")
    a.argmax("t")
    a.cumsum("t")
    a.cumsum("t", skipna=False)
    a.quantile([0.25, 0.5], "t")
    a.quantile(0.5, "t", skipna=False)
    a.groupby("season").mean()
    a.groupby("season") - a.groupby("season").mean()
    a.groupby_bins("x", [-1, 2, 9]).sum()
    a.rolling(t=3).mean()
    a.rolling(t=3, center=True, min_periods=1).max()
    a.rolling(t=2).construct("window")
    a.coarsen(t=2, x=3).mean()
    a.coarsen(t=3, boundary="pad").max()
    a.shift(t=2)
    a.roll(x=1)
    a.diff("t")
    a.differentiate("x")
    a.pad(x=1)
    xr.concat([a, a], "t")
    xr.concat([a, a], "member")
    a.where(a > 0, -1).fillna(0).clip(0, 1).round(1)
    xr.where(a.isnull(), 0, a)
    np.exp(a) * gnp.cos(a)
    a.sel(x=[1.0, 4.0]).isel(t=slice(1, 5)).T
    a.reindex(t=[1, 9])
    a.sortby("season")
    a.stack(cell=("t", "x")).unstack()
    a.weighted(abs(a).fillna(0)).mean("t")
    a.fillna(0).dot(a.fillna(1), dim="t")
    a.astype("float32")
    xr.zeros_like(a)
"""


@pytest.mark.parametrize("expression", cases(XARRAY))
def test_xarray(gpu, expression):
    a = labelled(xp.asarray(GAPS, device=gpu))
    with counting(gpu) as change:
        got = eval(expression, globals(), {"a": a})
    expected = eval(expression.replace("gnp", "np"), globals(), {"a": labelled(GAPS)})
    assert (got.dims, got.data.device) == (expected.dims, gpu)
    assert change.downloaded_bytes <= 8
    assert_close(got.data, expected.data, rtol=1e-12, atol=1e-14)


def test_xarray_needs_permission_where_it_reads_values(gpu):
    a = labelled(xp.asarray(GAPS, device=gpu))
    with pytest.raises(TypeError, match="allow_implicit_transfers"):
        a.dropna("t")
    with xp.allow_implicit_transfers():
        assert_close(a.dropna("t").data, labelled(GAPS).dropna("t").data, rtol=0)


DASK = """
    np.exp(d) + 1
    d.sum()
    d.mean(axis=0)
    d.std(axis=1)
    d.max(axis=0)
    d.argmax(axis=0)
    da.nanmean(da.where(d > 0, d, np.nan), axis=0)
    d.cumsum(axis=0)
    d.T @ d
    d[1:7:2, ::-1].reshape(-1)
    d[[5, 0, 2]]
    d.rechunk((8, 2))
    da.concatenate([d, d], axis=1)
    da.stack([d, d])
    da.ones_like(d) * d
    d.map_overlap(lambda block: block + np.roll(block, 1, 0), depth=1, boundary="reflect")
    labelled(d).rolling(t=2).mean().coarsen(x=2).max().data
"""


@pytest.mark.parametrize("expression", cases(DASK))
def test_dask(gpu, expression):
    x = xp.asarray(VALUES, device=gpu)
    with counting(gpu) as change:
        got = eval(expression, globals(), {"d": da.from_array(x, chunks=(4, 3))}).compute()
    expected = eval(expression, globals(), {"d": da.from_array(VALUES, chunks=(4, 3))}).compute()
    assert got.device == gpu and change.downloaded_bytes <= 8
    assert_close(got, expected, rtol=1e-12, atol=1e-14)


def test_dask_names_an_array_without_reading_it(gpu):
    x = xp.asarray(VALUES, device=gpu)
    with counting(gpu) as change:
        before = dask.tokenize.tokenize(x)
        x[0, 0] = 9
        assert dask.tokenize.tokenize(x) != before
    assert (change.downloaded_bytes, change.host_syncs) == (0, 0)
    names = [dask.tokenize.tokenize(xp.asarray([n], device="cpu")) for n in (1, 1, 2)]
    assert names[0] == names[1] != names[2]


PINT = """
    q.to("km")
    (q / UNITS.Quantity(2, "s")) ** 2
    q + q.to("cm")
    np.sqrt(abs(q))
    np.hypot(q, q.to("mm"))
    q.sum(axis=0)
    np.nanmean(q, axis=1)
    np.concatenate([q, q.to("cm")])
    np.where(q > UNITS.Quantity(0, "m"), q, -q)
    q[1:].T.reshape(-1)
    q.magnitude * UNITS.second
    UNITS.Quantity(q.magnitude, "degC").to("degF")
"""


@pytest.mark.parametrize("expression", cases(PINT))
def test_pint(gpu, expression):
    q = UNITS.Quantity(xp.asarray(VALUES, device=gpu), "m")
    with counting(gpu) as change:
        got = eval(expression, globals(), {"q": q})
    expected = eval(expression, globals(), {"q": UNITS.Quantity(VALUES, "m")})
    assert (got.units, got.magnitude.device, change.downloaded_bytes) == (expected.units, gpu, 0)
    assert_close(got.magnitude, expected.magnitude, rtol=1e-12)
