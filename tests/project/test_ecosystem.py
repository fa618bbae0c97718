"""scikit-learn, SciPy, array-api-compat and array-api-extra, unchanged, on our arrays."""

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
from support import assert_close, assert_same, counting, host, on_hardware

import array_api_gpu as xp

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
