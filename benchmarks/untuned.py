"""Programs from twelve further fields, which were written after the library's tuning."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy

from .fields import doubles, numpy_row
from .rows import Row, Scale, centred, uniform


def radio_imaging(np: Any, dirty: Any, beam: Any, k: Any) -> Any:
    """Högbom's CLEAN, and the model restored with a Gaussian beam."""
    n = dirty.shape[0]
    residual, model = np.asarray(dirty, copy=True), np.zeros_like(dirty)
    for _ in range(100):
        row, column = divmod(int(np.argmax(np.abs(residual))), n)
        flux = 0.1 * residual[row, column]
        model[row, column] += flux
        residual -= flux * beam[n - row : 2 * n - row, n - column : 2 * n - column]
    taper = np.exp(-60 * (k[:, None] ** 2 + k[None, : n // 2 + 1] ** 2))
    return np.fft.irfftn(np.fft.rfftn(model) * taper, s=(n, n), axes=(0, 1)) + residual


def epidemic(np: Any, population: Any, commuting: Any, beta: Any) -> Any:
    """An ensemble of SEIR outbreaks in coupled regions, each with its own lockdowns."""
    exposed = np.zeros_like(beta[:, None] * population)
    exposed[:, 0] = 50
    susceptible, infectious = population - exposed, np.zeros_like(exposed)
    peak, cases = np.zeros_like(exposed), []
    for day in range(80):
        prevalence = infectious / population
        contact = np.where(prevalence > 0.01, 0.4, 1.0) * (1 + 0.1 * math.cos(day / 58))
        force = beta[:, None] * contact * (0.9 * prevalence + 0.1 * prevalence @ commuting)
        infected, ill = susceptible * (1 - np.exp(-force)), exposed / 3
        susceptible = susceptible - infected
        exposed, infectious = exposed + infected - ill, infectious * 0.8 + ill
        peak = np.maximum(peak, infectious)
        cases.append(np.sum(ill, axis=1))
    daily = np.stack(cases)
    return np.mean(daily, axis=1), np.std(daily, axis=1), np.mean(peak / population, axis=0)


def credit_risk(np: Any, factors: Any, noise: Any, loadings: Any, limit: Any, debt: Any) -> Any:
    """The tail of a loan book's losses under a Gaussian copula, in five stress scenarios."""
    own, figures = np.sqrt(1 - np.sum(loadings**2, axis=1)), []
    for stress in (0.0, 0.25, 0.5, 0.75, 1.0):
        assets = (factors - stress) @ loadings.T + own * noise
        recovery = 1 / (1 + np.exp(-0.5 * (factors[:, :1] - stress)))
        losses = np.where(assets < limit, debt * (1 - recovery), 0.0)
        total = np.sum(losses, axis=1)
        at_risk = np.sort(total)[int(0.99 * total.shape[0])]
        shares = np.mean(losses[total >= at_risk], axis=0)
        figures.append(np.stack([np.mean(total), at_risk, np.sum(shares), np.max(shares)]))
    return np.stack(figures)


def holography(np: Any, hologram: Any, k: Any) -> Any:
    """Refocus by the angular spectrum, and keep each pixel's sharpest depth."""
    wave = 2 * math.pi / 0.532
    along = np.sqrt(np.clip(wave**2 - k[:, None] ** 2 - k[None, :] ** 2, 0, None)) - wave
    spectrum = np.fft.fftn(hologram - np.mean(hologram))
    sharpest, focused, scores = np.zeros_like(hologram), np.zeros_like(hologram), []
    for plane in range(32):
        amplitude = np.abs(np.fft.ifftn(spectrum * np.exp(1j * (200 + 25 * plane) * along)))
        dx, dy = (amplitude - np.roll(amplitude, 1, axis=axis) for axis in (0, 1))
        edges = np.sqrt(dx**2 + dy**2)
        focused = focused + edges**4 * amplitude
        sharpest = np.maximum(sharpest, edges)
        scores.append(np.sqrt(np.std(edges) / np.mean(edges)))
    return focused, sharpest, np.stack(scores)


def wildfire(np: Any, fuel: Any, height: Any, draws: Any) -> Any:
    """A cellular automaton in which fire runs uphill and with the wind."""
    state = np.astype(fuel > 0.2, np.int8)  # bare, green, burning or burnt
    state[::97, ::89] = 2
    arrival, burning = np.zeros_like(fuel), []
    for step in range(30):
        alight, spared = state == 2, np.ones_like(fuel)
        for axis, shift, wind in ((0, 1, 1.0), (0, -1, 1.0), (1, 1, 1.5), (1, -1, 0.6)):
            slope = height - np.roll(height, shift, axis=axis)
            chance = np.clip(0.5 * wind * fuel * (1 + slope), 0, 1)
            spared *= 1 - chance * np.roll(alight, shift, axis=axis)
        caught = (state == 1) & (draws[step % draws.shape[0]] > spared)
        state[alight] = 3
        state[caught] = 2
        arrival[caught] = step + 1
        burning.append(np.sum(caught))
    return arrival, np.stack(burning)


def lattice_gauge(np: Any, links: Any) -> Any:
    """Smear a three-colour gauge field in four dimensions, and measure its plaquettes."""

    def dagger(u: Any) -> Any:
        return np.conj(np.matrix_transpose(u))

    def staples(u: Any, mu: int) -> Any:
        total = 0
        for nu in (axis for axis in range(4) if axis != mu):
            ahead = np.roll(u[nu], -1, axis=mu)
            total = total + u[nu] @ np.roll(u[mu], -1, axis=nu) @ dagger(ahead)
            total = total + np.roll(dagger(u[nu]) @ u[mu] @ ahead, 1, axis=nu)
        return total

    u, plaquettes = list(links), []
    for _ in range(3):
        around = [staples(u, mu) for mu in range(4)]
        traces = [np.einsum("...ij,...ij->...", a, np.conj(b)) for a, b in zip(u, around)]
        plaquettes.append(sum(np.mean(np.real(trace)) for trace in traces) / 72)
        u = [0.5 * a + b / 12 for a, b in zip(u, around)]
        for _ in range(2):  # Newton's steps back towards unitary matrices
            u = [1.5 * a - 0.5 * a @ dagger(a) @ a for a in u]
    return np.real(u[0]), np.stack(plaquettes)


def brain_signals(np: Any, recording: Any) -> Any:
    """Filter an electroencephalogram, whiten it, and unmix it by FastICA."""

    def inverse_root(matrix: Any) -> Any:
        values, vectors = np.linalg.eigh(matrix)
        return vectors / np.sqrt(values) @ vectors.T

    channels, samples = recording.shape
    spectrum = np.fft.rfft(recording, axis=1)
    spectrum[:, : samples // 500 + 1] = 0
    x = np.fft.irfft(spectrum, n=samples, axis=1)
    x = inverse_root(x @ x.T / samples) @ x
    w = np.eye(channels, dtype=x.dtype, device=x.device)
    for _ in range(15):
        g = np.tanh(w @ x)
        w = g @ x.T / samples - np.mean(1 - g**2, axis=1)[:, None] * w
        w = inverse_root(w @ w.T) @ w
    return w, np.mean((w @ x) ** 4, axis=1) - 3


def topic_model(np: Any, counts: Any, topics: Any) -> Any:
    """Probabilistic latent semantic analysis, by expectation and maximisation."""
    topics = topics / np.sum(topics, axis=1, keepdims=True)
    mixes = np.ones_like(counts[:, : topics.shape[0]]) / topics.shape[0]
    words, perplexity = np.sum(counts), []
    for _ in range(15):
        expected = mixes @ topics + 1e-12
        surprise = counts / expected
        perplexity.append(np.exp(-np.sum(counts * np.log(expected)) / words))
        mixes, topics = mixes * (surprise @ topics.T) + 0.01, topics * (mixes.T @ surprise) + 0.01
        mixes /= np.sum(mixes, axis=1, keepdims=True)
        topics /= np.sum(topics, axis=1, keepdims=True)
    return np.sort(topics, axis=1)[:, -10:], np.stack(perplexity)


def space_debris(np: Any, elements: Any) -> Any:
    """Propagate Keplerian orbits, and find each one's closest approach to the first."""
    a, e, tilt, node, perigee, start = (elements[:, n] for n in range(6))
    motion = np.sqrt(398_600.4 / a**3)
    drift = -1.5 * 1.0826e-3 * motion * (6378.1 / (a * (1 - e**2))) ** 2 * np.cos(tilt)
    closest = np.full_like(a, math.inf)
    for minute in range(30):
        anomaly = mean = (start + motion * 60 * minute) % (2 * math.pi)
        for _ in range(4):
            anomaly = anomaly - (anomaly - e * np.sin(anomaly) - mean) / (1 - e * np.cos(anomaly))
        true = np.atan2(np.sqrt(1 - e**2) * np.sin(anomaly), np.cos(anomaly) - e)
        r, angle, turned = a * (1 - e * np.cos(anomaly)), true + perigee, node + drift * 60 * minute
        x, y = r * np.cos(angle), r * np.sin(angle) * np.cos(tilt)
        position = np.stack(
            [
                x * np.cos(turned) - y * np.sin(turned),
                x * np.sin(turned) + y * np.cos(turned),
                r * np.sin(angle) * np.sin(tilt),
            ],
            axis=1,
        )
        closest = np.minimum(closest, np.linalg.vector_norm(position - position[0], axis=1))
    return closest, np.sum(closest < 500)


def bayesian_regression(np: Any, x: Any, y: Any, momenta: Any, draws: Any) -> Any:
    """Many chains of Hamiltonian Monte Carlo for a logistic model."""

    def energy(w: Any) -> Any:
        z = w @ x.T
        return np.sum(np.log1p(np.exp(z)) - y * z, axis=1) + 0.5 * np.sum(w**2, axis=1)

    def gradient(w: Any) -> Any:
        return (1 / (1 + np.exp(-w @ x.T)) - y) @ x + w

    w, step, accepted = np.zeros_like(momenta[0]), 0.02, []
    for momentum, draw in zip(momenta, draws):
        q, p = w, momentum - step / 2 * gradient(w)
        for leap in range(6):
            q = q + step * p
            p = p - (step if leap < 5 else step / 2) * gradient(q)
        gain = energy(w) - energy(q) + 0.5 * np.sum(momentum**2 - p**2, axis=1)
        accept = np.log(draw) < gain
        w = np.where(accept[:, None], q, w)
        accepted.append(np.sum(accept))
    return np.mean(w, axis=0), np.std(w, axis=0), np.stack(accepted)


def radiative_transfer(np: Any, wavenumber: Any, lines: Any, layers: Any) -> Any:
    """The spectrum that leaves an atmosphere, line by line, with a pseudo-Voigt shape."""
    centre, strength, energy = (lines[:, n, None] for n in range(3))
    depths = []
    for pressure, temperature in layers:
        lorentz = 0.07 * pressure * (296 / temperature) ** 0.75
        width = lorentz / 2 + np.sqrt(lorentz**2 / 4 + 2e-11 * temperature * centre**2)
        offset, share = (wavenumber - centre) / width, lorentz / width
        shape = share / math.pi / (1 + offset**2) + (1 - share) * 0.47 * np.exp(-0.693 * offset**2)
        boltzmann = np.exp(-1.4388 * energy * (1 / temperature - 1 / 296))
        depths.append(pressure * np.sum(strength * boltzmann / width * shape, axis=0))
    depth = np.stack(depths)
    above = np.flip(np.cumulative_sum(np.flip(depth, axis=0), axis=0), axis=0) - depth
    planck = 1.191e-8 * wavenumber**3 / np.expm1(1.4388 * wavenumber / layers[:, 1:])
    emitted = np.sum(planck * -np.expm1(-depth) * np.exp(-above), axis=0)
    return emitted + planck[0] * np.exp(-np.sum(depth, axis=0))


def point_clouds(np: Any, scan: Any, model: Any) -> Any:
    """Iterative closest points, with the worst pairs left out."""
    errors = []
    for _ in range(12):
        squares = np.sum((scan[:, None, :] - model[None, :, :]) ** 2, axis=2)
        distance, nearest = np.sqrt(np.min(squares, axis=1)), np.argmin(squares, axis=1)
        good = distance < np.mean(distance) + 2 * np.std(distance)
        source, target = scan[good], model[nearest[good]]
        here, there = np.mean(source, axis=0), np.mean(target, axis=0)
        u, _, vt = np.linalg.svd((source - here).T @ (target - there))
        scan = (scan - here) @ (u @ vt) + there
        errors.append(np.mean(distance[good]))
    return scan, np.stack(errors)


def _normal(*shape: int, seed: int = 0, dtype: str = "float64") -> numpy.ndarray:
    return numpy.random.default_rng(seed).standard_normal(shape, dtype)


def _sky(n: int) -> tuple[numpy.ndarray, ...]:
    axis = numpy.arange(-n, n) / 4
    beam, dirty = numpy.sinc(numpy.hypot(axis[:, None], axis)), 0.01 * doubles(n, n)
    for number, (row, column) in enumerate((n * doubles(12, 2, seed=1)).astype(int)):
        dirty += 0.8**number * beam[n - row : 2 * n - row, n - column : 2 * n - column]
    return dirty, beam, numpy.fft.fftfreq(n)


def _country(members: int, regions: int) -> tuple[numpy.ndarray, ...]:
    commuting = doubles(regions, regions) ** 8
    population = 1e4 + 1e6 * doubles(regions, seed=1) ** 3
    return population, commuting / commuting.sum(axis=0), 0.4 + 0.5 * doubles(members, seed=2)


def _loans(scenarios: int, count: int) -> tuple[numpy.ndarray, ...]:
    draws = _normal(scenarios, 8), _normal(scenarios, count, seed=1)
    return *draws, 0.3 * doubles(count, 8), -3 + doubles(count, seed=1), doubles(count, seed=2)


def _fringes(n: int) -> tuple[numpy.ndarray, ...]:
    axis = numpy.linspace(-1, 1, n)
    rings = 1 + 0.3 * numpy.cos(300 * (axis[:, None] ** 2 + axis**2)) + 0.1 * doubles(n, n)
    return rings, 2 * math.pi * numpy.fft.fftfreq(n, 2.2)


def _forest(rows: int, columns: int) -> tuple[numpy.ndarray, ...]:
    height = numpy.outer(numpy.sin(numpy.arange(rows) / 30), numpy.cos(numpy.arange(columns) / 20))
    return doubles(rows, columns), 5 * height, doubles(5, rows, columns, seed=1)


def _gauge_field(side: int) -> tuple[numpy.ndarray, ...]:
    shape = 4, side, side, side, side, 3, 3
    z = centred(*shape, dtype="float64") + 1j * centred(*shape, dtype="float64", seed=1)
    return (numpy.eye(3) + 0.15 * (z - z.conj().mT),)


def _electrodes(channels: int, samples: int) -> tuple[numpy.ndarray, ...]:
    mixing = numpy.eye(channels) + (doubles(channels, channels, seed=1) - 0.5) / channels**0.5
    return (mixing @ _normal(channels, samples) ** 3,)


def _corpus(documents: int, words: int) -> tuple[numpy.ndarray, ...]:
    counts = numpy.floor(4 * uniform(documents, words) ** (4 + 40 * uniform(words, seed=1)))
    return counts, 0.5 + uniform(40, words, seed=2)


def _orbits(n: int) -> tuple[numpy.ndarray, ...]:
    spread = numpy.array([1200, 0.1, 1.8, 6.28, 6.28, 6.28])
    return (doubles(n, 6) * spread + [7000, 0, 0, 0, 0, 0],)


def _trial(patients: int, chains: int) -> tuple[numpy.ndarray, ...]:
    x = _normal(patients, 24) / 3
    y = doubles(patients) < 1 / (1 + numpy.exp(-x @ _normal(24, seed=1) / 3))
    return x, 1.0 * y, _normal(10, chains, 24, seed=2), doubles(10, chains, seed=1)


def _atmosphere(points: int, lines: int) -> tuple[numpy.ndarray, ...]:
    height = numpy.linspace(0, 30, 20)
    layers = numpy.stack([numpy.exp(-height / 8), numpy.maximum(288 - 6.5 * height, 217)], axis=1)
    catalogue = doubles(lines, 3) * [200, 0.02, 1500] + [580, 0, 0]
    return numpy.linspace(580, 780, points), catalogue, layers


def _scans(points: int, surface: int) -> tuple[numpy.ndarray, ...]:
    def sampled(n: int, seed: int) -> numpy.ndarray:
        x, y = doubles(2, n, seed=seed)
        return numpy.stack([x, y, 0.2 * numpy.sin(7 * x) * numpy.cos(5 * y)], axis=1)

    turn = numpy.array([[0.995, 0.0999, 0], [-0.0999, 0.995, 0], [0, 0, 1]])
    return sampled(points, 0) @ turn + 0.02, sampled(surface, 1)


def untuned(scale: Scale) -> Iterator[Row]:
    length, side = scale.length, scale.side
    for name, program, inputs in (
        (
            "radio imaging, 2,000 x 2,000 float64, 100 components",
            radio_imaging,
            lambda: _sky(side(2000)),
        ),
        (
            "epidemic, 5,000 runs of 300 regions, float64, 80 days",
            epidemic,
            lambda: _country(side(5000), side(300)),
        ),
        (
            "credit risk, 20,000 x 1,500 float64, 5 scenarios",
            credit_risk,
            lambda: _loans(side(20_000), side(1500)),
        ),
        (
            "holography, 1,536 x 1,536 complex128, 32 planes",
            holography,
            lambda: _fringes(side(1536)),
        ),
        (
            "wildfire, 1,800 x 2,400 float64 and int8, 30 steps",
            wildfire,
            lambda: _forest(side(1800), side(2400)),
        ),
        (
            "lattice gauge field, 16^4 complex128, 3 smearings",
            lattice_gauge,
            lambda: _gauge_field(max(round(16 * scale.factor**0.25), 2)),
        ),
        (
            "brain signals, 64 x 300,000 float64, 15 steps",
            brain_signals,
            lambda: _electrodes(side(64), side(300_000)),
        ),
        (
            "topic model, 8,000 x 6,000 float32, 40 topics, 15 steps",
            topic_model,
            lambda: _corpus(side(8000), side(6000)),
        ),
        (
            "space debris, 1e6 orbits, float64, 30 steps",
            space_debris,
            lambda: _orbits(length(1_000_000)),
        ),
        (
            "Bayesian regression, 1,000 chains, 5,000 x 24 float64",
            bayesian_regression,
            lambda: _trial(side(5000), side(1000)),
        ),
        (
            "radiative transfer, 20,000 points, 800 lines, 20 layers, float64",
            radiative_transfer,
            lambda: _atmosphere(side(20_000), side(800)),
        ),
        (
            "point clouds, 6,000 against 9,000 float64, 12 steps",
            point_clouds,
            lambda: _scans(side(6000), side(9000)),
        ),
    ):
        yield numpy_row(name, program, inputs, "untuned")


FAMILIES = [untuned]
