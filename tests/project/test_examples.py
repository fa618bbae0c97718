"""The programs in examples/. Cubed's is run from tests/cubed/."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import sklearn
from matplotlib import image
from support import assert_close

import array_api_gpu as xp

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_sklearn_pipeline(capsys):
    with sklearn.config_context():
        run("sklearn_pipeline.py")
    output = capsys.readouterr().out
    assert "fitted on gpu:0" in output
    assert float(output.split()[-1]) > 0.9


def test_scipy_statistics_finds_the_true_effects(capsys):
    effects = run("scipy_statistics.py")["TRUE_EFFECTS"]
    found = dict(re.findall(r"metric (\d+) moved by (\S+)", capsys.readouterr().out))
    assert list(map(int, found)) == list(effects)
    np.testing.assert_allclose(list(map(float, found.values())), list(effects.values()), atol=0.04)


def test_reaction_diffusion_draws_what_numpy_computes(tmp_path, monkeypatch):
    picture = tmp_path / "pattern.png"
    monkeypatch.setattr(sys, "argv", ["", "--size=48", "--steps=60", f"--output={picture}"])
    names = run("reaction_diffusion.py")
    expected = names["simulate"](np, 48, 60)
    assert expected.max() > 0.1
    assert_close(names["pattern"], expected, rtol=0, atol=1e-5)
    assert image.imread(picture).shape == (48, 48, 4)


def test_float16_network_moves_each_input_and_the_result_once():
    names = run("float16_network.py")
    assert names["probabilities"].dtype == xp.float16
    assert names["stats"].uploaded_bytes == sum(len(data) for data, _ in names["packed"])
    assert names["stats"].downloaded_bytes == names["probabilities"].nbytes
    assert names["stats"].host_syncs == 1


def test_xarray_climate_moves_the_data_and_the_result_once():
    names = run("xarray_climate.py")
    expected = names["analyse"](names["data"].astype("float64"))
    np.testing.assert_allclose(names["result"], expected, rtol=0, atol=1e-4)
    assert abs(names["trend"] - names["WARMING"]) < 0.002
    assert names["stats"].uploaded_bytes == names["data"].nbytes
    assert names["stats"].downloaded_bytes == names["result"].nbytes
    assert names["stats"].host_syncs == 1
