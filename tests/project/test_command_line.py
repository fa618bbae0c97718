"""`python -m array_api_gpu`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import array_api_gpu as xp
from array_api_gpu.__main__ import main


def test_info_lists_each_adapter(capsys):
    assert main(["info"]) == 0
    output = capsys.readouterr().out
    for index, adapter in enumerate(xp.adapters()):
        assert f"gpu:{index}  {adapter}" in output
    assert "max-buffer-size" in output and "emulated dtypes" in output


def test_demo_checks_its_result_and_counts_its_transfers(capsys):
    assert main(["demo", "--device", "gpu", "--points", "500"]) == 0
    output = capsys.readouterr().out
    assert "uploaded 32,000 bytes, downloaded 512 bytes" in output
    assert "centres match NumPy's" in output


@pytest.mark.skipif(sys.platform != "linux", reason="only there is Vulkan the only way to a GPU")
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["info"], 0, "mesa-vulkan-drivers"),
        (["demo", "--points", "500"], 0, "device: cpu"),
        (["demo", "--device", "gpu"], 2, "mesa-vulkan-drivers"),
    ],
)
def test_without_a_driver(arguments, status, message, tmp_path):
    nothing = str(tmp_path / "no-driver.json")
    environment = {**os.environ, "VK_ICD_FILENAMES": nothing, "VK_DRIVER_FILES": nothing}
    del environment["ARRAY_API_GPU_DEVICE"]
    done = subprocess.run(
        [sys.executable, "-m", "array_api_gpu", *arguments],
        cwd=Path(xp.__file__).parents[1],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert message in done.stdout + done.stderr


@pytest.mark.parametrize(
    "arguments", ["", "fly", "info -x", "demo --points 0", "demo --device tpu"]
)
def test_bad_arguments_get_the_usage(arguments, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    assert stop.value.code == 2
    assert "usage:" in capsys.readouterr().err


def test_conformance_says_how_to_get_the_suite(tmp_path, capsys):
    assert main(["conformance", str(tmp_path)]) == 1
    assert "git clone" in capsys.readouterr().err


def test_conformance_hands_the_suite_its_settings(tmp_path, monkeypatch):
    (tmp_path / "array_api_tests").mkdir()
    (tmp_path / "array-api/src/array_api_stubs").mkdir(parents=True)
    calls = []
    monkeypatch.setattr("array_api_gpu._cli.conformance._NEEDED", {})
    monkeypatch.setattr(subprocess, "call", lambda *a, **options: calls.append((*a, options)) or 3)
    assert main(["conformance", str(tmp_path), "--max-examples", "5", "-k", "test_sort"]) == 3
    ((command, options),) = calls
    assert {"--max-examples=5", "--disable-deadline", "-k", "test_sort"} <= set(command)
    assert options["env"]["ARRAY_API_GPU_DEVICE"] == "gpu:0"
    (xfails,) = (item.partition("=")[2] for item in command if item.startswith("--xfails-file"))
    assert "test_dunder_dlpack" in Path(xfails).read_text()
