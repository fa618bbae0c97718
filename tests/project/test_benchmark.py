"""The benchmark's own machinery, on tiny data."""

import dataclasses
import json

import numpy as np
import pytest

from benchmarks import (
    __main__ as benchmark,
    compiled,
    fields,
    libraries,
    measure,
    more_fields,
    npbench,
    operations,
    publish,
    report,
    untuned,
)
from benchmarks.rows import Scale


def test_a_run_is_saved_and_published(tmp_path):
    saved, page = tmp_path / "run.json", tmp_path / "benchmark.md"
    options = ["--libraries", "array_api_gpu", "--scale", "0.001", "--growth", "--save", str(saved)]
    assert not benchmark.main(["Monte Carlo|single: sum, ", *options])
    run = json.loads(saved.read_text())
    assert [row["group"] for row in run["rows"]] == ["programs", "compiled", "single"]
    assert 5 < run["rows"][0]["growth"]["peak_bytes"] <= 12

    program = run["rows"][0]["figures"]
    program["torch"] = {"seconds": 3 * program["array_api_gpu"]["seconds"]}
    run["rows"].append(run["rows"][0] | {"group": "untuned"})  # which the chart shows
    saved.write_text(json.dumps(run))
    page.write_text("before\n<!-- tables -->\nold\n<!-- end of tables -->\nafter\n")
    publish.main([str(saved), "--docs", str(tmp_path)])
    text = page.read_text("utf-8")
    assert text.startswith("before") and text.endswith("after\n") and "\nold" not in text
    assert "| programs | 3.00 |" in text
    assert "Monte Carlo" in (tmp_path / "speed.svg").read_text("utf-8")


def test_a_wrong_result_gets_no_time():
    row = next(operations.small(Scale(1)))
    row = dataclasses.replace(row, run=lambda xp, x, y: x + (xp.__name__ == "numpy"))
    figures = measure.measure(row, [libraries.Ours()])["figures"]
    assert figures["array_api_gpu"] == {"error": "wrong result"}


def test_kernels_in_npbenchs_layout_are_run_and_checked(tmp_path, capsys):
    (tmp_path / "bench_info").mkdir()
    (kernels := tmp_path / "npbench/benchmarks").mkdir(parents=True)
    for name, body in {"right": "np.cumsum(x)", "wrong": "len(np.__name__)"}.items():
        info = {"relative_path": "", "module_name": name, "func_name": "f", "input_args": ["x"]}
        info |= {"parameters": {"M": {"n": 9}}, "output_args": ["x"]}
        info["init"] = {"func_name": "make", "input_args": ["n"], "output_args": ["x"]}
        (tmp_path / f"bench_info/{name}.json").write_text(json.dumps({"benchmark": info}))
        (kernels / f"{name}.py").write_text("from numpy import ones as make")
        (kernels / f"{name}_numpy.py").write_text(f"import numpy as np\ndef f(x): x += {body}")
    arguments = ["--libraries", "array_api_gpu", "--npbench", str(tmp_path)]
    assert not benchmark.main(["NPBench: right", *arguments])
    assert benchmark.main(["NPBench: wrong", *arguments])
    assert "wrong result" in capsys.readouterr().out

    (kernels / "right_cupy.py").write_text("def f(x): return x")
    port = libraries.NumPy()
    port.name = "cupy"
    (row,) = npbench.measurements(tmp_path, "M", "right", [libraries.Ours(), port])
    assert "seconds" in row["figures"]["array_api_gpu"]


def test_a_compiled_program_is_checked_against_numpy_and_set_against_jax():
    row = next(row for row in compiled.compiled_programs(Scale(0.001)) if "heat" in row.name)
    left_out = libraries.NumPy()
    left_out.name = "cupy"
    measured = measure.measure(row, [libraries.Ours(), left_out])
    figures = measured["figures"]
    assert list(figures) == ["array_api_gpu", "numpy"]
    figures["jax.jit"] = {"seconds": 2 * figures["array_api_gpu"]["seconds"]}
    assert report.summary([measured]).endswith("programs under jit, against jax.jit: 2.00x")


_SCRIPT = """
import matplotlib.pyplot as plt
import numpy as np

def main():
    x = np.random.seed(1) or np.random.rand(5)
    axes = plt.gca()
    while True:
        x += {}
        print(x)
        if x[0] > 0:
            axes.plot(x)
    return 0
"""


def test_outside_scripts_are_stopped_and_checked_and_draw_nothing(tmp_path, capsys):
    for name, change in {"sph": "np.cos(x)", "finitevolume": "len(np.__name__)"}.items():
        (tmp_path / f"{name}-python").mkdir()
        (tmp_path / f"{name}-python/{name}.py").write_text(_SCRIPT.format(change))
    arguments = ["--libraries", "array_api_gpu", "--outside", str(tmp_path), "--steps", "3"]
    assert not benchmark.main(["scripts: sph", *arguments])
    printed = capsys.readouterr().out
    assert "our first run" in printed and "against NumPy" in printed and "[" not in printed
    assert benchmark.main(["scripts: finitevolume", *arguments])
    assert "wrong result" in capsys.readouterr().out


def test_kernels_in_pyhpcs_layout_are_run_and_checked(tmp_path):
    (folder := tmp_path / "pyhpc-benchmarks/benchmarks/equation_of_state").mkdir(parents=True)
    inputs = "import numpy\ndef generate_inputs(size): return (numpy.ones(size),)"
    (folder / "__init__.py").write_text(inputs)
    arguments = ["--libraries", "array_api_gpu", "--outside", str(tmp_path), "--scale", "1e-5"]
    for body, fails in (("np.sqrt(x)", False), ("x + len(np.__name__)", True)):
        (folder / "eos_numpy.py").write_text(f"import numpy as np\ndef run(x): return {body}")
        assert benchmark.main(["pyhpc", *arguments]) == fails


@pytest.mark.parametrize("family", [fields.fields, more_fields.more_fields, untuned.untuned])
def test_the_programs_from_twelve_fields_give_finite_results(family):
    rows = list(family(Scale(0.001)))
    assert len(rows) == 12
    for row in rows:
        assert all(np.isfinite(x).all() for x in row.run(np, *row.inputs())), row.name
