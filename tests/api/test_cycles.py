"""No call leaves an array in a reference cycle, where its memory would wait for the collector."""

import gc
import sys
from pathlib import Path

import numpy as np
import pytest

import array_api_gpu as xp
from array_api_gpu._core.tensor import Tensor

sys.path += [str(Path(__file__).parents[1] / name) for name in ("transforms", "scipy_namespace")]

import test_batched as scipy_table  # noqa: E402
import test_every_function as table  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def stranded():
    """A function that counts the tensors which only the collector would free."""

    def count():
        gc.collect()
        found = sum(type(x) is Tensor for x in gc.garbage)
        gc.garbage.clear()
        gc.freeze()
        return found

    gc.freeze()  # so that a collection looks only at what is new
    gc.set_debug(gc.DEBUG_SAVEALL)
    yield count
    gc.set_debug(0)
    gc.garbage.clear()
    gc.unfreeze()


def test_scipys_functions(stranded):
    cases = scipy_table.CASES | {name: case for name, (_, case) in scipy_table.SIGNALS.items()}
    counts = {}
    for name, f in cases.items():
        f(scipy_table.members()[1])
        counts[name] = stranded()
    assert {name: n for name, n in counts.items() if n} == {}


def test_numpys_functions(stranded):
    counts = {}
    for line in [line for line, _ in table.CASES] + table.ALWAYS_BATCHED:
        for expression in table.expressions(line):
            f, names = table.function_of(expression)
            try:
                f(*[xp.asarray(table.OPERANDS["real"][x].copy(), device="cpu") for x in names])
            except table.ERRORS:
                stranded()
            else:
                counts[expression] = stranded()
    assert len(counts) > 300
    assert {name: n for name, n in counts.items() if n} == {}


def test_a_batched_function_with_an_array_of_its_own(stranded):
    def scaled(weights):
        return xp.vmap(lambda row: row * weights)(xp.eye(3, device="cpu"))

    scaled(xp.ones(3, device="cpu"))
    assert stranded() == 0


def test_a_large_factorisation(gpu, stranded):
    xp.evaluate(xp.linalg.cholesky(xp.asarray(np.eye(200, dtype="float32"), device=gpu)))
    assert stranded() == 0
