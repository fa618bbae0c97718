"""The generator's distributions, against SciPy's."""

import pickle

import numpy as np
import pytest
from scipy import stats
from support import assert_close, assert_same, counting, host, on_hardware

import array_api_gpu as xp
import array_api_gpu.numpy.random as legacy

COUNT = 400_000 if on_hardware() else 20_000
UNLIKELY = 1e-5

# For each method, SciPy's distribution from its parameters, and values of those to try.
CONTINUOUS = {
    "beta": (stats.beta, [(2, 5), (0.3, 0.6), (0.02, 40), (1e7, 3e7)]),
    "chisquare": (stats.chi2, [(0.5,), (7,)]),
    "f": (stats.f, [(1, 1.5), (5, 30)]),
    "gamma": (lambda k, s: stats.gamma(k, 0, s), [(0.05, 1), (1, 2), (1.01, 1), (1e12, 3)]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, np.exp(mean)), [(1, 0.5)]),
    "noncentral_chisquare": (stats.ncx2, [(0.5, 0.2), (3, 40)]),
    "noncentral_f": (stats.ncf, [(3, 8, 2)]),
    "pareto": (stats.lomax, [(0.5,), (6,)]),
    "power": (stats.powerlaw, [(0.5,), (6,)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [(2,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_exponential": (stats.expon, [()]),
    "standard_gamma": (stats.gamma, [(0.7,), (3,)]),
    "standard_t": (stats.t, [(0.7,), (9,)]),
    "triangular": (
        lambda left, mode, right: stats.triang((mode - left) / (right - left), left, right - left),
        [(-1, 0, 3), (2, 2, 3), (2, 3, 3)],
    ),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa), [(0, 1e-9), (0, 1.5), (0, 1e12)]),
    "wald": (lambda mean, scale: stats.invgauss(mean / scale, 0, scale), [(3, 2), (1e6, 0.1)]),
    "weibull": (stats.weibull_min, [(0.5,), (4,)]),
}
DISCRETE = {
    "binomial": (stats.binom, [(1, 0.5), (7, 0.9), (100, 0.01), (60, 0.4), (10**14, 0.3)]),
    "geometric": (stats.geom, [(0.7,), (1e-9,)]),
    "hypergeometric": (
        lambda good, bad, n: stats.hypergeom(good + bad, good, n),
        [(1, 1, 1), (5, 9, 4), (90, 20, 100), (3, 1000, 40), (3000, 2000, 900)],
    ),
    "logseries": (stats.logser, [(0.2,), (0.95,)]),
    "negative_binomial": (stats.nbinom, [(0.5, 0.3), (40, 0.6)]),
    "poisson": (stats.poisson, [(0.01,), (1,), (2.9,), (35,), (1e5,)]),
    "zipf": (stats.zipf, [(2.5,), (6,)]),
}


@pytest.fixture
def generator(device):
    return xp.random.default_rng(11, device=device)


def columns(generator, method, cases):
    """One draw for all cases, with the parameters as arrays."""
    parameters = [xp.asarray(column, device=generator.device) for column in zip(*cases)]
    return host(getattr(generator, method)(*parameters, size=(COUNT, len(cases)))).T


def assert_counts_follow(x, distribution):
    edges = np.unique(np.quantile(x, [0.001, 0.01, *np.arange(0.05, 1, 0.05), 0.995]).astype(int))
    expected = np.diff([0, *distribution.cdf(edges), 1]) * x.size
    seen = np.bincount(np.searchsorted(edges, x), minlength=expected.size)
    assert x.dtype == np.int64 and not seen[expected == 0].any()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > UNLIKELY


@pytest.mark.parametrize("method", CONTINUOUS)
def test_continuous(generator, method):
    distribution, cases = CONTINUOUS[method]
    for x, case in zip(columns(generator, method, cases), cases):
        assert x.dtype == np.float64
        assert stats.kstest(x, distribution(*case).cdf).pvalue > UNLIKELY, case


@pytest.mark.parametrize("method", DISCRETE)
def test_discrete(generator, method):
    distribution, cases = DISCRETE[method]
    for x, case in zip(columns(generator, method, cases), cases):
        assert_counts_follow(x, distribution(*case))


@pytest.mark.parametrize("method", CONTINUOUS | DISCRETE)
def test_scalars_draw_what_arrays_do(method):
    for case in (CONTINUOUS | DISCRETE)[method][1]:
        scalars, arrays = (getattr(xp.random.default_rng(0, device="cpu"), method) for _ in "ab")
        assert_close(scalars(*case, size=9), arrays(*[[x] for x in case], size=9), 1e-12)
        assert scalars(*case).shape == () and scalars(*case, size=(0, 2)).shape == (0, 2)


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize(
    "method", ["gamma", "vonmises", "zipf", "poisson", "binomial", "hypergeometric"]
)
def test_rejection_draws_alike_on_every_device_with_no_wait(gpu, method):
    ours, theirs = (getattr(xp.random.default_rng(4, device=d), method) for d in (gpu, "cpu"))
    for case in (CONTINUOUS | DISCRETE)[method][1][:4]:
        with counting(gpu) as change:
            xp.evaluate(drawn := ours(*case, size=500))
        assert change.host_syncs == change.uploaded_bytes == 0
        assert_close(drawn, theirs(*case, size=500), 1e-11)


@np.errstate(invalid="ignore")  # in SciPy's kurtosis
def test_the_envelope_of_counts_covers_every_distribution():
    """Stadlober states his bound for a mean of 1 or more, and here it serves all."""
    k, sizes = np.arange(200), [1, 2, 3, 5, 8, 30, 100]
    laws = [stats.poisson(mean) for mean in np.geomspace(1e-3, 50, 60)]
    laws += [stats.binom(n, p) for n in sizes for p in np.geomspace(1e-3, 0.5, 30)]
    laws += [
        stats.hypergeom(2 * max(a, b) + more, a, b)
        for a in sizes[:-1]
        for b in sizes[:-1]
        for more in (0, 1, 7, 60)
    ]
    for law in laws:
        reach = (abs(k - law.mean()) + 0.5) * np.sqrt(law.pmf(k) / law.pmf(k).max())
        assert (
            reach.max() <= np.sqrt(2 / np.e * (law.var() + 0.5)) + 1.5 - np.sqrt(3 / np.e) + 1e-12
        )


def test_huge_counts_keep_their_spread(generator):
    z = (columns(generator, "poisson", [(1e18,)] * 2) - 10**18) / 1e9
    assert stats.kstest(z.ravel(), "norm").pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("method", "cases", "expected"),
    [
        ("poisson", [(0.0,)] * 2, [0, 0]),
        ("binomial", [(0, 0.3), (5, 0.0), (2**62 + 1, 1.0)], [0, 0, 2**62 + 1]),
        ("hypergeometric", [(0, 0, 0), (4, 0, 3), (0, 4, 3), (4, 5, 9)], [0, 3, 0, 4]),
        ("geometric", [(1,), (1e-300,)], [1, 2**63 - 1]),
        ("logseries", [(0.0,)] * 2, [1, 1]),
        ("negative_binomial", [(3.0, 1.0)] * 2, [0, 0]),
        ("zipf", [(1e4,), (np.inf,)], [1, 1]),
        ("gamma", [(0, 1), (-0.0, 1), (2, 0), (np.nan, 1)], [0, 0, 0, np.nan]),
        ("noncentral_chisquare", [(1.0, np.nan)] * 2, [np.nan] * 2),
        ("vonmises", [(1, np.inf), (0, np.nan)], [1, np.nan]),
        ("weibull", [(0,), (np.nan,)], [0, np.nan]),
    ],
)
def test_certain_outcomes(generator, method, cases, expected):
    drawn = columns(generator, method, cases).T
    np.testing.assert_array_equal(drawn, np.broadcast_to(expected, drawn.shape))


def test_tiny_shapes_do_not_underflow_and_angles_wrap(generator):
    x = columns(generator, "beta", [(1e-5, 3e-5)] * 2)
    assert not np.isnan(x).any() and abs(x.mean() - 0.25) < 0.01
    angles = columns(generator, "vonmises", [(9, 2.0)] * 2)[0]
    assert abs(angles).max() <= np.pi
    assert (
        stats.kstest(np.angle(np.exp(1j * (angles - 9))), stats.vonmises(2).cdf).pvalue > UNLIKELY
    )


def test_dirichlet(generator):
    alpha = np.array([0.3, 2, 0, 5])
    x = host(generator.dirichlet(alpha, COUNT))
    np.testing.assert_allclose(x.sum(1), 1)
    assert not x[:, 2].any()
    for i in (0, 1, 3):
        assert stats.kstest(x[:, i], stats.beta(alpha[i], 7.3 - alpha[i]).cdf).pvalue > UNLIKELY


def test_multinomial(generator):
    p = np.array([0.1, 0, 0.45, 0.25, 0.2])
    x = host(generator.multinomial(30, [*p[:-1], 0], COUNT))
    assert (x.sum(1) == 30).all() and not x[:, 1].any()
    for chosen in ([0], [2], [4], [0, 3], [2, 4]):
        assert_counts_follow(x[:, chosen].sum(1), stats.binom(30, p[chosen].sum()))


def test_multivariate_hypergeometric(generator):
    colors = np.array([16, 0, 8, 40, 3])
    x = host(generator.multivariate_hypergeometric(colors, 45, COUNT))
    assert (x.sum(1) == 45).all() and not x[:, 1].any()
    for chosen in ([0], [3], [4], [0, 2], [2, 4]):
        assert_counts_follow(x[:, chosen].sum(1), stats.hypergeom(67, colors[chosen].sum(), 45))


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(generator, method):
    mean, cov = np.array([1, -2, 3]), np.array([[4, 1, -1], [1, 2, 0.5], [-1, 0.5, 1]])
    x = host(generator.multivariate_normal(mean, cov, COUNT, method=method))
    for direction in ([1, 0, 0], [1, -2, 0], [1, 1, 3]):
        expected = stats.norm(mean @ direction, np.sqrt(direction @ cov @ direction))
        assert stats.kstest(x @ direction, expected.cdf).pvalue > UNLIKELY


def test_shapes_and_options():
    generator, bad = xp.random.default_rng(0, device="cpu"), [[1, 2], [2, 1]]
    assert_same(generator.multinomial([[3], [4]], [[1, 0], [0, 1]])[1], [[4, 0], [0, 4]])
    assert_same(generator.multinomial(3, [0.5], 2), [[3], [3]])
    assert generator.dirichlet([], 2).shape == (2, 0)
    assert generator.multivariate_hypergeometric([], 0, 2).shape == (2, 0)
    assert_close(xp.diff(generator.multivariate_normal([0, 1], [[1, 1], [1, 1]])), [1.0], 1e-6)
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        generator.multivariate_normal([0, 0], bad)
    assert generator.multivariate_normal([0, 0], bad, (2, 3), "ignore").shape == (2, 3, 2)
    out = xp.zeros((2, 3), dtype=xp.float32, device="cpu")
    assert generator.standard_gamma([1, 2, 3], dtype=xp.float32, out=out) is out and xp.all(out > 0)
    assert generator.standard_exponential(2, xp.float32).dtype == xp.float32


def test_permuted_bytes_and_spawn(generator):
    values = np.arange(60).reshape(3, 20)
    x = xp.asarray(values, device=generator.device, copy=True)
    rows = host(generator.permuted(x, axis=1))
    assert (np.sort(rows) == values).all() and len({tuple(row % 20) for row in rows}) == 3
    assert generator.permuted(x, out=x) is x
    assert sorted(host(x).ravel()) == list(range(60)) and host(x)[0].max() >= 20
    assert len(data := generator.bytes(4001)) == 4001 and len(set(data)) == 256
    family = [*generator.spawn(2), *generator.spawn(1), generator]
    assert len({float(member.random()) for member in family}) == 4


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("beta", (0, 1)),
        ("binomial", (-1, 0.5)),
        ("binomial", (1, [0.5, np.nan])),
        ("dirichlet", ([[1]],)),
        ("gamma", ([1, -1],)),
        ("geometric", (0,)),
        ("hypergeometric", (2, 2, [1, 5])),
        ("logseries", (1,)),
        ("multinomial", (3, [0.7, 0.7, 0])),
        ("multivariate_hypergeometric", ([1, 2], 4)),
        ("multivariate_normal", ([0, 0], [[1, 2], [2, 1]], None, "raise")),
        ("multivariate_normal", ([0, 0], [1, 1])),
        ("negative_binomial", (1e10, 1e-10)),
        ("normal", ([[1], [1, 2]],)),
        ("poisson", (1e19,)),
        ("standard_exponential", (1, "f8", "other")),
        ("triangular", (1, 1, 1)),
        ("zipf", (1,)),
    ],
)
def test_bad_arguments(method, arguments):
    with pytest.raises(ValueError, match=f"^{method}: "):
        getattr(xp.random.default_rng(0, device="cpu"), method)(*arguments)


def test_every_name_of_numpys_is_here():
    missing = {name for name in dir(np.random.Generator) if not hasattr(xp.random.Generator, name)}
    assert {name for name in missing if name[0] != "_"} == {"bit_generator"}
    functions = {name for name in np.random.__all__ if name.islower()}
    assert functions - {"get_bit_generator", "set_bit_generator"} <= set(legacy.__all__)


def test_the_modules_functions_share_a_state(device):
    def draws(source):
        with xp.default_device(device):
            return [source.rand(2, 3), source.randn(4), source.randint(5, size=9, dtype="i1")]

    legacy.seed(3)
    state, first = legacy.get_state(), draws(legacy)
    assert [(x.shape, x.device) for x in first] == [(s, device) for s in [(2, 3), (4,), (9,)]]
    assert (host(draws(legacy)[0]) != host(first[0])).all()
    legacy.set_state(state)
    for source in (legacy, pickle.loads(pickle.dumps(legacy.RandomState(3)))):
        for x, expected in zip(draws(source), first):
            assert_same(x, host(expected))


def test_one_number_is_numpys_own(gpu):
    def draws(source):
        source.seed(5)
        source.shuffle(items := list("abcdef"))
        numbers = [source.rand(), source.randint(9), source.normal(1, scale=2), source.poisson()]
        return [items, source.choice(items), source.uniform(2, 1), source.random(), *numbers]

    with counting(gpu) as change:
        assert draws(legacy) == draws(np.random.RandomState())
    assert change.dispatches == change.host_syncs == 0


def test_the_modules_functions_follow_their_parameters():
    legacy.seed(0)
    x = xp.arange(50, device="cpu")
    assert legacy.poisson(x).device == legacy.choice(x, 3).device == x.device
    legacy.shuffle(x)
    assert x.tolist() != sorted(x.tolist()) == sorted(legacy.permutation(x).tolist())
    with xp.default_device("cpu"):
        x = host(legacy.uniform(5, 2, 999))
        assert stats.kstest(x, stats.uniform(2, 3).cdf).pvalue > UNLIKELY
        assert set(legacy.random_integers(3, size=99).tolist()) == {1, 2, 3}
        assert legacy.normal(0, 1, 4).shape == legacy.multinomial(2, [0.25] * 4).shape == (4,)
        with pytest.raises(ValueError, match="^randint: "):
            legacy.randint(3, 3, 2)
