"""A chunked computation over a Zarr store, with Cubed running each chunk on the GPU.

Needs Python 3.12 and the `cubed` extra. With `--executor dask` it starts a local cluster of two
workers; on a real cluster, set the same two variables in the workers' environment.
"""

import os

# Workers inherit these. Cubed stores each chunk through `np.asarray`, which needs the permission.
os.environ["CUBED_BACKEND_ARRAY_API_MODULE"] = "array_api_gpu"
os.environ["ARRAY_API_GPU_IMPLICIT_TRANSFERS"] = "1"

import argparse
import tempfile

import cubed
import cubed.array_api as cx
import numpy as np
import zarr


def correlation(namespace, samples):
    """The correlation matrix of the columns."""
    centred = samples - namespace.mean(samples, axis=0)
    unit = centred / namespace.sqrt(namespace.sum(centred * centred, axis=0))
    return unit.T @ unit


def main(executor, rows, folder):
    data = np.random.default_rng(0).standard_normal((rows, 16)).cumsum(axis=1)
    zarr.create_array(f"{folder}/samples.zarr", data=data, chunks=(-(-rows // 4), 16))

    options = {
        "processes": {"max_workers": 2},
        "dask": {"compute_kwargs": {"n_workers": 2, "threads_per_worker": 1}},
    }
    spec = cubed.Spec(
        work_dir=folder,
        allowed_mem="1GB",
        executor_name=executor,
        executor_options=options[executor],
    )
    samples = cubed.from_zarr(f"{folder}/samples.zarr", spec=spec)
    cubed.to_zarr(correlation(cx, samples), f"{folder}/correlation.zarr")

    stored = zarr.open_array(f"{folder}/correlation.zarr")[...]
    np.testing.assert_allclose(stored, correlation(np, data), atol=1e-12)
    print(f"{rows:,} rows in {samples.npartitions} chunks on {executor}: the result matches NumPy")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executor", choices=["processes", "dask"], default="processes")
    parser.add_argument("--rows", type=int, default=200_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.executor, arguments.rows, scratch)
