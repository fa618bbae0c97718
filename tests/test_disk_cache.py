"""What a process leaves on disk for the next one."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys, array_api_gpu as xp
assert float(xp.sum(xp.ones(3, device="gpu") + 1)) == 6
print("wgpu" in sys.modules)
"""


def imports_wgpu(cache):
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "MESA_SHADER_CACHE_DISABLE": "true"}
    command, root = [sys.executable, "-c", PROGRAM], Path(__file__).parents[1]
    done = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return {"True\n": True, "False\n": False}[done.stdout]


def test_the_second_process_parses_nothing_and_damage_is_mended(tmp_path):
    assert imports_wgpu(tmp_path)
    assert not imports_wgpu(tmp_path)
    for path in (tmp_path / "array_api_gpu").iterdir():
        path.write_bytes(path.read_bytes()[:200])
    assert imports_wgpu(tmp_path)
    assert not imports_wgpu(tmp_path)


def test_a_folder_that_cannot_be_made_or_trusted_is_left_alone(tmp_path):
    (tmp_path / "file").touch()
    assert imports_wgpu(tmp_path / "file")
    shared = tmp_path / "array_api_gpu"
    shared.mkdir()
    shared.chmod(0o777)
    assert imports_wgpu(tmp_path)
    assert not any(shared.iterdir())
