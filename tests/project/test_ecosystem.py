"""scikit-learn, SciPy, array-api-compat and array-api-extra, unchanged, on our arrays."""

import contextlib
import io
import sys
import threading

import array_api_compat as compat
import joblib
import numpy as np
import pytest
import scipy.fft
import sklearn
from ecosystem_cases import CASES, Inputs
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_close, assert_same, counting, host, on_hardware, run_script

import array_api_gpu as xp
from array_api_gpu._gpu import notice

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TOLERANCES = {"float64": 1e-9, "float32": 2e-4}


@pytest.fixture(autouse=True)
def dispatch():
    with sklearn.config_context(array_api_dispatch=True):
        yield


@pytest.mark.parametrize("name", CASES)
def test_results_are_numpys_and_stay_on_the_device(device, name):
    # A second dtype doubles the kernels to compile, which a software adapter does slowly.
    affordable = device.domain is None or on_hardware()
    for dtype in TOLERANCES if affordable else ["float64"]:
        with xp.default_device(device):
            results = CASES[name](Inputs(xp, dtype))
        for got, expected in zip(results, CASES[name](Inputs(np, dtype)), strict=True):
            if type(got) is not float:
                assert got.device == device
                got = host(got)
            expected = np.asarray(expected)
            assert (np.shape(got), np.asarray(got).dtype.kind) == (
                expected.shape,
                expected.dtype.kind,
            )
            peak = np.abs(expected[np.isfinite(expected)]).max()
            np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCES[dtype] * peak)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (StandardScaler(), "response"),
        (PCA(2), "response"),
        (Ridge(solver="svd"), "response"),
        (LinearDiscriminantAnalysis(), "kinds"),
    ],
    ids=lambda value: value if type(value) is str else type(value).__name__,
)
def test_a_fit_downloads_no_more_from_more_rows(gpu, model, target):
    downloaded = {}
    for rows in (1_000, 100_000):
        inputs = Inputs(xp, rows=rows)
        with counting(gpu) as change:
            sklearn.clone(model).fit(inputs.table, getattr(inputs, target))
        downloaded[rows] = change.downloaded_bytes
    assert downloaded[100_000] <= downloaded[1_000] < 200


def test_a_fitted_model_survives_joblib(gpu, tmp_path):
    inputs = Inputs(xp)
    model = make_pipeline(StandardScaler(), Ridge(solver="svd")).fit(inputs.table, inputs.response)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model")
    assert loaded[-1].coef_.device == gpu
    assert_same(loaded.predict(inputs.table), host(model.predict(inputs.table)))


def test_a_search_on_two_processes():
    def search(inputs, jobs):
        grid = {"alpha": [0.1, 100]}
        model = GridSearchCV(Ridge(solver="svd"), grid, cv=2, n_jobs=jobs, error_score="raise")
        return model.fit(inputs.table, inputs.response)

    ours, numpys = search(Inputs(xp), 2), search(Inputs(np), 1)
    scores = (each.cv_results_["mean_test_score"] for each in (ours, numpys))
    np.testing.assert_allclose(*scores, rtol=1e-9)
    assert_close(ours.best_estimator_.coef_, numpys.best_estimator_.coef_, 1e-9)


def test_without_dispatch_the_error_names_the_setting():
    with (
        sklearn.config_context(array_api_dispatch=False),
        pytest.raises(TypeError, match="array_api_dispatch=True"),
    ):
        StandardScaler().fit(Inputs(xp).table)


def test_a_function_for_the_host_only_needs_permission(gpu):
    signal = Inputs(xp).response
    with pytest.raises(TypeError, match="allow_implicit_transfers"):
        scipy.fft.dct(signal)
    with xp.allow_implicit_transfers(), counting(gpu) as change:
        spectrum = scipy.fft.dct(signal)
    assert (change.downloaded_bytes, change.uploaded_bytes) == (signal.nbytes, signal.nbytes)
    assert_same(spectrum, scipy.fft.dct(host(signal)))


def test_incremental_fit():
    def fit(inputs):
        model = GaussianNB()
        for half in (slice(30), slice(30, None)):
            model.partial_fit(inputs.table[half], inputs.kinds[half], classes=inputs.kinds[:3])
        return model.var_

    assert_close(fit(Inputs(xp)), fit(Inputs(np)), 1e-9)


def test_array_api_compat(device):
    x = xp.asarray([[1, 2, 3]], device=device)
    assert compat.array_namespace(x, 1.5, None) is xp
    assert (compat.device(x), compat.size(x)) == (device, 3)
    assert compat.is_array_api_obj(x) and compat.is_writeable_array(x)
    assert not compat.is_lazy_array(x)
    assert np.asarray(compat.to_device(x, "cpu")).tolist() == [[1, 2, 3]]


@contextlib.contextmanager
def staying_on(device):
    """Yields a list for results, which must be made on the device with no array downloaded."""
    results = []
    with counting(device) as counts:
        yield results
    assert counts.downloaded_bytes <= 8 and {x.device for x in results} == {device}


MATRIX = np.array([[4.0, 1.0], [1.0, 3.0]])


def test_einops(gpu):
    import einops

    def calls(x):
        packed, shapes = einops.pack([x, x[0]], "* j")
        return [
            einops.rearrange(x, "i j -> (j i)"),
            einops.rearrange([x, x], "n i j -> i (n j)"),
            einops.reduce(x, "i j -> j", "mean"),
            einops.repeat(x, "i j -> i (j n)", n=2),
            einops.einsum(x, x, "row k, k column -> row column"),
            packed,
            *einops.unpack(packed, shapes, "* j"),
        ]

    with staying_on(gpu) as results:
        results += calls(xp.asarray(MATRIX, device=gpu))
    for got, expected in zip(results, calls(MATRIX), strict=True):
        assert_same(got, expected)


def test_autoray(gpu):
    from autoray import do, infer_backend, to_numpy

    def calls(x):
        return [
            do("concatenate", [x, do("transpose", x)], 1),
            do("sum", do("power", x, 2), 0),
            do("zeros", (2,), like=x),
            do("linalg.norm", x),
            do("linalg.cholesky", x),
        ]

    x = xp.asarray(MATRIX, device=gpu)
    assert infer_backend(x) == "array_api_gpu"
    with staying_on(gpu) as results, xp.default_device("cpu"):
        results += calls(x)
    for got, expected in zip(results, calls(MATRIX), strict=True):
        np.testing.assert_allclose(to_numpy(got), expected, 1e-12, strict=True)
    tall = xp.ones((3, 2), device="cpu")
    assert [y.shape for y in do("linalg.svd", tall)] == [(3, 2), (2,), (2, 2)]
    assert type(do("scipy.linalg.expm", tall[:2])) is xp.Array


def test_opt_einsum(gpu):
    from opt_einsum import contract, contract_expression

    x, chain = xp.asarray(MATRIX, device=gpu), "ij,jk,kl->li"
    with staying_on(gpu) as results:
        results += contract(chain, x, x, x), contract_expression(chain, *[(2, 2)] * 3)(x, x, x)
        results.append(contract(chain, x, x, x, use_blas=False))
    for got in results:
        assert_same(got, np.einsum(chain, MATRIX, MATRIX, MATRIX))


def test_libraries_that_were_imported_first_are_told_too():
    script = """if True:
        import autoray, einops, array_api_gpu as xp
        x = einops.rearrange(xp.ones((1, 2), device="cpu"), "i j -> j i")
        print(autoray.to_numpy(autoray.do("hstack", [x, x])).shape)
    """
    assert run_script(script) == "(2, 2)\n"


def test_an_element_or_a_reduction_is_a_key(device):
    x = xp.asarray([1.0, 2.5], device=device)
    assert {1: "one", 3.5: "sum"}[x[0]] == "one" and {x.sum(): "sum"}[3.5] == "sum"
    assert {*x, 2.5} == {1, 2.5}
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_compile_gets_one_line_on_a_terminal(is_terminal, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    monkeypatch.setattr(stream, "isatty", lambda: is_terminal)
    line, compiling = notice.Notice(), threading.Lock()
    line.wait(compiling)
    assert not stream.getvalue() and compiling.acquire(blocking=False)
    monkeypatch.setattr(notice, "_PATIENCE", 0.001)
    line.wait(compiling)
    line.wait(compiling)
    assert stream.getvalue().count("compiling kernels") == stream.getvalue().count("\n")
    assert stream.getvalue().count("\n") == is_terminal
