"""Take a gridded data set through xarray on the GPU, with one upload and one download."""

import numpy as np
import xarray as xr

import array_api_gpu as xp

YEARS, WARMING = 10, 0.03  # kelvins a year


def observations():
    """Monthly temperatures with seasons, a trend, noise and gaps, as a file would give them."""
    rng = np.random.default_rng(0)
    month, lat, lon = np.arange(12 * YEARS), np.arange(-87.5, 90, 5), np.arange(0, 360, 5)
    t, phi = month[:, None, None] / 12, np.radians(lat)[:, None]
    values = 250 + 50 * np.cos(phi) + 15 * np.sin(phi) * np.sin(2 * np.pi * t) + WARMING * t
    values = values + rng.normal(0, 0.5, (month.size, lat.size, lon.size))
    values[rng.random(values.shape) < 0.05] = np.nan
    return xr.DataArray(values.astype("float32"), {"time": month, "lat": lat, "lon": lon})


def analyse(temperature):
    """Each band of latitude's yearly anomaly: its mean, and the range of most of its cells."""
    by_month = temperature.coarsen(time=12).construct(time=("year", "month"))
    anomaly = (by_month - by_month.mean("year")).mean("month")
    smooth = anomaly.rolling(lon=3, center=True, min_periods=1).mean()
    cells = smooth.coarsen(lat=12).construct(lat=("band", "row"))
    mean, spread = cells.mean(("row", "lon")), cells.std(("row", "lon"))
    return xr.concat([mean - 2 * spread, mean, mean + 2 * spread], "level")


if __name__ == "__main__":
    data = observations()
    domain = xp.Domain()
    with xp.default_device(domain.gpu):  # xarray makes its constants without device=
        result = analyse(data.copy(data=xp.asarray(data.data)))
        result = result.copy(data=result.data.get())
    stats = domain.stats()

    trend = np.polyfit(np.arange(YEARS), result.isel(level=1).mean("band"), 1)[0]
    print(f"warming: {trend:.3f} K a year")
    print(f"uploaded {stats.uploaded_bytes} bytes, downloaded {stats.downloaded_bytes}")
