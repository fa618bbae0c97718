"""What a process leaves on disk for the next one."""

from pathlib import Path

import pytest
from support import run_script

PROGRAM = """
import sys, array_api_gpu as xp
assert float(xp.sum(xp.ones(3, device="gpu") + 1)) == 6
print("wgpu" in sys.modules)
"""


def imports_wgpu(cache, home=None):
    variables = {"XDG_CACHE_HOME": str(cache), "MESA_SHADER_CACHE_DISABLE": "true"}
    printed = run_script(PROGRAM, env=variables | ({"HOME": str(home)} if home else {}), cwd=home)
    return {"True\n": True, "False\n": False}[printed]


DAMAGE = {
    "cut short": lambda path, data: path.write_bytes(data[:200]),
    "a zeroed sector": lambda path, data: path.write_bytes(data[:512] + bytes(512) + data[1024:]),
    "a flipped bit": lambda path, data: path.write_bytes(
        data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
    ),
    "writable by others": lambda path, data: path.chmod(0o666),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_second_process_parses_nothing_and_damage_is_mended(tmp_path, damage):
    assert imports_wgpu(tmp_path)
    for path in filter(Path.is_file, (tmp_path / "array_api_gpu").rglob("*")):
        DAMAGE[damage](path, path.read_bytes())
    assert imports_wgpu(tmp_path)
    assert not imports_wgpu(tmp_path)


def test_a_relative_cache_folder_is_ignored(tmp_path):
    assert imports_wgpu("relative", home=tmp_path)
    assert not (tmp_path / "relative").exists()


def test_a_folder_that_cannot_be_made_or_trusted_is_left_alone(tmp_path):
    (tmp_path / "file").touch()
    assert imports_wgpu(tmp_path / "file")
    shared = tmp_path / "array_api_gpu"
    shared.mkdir()
    shared.chmod(0o777)
    assert imports_wgpu(tmp_path)
    assert not any(shared.iterdir())
