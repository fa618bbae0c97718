"""The benchmark's own machinery, on tiny data."""

import dataclasses
import json

from benchmarks import __main__ as benchmark, libraries, measure, operations, publish
from benchmarks.rows import Scale


def test_a_run_is_saved_and_published(tmp_path):
    saved, page = tmp_path / "run.json", tmp_path / "performance.md"
    options = ["--libraries", "array_api_gpu", "--scale", "0.001", "--growth", "--save", str(saved)]
    assert not benchmark.main(["Monte Carlo|single: sum, ", *options])
    run = json.loads(saved.read_text())
    assert [row["group"] for row in run["rows"]] == ["programs", "single"]
    assert 5 < run["rows"][0]["growth"]["peak_bytes"] <= 12

    program = run["rows"][0]["figures"]
    program["torch"] = {"seconds": 3 * program["array_api_gpu"]["seconds"]}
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
