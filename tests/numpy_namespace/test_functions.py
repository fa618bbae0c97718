"""Each function against NumPy's: values, shapes, dtypes and errors."""

import ast

import numpy
import pytest
from function_cases import (
    ON_EVERY_KIND,
    ON_FILLED_KINDS,
    ON_NUMBERS,
    ON_REAL_KINDS,
    WITHOUT_OPERANDS,
    lines,
)

import array_api_gpu as xp
import array_api_gpu.numpy as np

pytestmark = pytest.mark.filterwarnings("ignore")

METHODS = """
    linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
    interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
""".split()  # noqa: SIM905
REFUSALS = (ValueError, TypeError, IndexError, ZeroDivisionError)
GROUPS = {
    ON_EVERY_KIND: ("real", "nan", "integer", "complex", "empty"),
    ON_REAL_KINDS: ("real", "nan", "integer", "empty"),
    ON_FILLED_KINDS: ("real", "nan", "integer", "complex"),
    ON_NUMBERS: ("real", "integer", "complex"),
    WITHOUT_OPERANDS: ("real",),
}
CASES = [(line, kinds) for block, kinds in GROUPS.items() for line in lines(block)]


def operands(kind):
    rng, n = numpy.random.default_rng(1), int(kind != "empty")
    shapes = {"v": (7 * n,), "w": (7 * n,), "m": (3 * n, 4), "s": (4, 4), "t": (2, 3 * n, 4)}
    found = {name: rng.normal(0, 2, shape) for name, shape in shapes.items()}
    if kind == "integer":
        found = {name: x.round().astype(int) for name, x in found.items()}
    if kind == "complex":
        found = {name: x.round() + 1j * rng.normal(size=x.shape) for name, x in found.items()}
    if kind == "nan":
        found["v"][[1, 4]] = found["m"][:, 2] = found["m"][0, 0] = found["t"][1, 1, 1] = numpy.nan
    mask = numpy.array([1, 0, 0, 1, 1, 0, 1][: 7 * n], bool)
    return found | {"i": numpy.array([2, 0, 1]), "k": mask, "p": numpy.arange(7.0 * n)}


def check(got, wanted, device):
    if isinstance(wanted, (tuple, list)):
        assert isinstance(got, tuple if isinstance(wanted, tuple) else list)
        assert len(got) == len(wanted)
        for pair in zip(got, wanted):
            check(*pair, device)
    elif isinstance(got, xp.Array):
        assert got.device == device
        numpy.testing.assert_allclose(np.asnumpy(got), wanted, 1e-10, 1e-12, strict=True)
    else:
        assert not getattr(wanted, "shape", ()) or isinstance(wanted, type)
        assert got == wanted


def on_gpu(line, kinds):
    wide = line.startswith(("* np.histogram(", "* np.interp(", "* np.percentile("))  # many bindings
    return pytest.param(line, kinds, marks=[pytest.mark.portable] * wide, id=line)


def compare(line, kind, device):
    """Evaluate the line's expressions in turn, so that one's error does not hide the others."""
    tree, given = ast.parse(line.lstrip("* "), mode="eval").body, operands(kind)
    theirs = given | {"np": numpy, "METHODS": METHODS}
    with xp.default_device(device):
        ours = theirs | {name: np.array(x) for name, x in given.items()} | {"np": np}
        for expression in map(ast.unparse, tree.elts if isinstance(tree, ast.Tuple) else [tree]):
            print(expression)
            try:
                wanted = eval(expression, theirs)
            except REFUSALS:
                assert kind != "real"
                with pytest.raises(REFUSALS):
                    eval(expression, ours)
            else:
                check(eval(expression, ours), wanted, device)


@pytest.mark.parametrize(
    ("line", "kind"), [pytest.param(c, k, id=f"{c}-{k}") for c, kinds in CASES for k in kinds]
)
def test_on_cpu(line, kind):
    compare(line, kind, xp.device_named("cpu"))


@pytest.mark.parametrize(("line", "kinds"), [on_gpu(*case) for case in CASES if case[0][0] == "*"])
def test_on_gpu(line, kinds, gpu):
    for kind in {"real", "nan"} & set(kinds):  # these two share their kernels
        compare(line, kind, gpu)
