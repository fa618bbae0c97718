"""Our namespaces under CuPy's names, which takes a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

import array_api_gpu as xp
from array_api_gpu._cli.cupy_mode import install

PROGRAM = """
from importlib import import_module
from importlib.util import find_spec

import array_api_gpu as xp
import array_api_gpu.scipy as our_scipy
from array_api_gpu._cli.cupy_mode import install

install()
install()
assert find_spec("cupy") and find_spec("cupyx.scipy.ndimage") and not find_spec("cupy.cudnn")
import cupy.cuda.runtime, cupy.fft, cupy.lib.stride_tricks, cupyx.scipy.stats
from cupyx.scipy.sparse.linalg import cg

assert cupy is xp.cupy and cupy.__name__ == "cupy" and cupy.__version__ >= "13"
assert cg is our_scipy.sparse.linalg.cg
for name in dir(our_scipy):
    if not name.startswith("_"):
        module = getattr(our_scipy, name)
        assert import_module(f"cupyx.scipy.{name}") is module
        assert import_module(f"array_api_gpu.cupyx.scipy.{name}") is module
        assert module.__spec__.name == f"array_api_gpu.scipy.{name}"

import array_api_compat, array_api_compat.cupy, dask.array, sklearn, xarray
from sklearn.preprocessing import MinMaxScaler

x = cupy.asarray([[1.0, 2.0], [3.0, 6.0]])
assert array_api_compat.array_namespace(x) is xp
assert array_api_compat.to_device(x, "cpu").tolist() == x.tolist()
labelled = xarray.DataArray(x)
assert labelled.where(labelled > 1, 0).sum("dim_0").data.tolist() == [3, 8]
assert labelled.to_numpy().tolist() == x.tolist()
assert dask.array.from_array(x, chunks=1).sum(axis=0).compute().tolist() == [4, 8]
with sklearn.config_context(array_api_dispatch=True):
    scaled = MinMaxScaler().fit_transform(x)
assert scaled.device is x.device and scaled.tolist() == [[0, 0], [1, 1]]
"""


def test_every_package_gets_ours():
    root = Path(xp.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, cwd=root)
    assert done.returncode == 0, done.stderr


def test_a_cupy_that_is_imported_already_is_not_replaced(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupyx", pytest)
    with pytest.raises(RuntimeError, match="imported already"):
        install()
