"""The elementwise loop, in each of its arrangements."""

import numpy as np
import pytest
from inlined_size import inlined_operations
from support import COMPLEXES, DTYPES, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._runtime.native import Connection

pytestmark = [pytest.mark.numeric, pytest.mark.portable]

VIEWS = {
    "small": ((7, 5), lambda a, b: (a[::-1], b[0])),
    "dense": ((131, 257), lambda a, b: (a, b)),
    "rows": ((130, 256), lambda a, b: (a[:, 4:], b[:, :1])),
    "flat": ((700, 51), lambda a, b: (a, b[3])),
    "misaligned": ((131, 257), lambda a, b: (a[1:, 1:], b[:-1, :0:-1])),
    "tiles": ((2, 132, 132), lambda a, b: (a, b.mT)),
    "ragged tiles": ((133, 133), lambda a, b: (a, b.mT)),
}


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("case", VIEWS)
@pytest.mark.parametrize("place", ["gpu", "paged"])
def test_layouts(request, rng, place, case, dtype):
    device, (shape, view) = request.getfixturevalue(place), VIEWS[case]
    a, b = sample(rng, shape, dtype), sample(rng, shape, dtype)
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    (u, v), (c, d) = view(x, y), view(a, b)
    assert_same(u + v, c + d)
    u[...], c[...] = v, d
    assert_same(x, a)


@pytest.mark.parametrize("source", DTYPES)
def test_casts_agree_with_the_host(gpu, rng, source):
    values = sample(rng, 64, source)
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            values[:8] = np.array([np.nan, np.inf, -np.inf, 300.7, -300.7, 3e9, 1e19, -1e19])
    for target in ["bool", *COMPLEXES] if source in COMPLEXES else DTYPES:
        results = [xp.asarray(np.zeros(64, target), device=device) for device in (gpu, "cpu")]
        for result in results:
            result[...] = xp.asarray(values, device=result.device)
        assert_same(*results)


def test_an_expression_is_one_dispatch_and_rounds_like_numpy(gpu, rng):
    a, b = sample(rng, 50_001, "float32"), sample(rng, 50_001, "float32")
    x, y = xp.asarray(a, device=gpu), xp.asarray(b, device=gpu)
    with counting(gpu) as change:
        result = (x * y + 0.1 * x + 1e4) - 1e4
        xp.evaluate(result)
    assert (change.dispatches, change.uploaded_bytes) == (1, 0)
    assert_same(result, (a * b + 0.1 * a + 1e4) - 1e4)


def test_a_long_chain_compiles_little_and_keeps_its_bits(gpu, rng, monkeypatch):
    sizes, create = [], Connection.create_pipeline

    def noted(self, source, *arguments):
        sizes.append(inlined_operations(source, entry_size=40))
        return create(self, source, *arguments)

    fused = stepwise = xp.asarray(sample(rng, 8, "float32"), device=gpu)
    for _ in range(100):
        stepwise = stepwise + 0.01 * xp.sin(stepwise)
        xp.evaluate(stepwise)
    monkeypatch.setattr(Connection, "create_pipeline", noted)
    for _ in range(100):
        fused = fused + 0.01 * xp.sin(fused)
    assert_same(fused, host(stepwise))
    assert sum(sizes) <= 16_000


def test_a_long_cheap_formula_is_one_kernel(gpu, rng):
    a = rng.random(8, np.float32)
    result = x = xp.asarray(a, device=gpu)
    expected = a
    gpu.synchronize()
    with counting(gpu) as change:
        for k in range(120):
            result, expected = result * x + k, expected * a + k
        xp.evaluate(result)
    assert change.dispatches == 1
    assert_same(result, expected)
