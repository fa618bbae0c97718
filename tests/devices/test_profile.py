"""The profiler."""

import json

import numpy as np
from support import host

import array_api_gpu as xp


def test_a_profile_names_each_event_and_its_line(tmp_path):
    gpu = xp.Domain().gpu
    with xp.profile() as profile:
        x = xp.asarray(np.ones(1000, "float32"), device=gpu)
        host(x * x + 1)
        gpu.synchronize()
    host(x + x)

    kinds = [event.kind for event in profile.events]
    assert kinds == ["upload", "compile", "kernel", "download", "wait"]
    upload, _, kernel, download, _ = profile.events
    assert (upload.nbytes, kernel.nbytes, download.nbytes) == (4000, 8000, 4000)
    assert upload.line.startswith(__file__)
    assert kernel.name == "map multiply add"
    assert (kernel.seconds is not None) == ("timestamp-query" in gpu.domain.adapter.features)
    assert "map multiply add" in str(profile)

    profile.write_trace(tmp_path / "trace.json")
    entries = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [entry["cat"] for entry in entries] == kinds


def test_one_set_of_queries_times_any_number_of_kernels(monkeypatch):
    domain, sets = xp.Domain(), []
    connection = domain._runtime.stream.connection
    create = connection.create_timestamps
    monkeypatch.setattr(connection, "create_timestamps", lambda n: sets.append(n) or create(n))
    x = xp.asarray([1.0], device=domain.gpu)
    with xp.profile() as profile:
        for _ in range(4200):
            xp.evaluate(x + x)
    assert len([event for event in profile.events if event.seconds is not None]) == 4201
    assert len(sets) == 1
