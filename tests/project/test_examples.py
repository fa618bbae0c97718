"""The programs in examples/. Cubed's is run from tests/cubed/."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import sklearn
from matplotlib import image, pyplot
from scipy.optimize import curve_fit
from scipy.signal import sosfiltfilt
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


def drawn(name, tmp_path, monkeypatch, *arguments):
    """The names of an example that has drawn a picture."""
    picture = tmp_path / "picture.png"
    monkeypatch.setattr(sys, "argv", ["", *arguments, f"--output={picture}"])
    names = run(name)
    pyplot.close("all")
    assert image.imread(picture)[..., :3].std() > 0.05
    return names


def test_each_pixel_gets_the_fit_that_scipy_finds(tmp_path, monkeypatch):
    names = drawn("fit_each_pixel.py", tmp_path, monkeypatch, "--size=12")
    times, counts = names["times"].get(), names["images"].get()[:, 3, 8]
    expected, _ = curve_fit(lambda t, a, k, b: a * np.exp(-k * t) + b, times, counts)
    assert_close(names["fitted"][3, 8], expected[1], 1e-5)
    assert_close(names["fitted"], names["rates"].get(), 0.1)


def test_the_chains_sample_their_distribution(tmp_path, monkeypatch):
    names = drawn(
        "hamiltonian_monte_carlo.py", tmp_path, monkeypatch, "--chains=900", "--length=40"
    )
    samples = names["samples"].get()
    np.testing.assert_allclose(samples.mean(axis=0), [0, 0.5], atol=0.05)
    np.testing.assert_allclose(samples.var(axis=0), [1, 1.5], atol=0.12)


def test_the_recording_is_filtered_as_scipy_would(tmp_path, monkeypatch):
    names = drawn("filter_recording.py", tmp_path, monkeypatch, "--seconds=2")
    expected = sosfiltfilt(names["sections"], names["recording"].get().astype("float64"))
    assert_close(names["filtered"], expected.astype("float32"), 0, 1e-4)
    assert names["after"] < names["before"] / 10
    loudest = np.argmax(names["pictures"]["filtered"].get(), axis=0) * names["RATE"] / 256
    assert 850 < loudest.min() < 950
    assert 1450 < loudest.max() < 1550
