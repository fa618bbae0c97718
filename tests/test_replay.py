"""A replayed call gives what a planned one does, on new data."""

import numpy as np
import pytest
from support import assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._gpu import replay

CALLS = {
    "cholesky": lambda x: xp.linalg.cholesky(x @ x.T + 50 * xp.eye(40, device=x.device)),
    "solve": lambda x: xp.linalg.solve(x, x[:, :3]),
    "slogdet": xp.linalg.slogdet,
    "qr": xp.linalg.qr,
    "eigh": xp.linalg.eigh,
    "svd": lambda x: xp.linalg.svd(x[:, :20], full_matrices=False),
    "sort": lambda x: xp.sort(xp.reshape(x, (-1,))),
    "argsort": lambda x: xp.argsort(x, axis=0),
    "cumulative_sum": lambda x: xp.cumulative_sum(x, axis=1, include_initial=True),
    "mask": lambda x: x[x > 0],
    "rfft": xp.fft.rfft,
    "fft of a prime length": lambda x: xp.fft.fft(x[:, :37]),
}


@pytest.fixture
def replays(monkeypatch):
    """Whether each attempt to replay has succeeded."""
    outcomes, attempt = [], replay._replay

    def noted(*arguments):
        result = attempt(*arguments)
        outcomes.append(result is not None)
        return result

    monkeypatch.setattr(replay, "_replay", noted)
    return outcomes


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name", CALLS)
def test_replays_give_the_same_bits_in_new_memory(gpu, rng, replays, name):
    inputs = [xp.asarray(sample(rng, (40, 40), "float64"), device=gpu) for _ in range(4)]
    results = [as_tuple(CALLS[name](x)) for x in inputs]
    assert any(replays)
    for x, result in zip(inputs, results):
        gpu._backend.tapes.clear()
        for ours, planned in zip(result, as_tuple(CALLS[name](x)), strict=True):
            assert_same(ours, host(planned))


def test_views_at_other_offsets_and_operands_that_share_memory(gpu, rng):
    a = sample(rng, (4, 5, 5), "float64")
    x, y = xp.asarray(a, device=gpu), xp.asarray(2 * a, device=gpu)
    for left, right, factor in [(x, x, 1)] * 3 + [(x, y, 2), (y, x, 0.5)] * 2:
        for i in (0, 0, 3):
            solution = host(xp.linalg.solve(left[i], right[i]))
            np.testing.assert_allclose(solution, factor * np.eye(5), atol=1e-12)


def test_a_part_of_a_pending_array_does_not_store_the_whole():
    a = np.arange(20_000.0)
    x = xp.asarray(a, device=xp.Domain(memory_limit=1 << 26).gpu)
    differences = x[:, None] - x
    for _ in range(3):
        assert_same(xp.sort(differences[::-1, 3]), a - 3)
        assert float(xp.linalg.det(differences[:100, :100])) == 0


def test_a_replay_still_reports_a_failure(gpu):
    for _ in range(3):
        xp.linalg.cholesky(xp.asarray(np.eye(3), device=gpu))
    with pytest.raises(xp.linalg.LinAlgError):
        xp.linalg.cholesky(xp.asarray(-np.eye(3), device=gpu))


def test_a_tape_holds_no_memory_and_outlives_its_tables(rng, replays):
    domain, a = xp.Domain(), sample(rng, 64, "complex128")
    x = xp.asarray(a, device=domain.gpu)
    with counting(domain.gpu) as change:
        for _ in range(2):
            for _ in range(4):
                np.testing.assert_allclose(host(xp.fft.fft(x)), np.fft.fft(a), atol=1e-13)
            domain.release_memory()
    assert replays == [True, True, False, True, True]
    assert change.bytes_in_use == 0
