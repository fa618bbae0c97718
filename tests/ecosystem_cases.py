"""Jobs for scikit-learn, SciPy and array-api-extra. Each takes inputs and returns its results."""

import array_api_extra as xpx
import numpy as np
from scipy import differentiate, fft, integrate, interpolate, linalg, signal, special, stats
from scipy.cluster import vq
from scipy.optimize import elementwise
from scipy.spatial.transform import Rotation
from sklearn import metrics, model_selection, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, RidgeCV
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline


class Inputs:
    """Five measurements of three kinds of specimen, as arrays of one namespace."""

    def __init__(self, namespace, dtype="float64", rows=60):
        rng = np.random.default_rng(0)
        kinds = np.arange(rows) % 3
        table = rng.standard_normal((rows, 5)) * [3, 2, 1.5, 1, 0.5]
        table += 2 * rng.standard_normal((3, 5))[kinds]
        response = table @ [1, -2, 0, 3, 0.5] + rng.standard_normal(rows)
        self.xp = namespace
        self.kinds = namespace.asarray(kinds)
        self.guesses = namespace.asarray(np.where(rng.random(rows) < 0.25, 1, kinds))
        self.table, self.response, self.chances = (
            namespace.asarray(values.astype(dtype))
            for values in (table, response, rng.uniform(0.05, 0.95, rows))
        )


CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


@case
def scalers(d):
    names = ["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "Normalizer", "PolynomialFeatures"]
    return [getattr(preprocessing, name)().fit_transform(d.table) for name in names]


@case
def label_encoders(d):
    encoder = preprocessing.LabelEncoder().fit(10 - 4 * d.kinds)
    return [encoder.classes_, encoder.inverse_transform(d.guesses)] + [
        preprocessing.LabelBinarizer().fit_transform(d.kinds)
    ]


@case
def principal_components(d):
    results = []
    for solver in ("full", "covariance_eigh", "randomized"):
        model = PCA(2, svd_solver=solver, power_iteration_normalizer="QR", random_state=0)
        results += [model.inverse_transform(model.fit_transform(d.table)), model.singular_values_]
    return results


@case
def kernels(d):
    features = Nystroem(gamma=0.05, n_components=5, random_state=0).fit_transform(d.table)
    return [features @ features.T, metrics.pairwise.cosine_similarity(d.table[:7], d.table)]


@case
def ridge(d):
    models = Ridge(solver="svd"), RidgeCV(alphas=[0.01, 500.0])
    return [model.fit(d.table, d.response).predict(d.table) for model in models]


@case
def iterative_linear_models(d):
    options = {"max_iter": 3, "tol": 1e-12}
    counts = d.xp.astype(d.kinds, d.table.dtype)
    return [
        LogisticRegression(**options).fit(d.table, d.kinds).predict_proba(d.table),
        PoissonRegressor(**options).fit(d.table / 4, counts).coef_,
    ]


@case
def generative_classifiers(d):
    models = [model.fit(d.table, d.kinds) for model in (LinearDiscriminantAnalysis(), GaussianNB())]
    return [model.predict_proba(d.table) for model in models] + [models[0].predict(d.table)]


@case
def gaussian_mixture(d):
    """The large `reg_covar` is added through a view of the diagonal."""
    model = GaussianMixture(2, init_params="random", reg_covar=0.5, max_iter=2, random_state=0)
    return [model.fit(d.table).covariances_, model.score_samples(d.table)]


@case
def model_search(d):
    steps = make_pipeline(preprocessing.StandardScaler(), Ridge(solver="svd"))
    search = model_selection.GridSearchCV(steps, {"ridge__alpha": [1, 99]}, error_score="raise")
    return [
        search.fit(d.table, d.response).predict(d.table),
        model_selection.cross_val_predict(steps, d.table, d.response),
        *model_selection.train_test_split(d.table, stratify=d.kinds, random_state=0),
    ]


@case
def scores(d):
    truth = d.kinds % 2
    return [
        metrics.f1_score(d.kinds, d.guesses, average=None),
        metrics.confusion_matrix(d.kinds, d.guesses),
        metrics.log_loss(truth, d.chances),
        *metrics.roc_curve(truth, d.chances),
        metrics.r2_score(d.response, d.table[:, 0]),
        metrics.median_absolute_error(d.response, d.table[:, 0]),
    ]


@case
def descriptive_statistics(d):
    return [
        stats.zscore(d.table),
        stats.skew(d.table),
        stats.gmean(d.chances),
        stats.entropy(d.chances),
        stats.quantile(d.response, 0.3),
        stats.rankdata(d.xp.round(d.response)),
    ]


@case
def hypothesis_tests(d):
    first, second = d.table[:30], d.table[30:]
    tests = (
        stats.ttest_ind(first, second),
        stats.pearsonr(first, second),
        stats.jarque_bera(d.response),
    )
    return [value for test in tests for value in (test.statistic, test.pvalue)]


@case
def special_functions(d):
    return [special.logsumexp(d.table, axis=1), special.ndtri(d.chances), special.i0e(d.table)]


@case
def signals(d):
    return [
        fft.irfft(fft.rfft(d.response), n=60),
        signal.hilbert(d.response),
        signal.fftconvolve(d.response, signal.windows.hann(5, xp=d.xp), mode="same"),
    ]


@case
def geometry(d):
    turns = Rotation.from_rotvec(d.table[:4, :3])
    return [
        (turns * turns).apply(d.table[4:8, 2:]),
        linalg.block_diag(d.table[:2], d.table[:3]),
        vq.whiten(d.table),
        interpolate.RBFInterpolator(d.table[:8, :2], d.response[:8], smoothing=1.0)(d.table[:, :2]),
    ]


@case
def calculus(d):
    """These solvers drop converged elements, through masks and integer arrays."""
    levels = d.chances[:6]
    bracket = d.xp.zeros_like(levels), d.xp.ones_like(levels)
    return [
        integrate.cumulative_trapezoid(d.table, axis=0),
        elementwise.find_root(lambda x, c: x * x - c, bracket, args=(levels,)).x,
        differentiate.derivative(d.xp.exp, levels, maxiter=1).df,
    ]


@case
def array_api_extra(d):
    gaps = xpx.at(d.table)[d.table > 2].set(d.xp.nan, copy=True)
    return [
        xpx.nan_to_num(gaps),
        xpx.apply_where(d.response > 0, d.response, d.xp.sqrt, fill_value=0.0),
        xpx.cov(d.table.T),
        xpx.pad(d.table, 1),
        xpx.one_hot(d.kinds, 3),
        xpx.setdiff1d(d.kinds, d.kinds[:1]),
    ]
