"""`python -m array_api_gpu run` and the notebook extension, against plain `python`."""

import os
import pickle
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "SCIPY_ARRAY_API"},
    "MPLBACKEND": "Agg",
    "PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")]),
}
RUN = "-m", "array_api_gpu", "run"


def write(folder, **files):
    for name, source in files.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))


def python(folder, *arguments, **variables):
    environment = ENVIRONMENT | variables
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def output(folder, *arguments, **variables):
    done = python(folder, *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


ANALYSIS = """
    import pickle

    import h5py
    import matplotlib.pyplot as plt
    import numpy as np
    import pandas as pd
    import scipy.special
    from numpy.linalg import norm
    from scipy import integrate, ndimage, optimize, signal, sparse, stats

    np.set_printoptions(precision=6, suppress=True)
    np.random.seed(3)
    t = np.linspace(0, 1, 50)
    y = 2 * np.exp(-3 * t) + 0.01 * np.random.randn(50)
    print(optimize.curve_fit(lambda t, a, k: a * np.exp(-k * t), t, y)[0])
    swing = integrate.solve_ivp(lambda _, v: np.array([v[1], -np.sin(v[0])]), (0, 1), [1, 0])
    print(swing.y[:, -1], scipy.special.struve(1, t)[1:3])
    print(signal.sosfilt(signal.butter(2, 0.2, output="sos"), y)[:3])
    print(ndimage.uniform_filter1d(y, 3)[:2], sparse.diags([t], [0]) @ y[:50] @ t // 1e-6)
    rng = np.random.default_rng(1)
    print(rng.random(2), stats.norm.rvs(size=2, random_state=rng), rng.choice(["a", "b"]))

    names = np.array(["ab", "c"])
    print(names[np.argsort(-t[:2])], np.arange("2020-01", "2020-03", dtype="datetime64[M]"))
    print(np.mean(np.ma.masked_less(t, 0.5)) // 1e-6)
    print(np.polynomial.Polynomial.fit(t, t, 1).degree())
    print(np.zeros(1, dtype=[("a", "i4")]), np.arange(2).astype(str), [t[0], t[:1]])
    print(isinstance(t, np.ndarray), isinstance(names, np.ndarray), np.isscalar(t[0]))
    print({t[0]: 1}[0.0], t[0].is_integer())

    table = pd.DataFrame({"t": t, "y": y})
    print(type(np.sin(table.y)).__name__, f"{norm(table.y.to_numpy() - y):.3f}")
    host = table.y.to_numpy().copy()
    view = np.reshape(host, (5, 10))
    view += t[:10]
    np.multiply(t, host, out=host)
    print(type(host).__name__, host[-2:])

    with h5py.File("data.h5", "w") as file:
        file["y"] = y
    with open("t.pickle", "wb") as file:
        pickle.dump(t, file)
    np.savetxt("t.txt", t[:2])
    with open("t.txt") as file:
        print(np.loadtxt(file, dtype=str))
    figure, (left, right) = plt.subplots(1, 2)
    x, z = np.meshgrid(t[::10], t[::10])
    print(left.plot(t, y)[0].get_xydata()[1], right.imshow(x * z).get_array()[1, 1] // 1e-6)
    left.streamplot(x, z, -z, x, density=0.2)
    figure.savefig("figure.png")
"""


def test_an_analysis_prints_and_saves_what_it_does_under_python(tmp_path):
    write(tmp_path, script=ANALYSIS)
    expected = output(tmp_path, "script.py")
    with h5py.File(tmp_path / "data.h5") as file:
        saved = file["y"][:]
    done = python(tmp_path, *RUN, "script.py")
    assert (done.returncode, done.stdout) == (0, expected), done.stderr
    with h5py.File(tmp_path / "data.h5") as file:
        np.testing.assert_allclose(file["y"], saved, 1e-13)
    assert type(pickle.loads((tmp_path / "t.pickle").read_bytes())) is np.ndarray
    for part in "launches on", "uploaded", "ran on the host: ", "scipy.", "most at: script.py:":
        assert part in done.stderr


ELEMENTS = """
    import numpy as np

    u, state = np.linspace(0, 1, 400) ** 2, np.array([1.0, 0.0])
    for sweep in range(8):
        for i in np.arange(1, 399):
            u[i] = (u[i - 1] + u[i + 1]) / 2
        u[::2] *= 0.5  # which the host's copy must not miss
    for _ in range(1100):
        state = state + 0.001 * np.array([state[1], -state[0]])
    print(f"{u.sum():.9f} {state[0]:.9f} {u[7, ...].shape}")
"""


def test_a_loop_over_elements_moves_to_the_host(tmp_path):
    write(tmp_path, script=ELEMENTS)
    done = python(tmp_path, *RUN, "script.py")
    assert done.stdout == output(tmp_path, "script.py")
    assert "loops over single elements" in done.stderr


def test_the_command_in_the_readme():
    (line,) = re.findall(
        r"^python (-m array_api_gpu run .*)", (ROOT / "README.md").read_text(), re.M
    )
    assert output(ROOT, *line.split()) == output(ROOT, line.split()[-1])


def test_only_the_users_modules_and_named_packages_get_ours(tmp_path):
    source = "import numpy\nkind = type(numpy.ones(1)).__name__"
    script = """
        import helper, library, named.part
        from numpy import *
        print(helper.kind, library.kind, named.part.kind, ones(1).dtype, end=" ")
        print(type(random.rand(1)).__name__)
    """
    write(tmp_path / "own", script=script, helper=source)
    write(tmp_path / "own/site-packages", library=source, named__part=source)
    path = os.pathsep.join([ENVIRONMENT["PYTHONPATH"], str(tmp_path / "own/site-packages")])
    options = "-q", "--package", "named", "--float32"
    done = python(tmp_path, *RUN, *options, "own/script.py", PYTHONPATH=path)
    assert (done.stdout, done.stderr) == ("Array ndarray Array float32 Array\n", "")


PROCESS = """
    import sys
    import numpy as np

    print(__name__, __package__, sys.argv, sys.path[0], sys.modules["__main__"].np is np)
    if sys.argv[1] == "--exit":
        sys.exit(3)


    def fail():
        return np.linalg.inv(None if len(sys.argv) > 9 else 1 / 0)


    fail()
"""


@pytest.mark.parametrize(
    "arguments", [("tool/script.py", "-m", "x"), ("-m", "tool.script", "--exit"), ("missing.py",)]
)
def test_arguments_status_and_tracebacks_are_pythons(tmp_path, arguments):
    write(tmp_path, tool__script=PROCESS)
    expected, found = python(tmp_path, *arguments), python(tmp_path, *RUN, "-q", *arguments)
    assert (found.returncode, found.stdout) == (expected.returncode, expected.stdout)
    assert expected.stderr.startswith(found.stderr.strip()) and bool(found.stderr) == bool(
        expected.stderr
    )


WORKERS = """
    import multiprocessing
    import numpy as np

    shared = np.arange(3.0)


    def work(x):
        return type(np.ones(1)).__name__, np.sum(shared * x)


    if __name__ == "__main__":
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(1) as pool:
                (kind, total), = pool.map(work, [shared + 1])
                print(kind, total + shared[1], pool.map(np.sqrt, [4]))
"""


def test_workers_inherit_the_mode(tmp_path):
    write(tmp_path, script=WORKERS)
    lines = output(tmp_path, *RUN, "script.py").splitlines()
    assert set(lines) == {"Array 9.0 [np.float64(2.0)]"}


def test_a_script_for_cupy(tmp_path):
    script = """
        import cupy, numpy
        x = cupy.asarray(numpy.arange(3))
        print(type(numpy.ones(1)).__name__, cupy.asnumpy(x), x.device.id)
        x + numpy.arange(3)
    """
    write(tmp_path, script=script)
    done = python(tmp_path, *RUN, "--cupy", "script.py")
    assert (done.returncode, done.stdout) == (1, "ndarray [0 1 2] 0\n")
    assert "convert it with cupy.asarray(a)" in done.stderr


def test_a_notebook(tmp_path):
    cells = [
        "import numpy as np",
        "%load_ext array_api_gpu",
        "import matplotlib.pyplot as plt\nfrom numpy import fft\nx = np.linspace(0, 1, 50)",
        "plt.plot(x, x)\nprint(type(x).__name__, type(fft.fftfreq(2)).__name__)",
        "%gpu_report",
    ]
    manager, client = start_new_kernel(cwd=tmp_path, env=ENVIRONMENT)
    printed = []
    try:
        for cell in cells:
            reply = client.execute_interactive(
                cell,
                timeout=120,
                output_hook=lambda x: printed.append(x["content"].get("text", "")),
            )
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "Array Array\n" in "".join(printed) and "launches on" in "".join(printed)
