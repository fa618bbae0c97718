"""Gives dumped kernels to Direct3D's two compilers. `scripts/windows` runs it, under Wine.

hlsl.py translate FOLDER    saves the HLSL that wgpu makes of each kernel
hlsl.py compile FOLDER      fails if DXC or FXC refuses one, or DXC does not finish
"""

import ctypes
import re
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p, c_wchar_p
from pathlib import Path

COMPILERS = Path(".venv-dawn/node_modules/webgpu/dist/win32-x64").resolve()
SECONDS = {"dxc": 120, "fxc": 60}


def translate(folder):
    """wgpu shows its HLSL only in its log."""
    from array_api_gpu._runtime import adapters, native
    from array_api_gpu._runtime.bindings import ffi, lib

    shaders = []

    @ffi.callback("WGPULogCallback")
    def listen(level, message, _):
        title, _, body = native._text(message).partition("\n")
        if title.startswith("Naga generated shader"):
            shaders.append(body)

    adapter = next(each for each in adapters.ranked() if each.backend == "D3D12")
    connection = native.Connection(adapter._handle, (), adapter.limits)
    lib.wgpuSetLogCallback(listen, ffi.NULL)
    lib.wgpuSetLogLevel(lib.WGPULogLevel_Debug)
    for path in sorted(Path(folder).glob("*.wgsl")):
        source = path.read_text("utf-8")
        slots = int(re.search(r"@binding\((\d+)\) var<uniform>", source)[1])
        read = re.findall(r"@binding\((\d+)\)\s*var<storage, read>", source)
        layout = connection.create_layout([str(slot) not in read for slot in range(slots)], True)
        shaders.clear()
        try:
            connection.create_pipeline(source, layout, 0)
        except native.KernelError:
            if not shaders:
                raise
        path.with_suffix(".hlsl").write_text(shaders[0], "utf-8")


def method(instance, number, result, *arguments):
    """Call a COM object's method by its place in the table."""
    table = ctypes.cast(instance, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
    prototype = ctypes.WINFUNCTYPE(result, c_void_p, *map(type, arguments))
    return prototype(table[number])(instance, *arguments)


def text_of(blob):
    return ctypes.string_at(method(blob, 3, c_void_p), method(blob, 4, c_size_t)).decode()


def fxc(source):
    """The errors, if any. The options are wgpu's, here and for DXC."""
    code, errors, strict = c_void_p(), c_void_p(), 1 << 11
    status = ctypes.WinDLL(str(COMPILERS / "d3dcompiler_47.dll")).D3DCompile(
        source, c_size_t(len(source)), b"kernel", None, None, b"main", b"cs_5_1", strict, 0,
        byref(code), byref(errors),
    )  # fmt: skip
    return text_of(errors) if status < 0 else None


class DxcBuffer(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t), ("code_page", c_uint))


def dxc(source):
    dxc_compiler, compiler3, result_interface = (
        c_char_p(uuid.UUID(text).bytes_le)
        for text in (
            "73e22d93-e6ce-47f3-b5bf-f0664f39c1b0",
            "228b4687-5a6a-4730-900c-9702b2203f54",
            "58346cda-dde7-4497-9461-6f87af5e0659",
        )
    )
    compiler, result, errors, status = c_void_p(), c_void_p(), c_void_p(), c_int()
    library = ctypes.WinDLL(str(COMPILERS / "dxcompiler.dll"))
    library.DxcCreateInstance(dxc_compiler, compiler3, byref(compiler))
    options = ["kernel", "-E", "main", "-T", "cs_6_0", "-HV", "2018", "-no-warnings", "-Ges"]
    method(
        compiler, 3, c_int, ctypes.pointer(DxcBuffer(source, len(source), 65001)),
        (c_wchar_p * len(options))(*options), c_uint(len(options)), c_void_p(),
        result_interface, ctypes.pointer(result),
    )  # fmt: skip
    method(result, 3, c_int, ctypes.pointer(status))
    method(result, 5, c_int, ctypes.pointer(errors))
    return text_of(errors) if status.value < 0 else None


def attempt(compiler, path):
    """In a process of its own, which can be stopped."""
    command = [sys.executable, "-S", __file__, compiler, str(path)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS[compiler])
    except subprocess.TimeoutExpired:
        print(f"{compiler} did not finish {path.name} in {SECONDS[compiler]} s")
        return "slow"
    if done.returncode:
        errors = re.findall(r".*error.*", done.stderr)[:3] or [done.stderr[-300:]]
        print(f"{compiler} refused {path.name}:", *errors, sep="\n    ")
    return "refused" if done.returncode else "compiled"


def compile_all(folder):
    paths, failed = sorted(Path(folder).glob("*.hlsl")), False
    for compiler in SECONDS:
        with ThreadPoolExecutor(2) as threads:
            outcomes = list(threads.map(attempt, [compiler] * len(paths), paths))
        print(f"{compiler} compiled {outcomes.count('compiled')} of {len(paths)} kernels")
        failed |= "refused" in outcomes or (compiler == "dxc" and "slow" in outcomes)
    return failed or not paths


if __name__ == "__main__":
    command, target = sys.argv[1:]
    if command in SECONDS:
        sys.exit({"dxc": dxc, "fxc": fxc}[command](Path(target).read_bytes()))
    sys.exit({"translate": translate, "compile": compile_all}[command](target))
