"""Programs from twelve more fields, in the same idiom as those of `fields.py`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy

from .fields import doubles, numpy_row
from .rows import Row, Scale, centred, uniform


def condensate(np: Any, x: Any, k: Any) -> Any:
    """A vortex in a trap, by the split-step method for the Gross-Pitaevskii equation."""
    dt, coupling, area = 0.002, 200.0, (20 / x.shape[0]) ** 2
    gx, gy = np.meshgrid(x, x, indexing="ij")
    trap = 0.5 * (gx**2 + 1.2 * gy**2)
    kinetic = np.exp(-0.5j * dt * (k[:, None] ** 2 + k[None, :] ** 2))
    psi = (gx - 0.5 + 1j * gy) * np.exp(-trap / 3)
    psi /= np.sqrt(np.sum(np.abs(psi) ** 2) * area)
    widths = []
    for step in range(40):
        psi *= np.exp(-0.5j * dt * (trap + coupling * np.abs(psi) ** 2))
        psi = np.fft.ifftn(kinetic * np.fft.fftn(psi))
        psi *= np.exp(-0.5j * dt * (trap + coupling * np.abs(psi) ** 2))
        if step % 10 == 9:
            widths.append(np.sum(gx**2 * np.abs(psi) ** 2) * area)
    return np.abs(psi) ** 2, np.stack(widths)


def neurons(np: Any, current: Any, partners: Any) -> Any:
    """Hodgkin and Huxley's cells, joined by gap junctions, with exponential Euler steps."""
    dt, trace = 0.025, []
    v, m, h, n = (np.full_like(current, start) for start in (-65.0, 0.053, 0.596, 0.318))

    def gate(x: Any, opening: Any, closing: Any) -> Any:
        steady = opening / (opening + closing)
        return steady + (x - steady) * np.exp(-dt * (opening + closing))

    for _ in range(50):
        m = gate(m, 0.1 * (v + 40) / (1 - np.exp(-(v + 40) / 10)), 4 * np.exp(-(v + 65) / 18))
        h = gate(h, 0.07 * np.exp(-(v + 65) / 20), 1 / (1 + np.exp(-(v + 35) / 10)))
        n = gate(n, 0.01 * (v + 55) / (1 - np.exp(-(v + 55) / 10)), np.exp(-(v + 65) / 80) / 8)
        sodium, potassium = 120 * m**3 * h, 36 * n**4
        junctions = 0.02 * np.sum(v[partners] - v[:, None], axis=1)
        total = sodium + potassium + 0.3
        steady = (50 * sodium - 77 * potassium - 54.4 * 0.3 + current + junctions) / total
        v = steady + (v - steady) * np.exp(-dt * total)
        trace.append(np.mean(v))
    return v, np.stack(trace)


def pulsar_search(np: Any, power: Any, delays: Any) -> Any:
    """Flag interference, dedisperse at each trial measure, and sum four harmonics."""
    channels, samples = power.shape
    data = (power - np.mean(power, axis=1, keepdims=True)) / np.std(power, axis=1, keepdims=True)
    data[np.abs(data) > 5] = 0
    data -= np.mean(data, axis=0)
    rows = np.arange(channels, device=power.device)[:, None]
    times = np.arange(samples - samples // 8, device=power.device)
    series = np.stack([np.sum(data[rows, times + delay[:, None]], axis=0) for delay in delays])
    spectrum = np.abs(np.fft.rfft(series, axis=1)[:, 1:]) ** 2
    spectrum /= np.sort(spectrum, axis=1)[:, spectrum.shape[1] // 2, None]
    bins = spectrum.shape[1] // 4
    summed = sum(spectrum[:, harmonic - 1 :: harmonic][:, :bins] for harmonic in (1, 2, 3, 4))
    return summed, np.max(summed, axis=1)


def hartree_fock(np: Any, core: Any, overlap: Any, fitted: Any) -> Any:
    """A self-consistent field with density fitting, in Löwdin's orthogonal basis."""
    occupied = max(core.shape[0] // 8, 1)
    values, vectors = np.linalg.eigh(overlap)
    basis = vectors / np.sqrt(values) @ vectors.T
    fock, energies = core, []
    for _ in range(8):
        levels, vectors = np.linalg.eigh(basis @ fock @ basis)
        orbitals = basis @ vectors[:, :occupied]
        density = orbitals @ orbitals.T
        coulomb = np.einsum("Qpq,Q->pq", fitted, np.einsum("Qrs,rs->Q", fitted, density))
        half = np.einsum("Qpr,ri->Qpi", fitted, orbitals)
        fock = core + 2 * coulomb - np.einsum("Qpi,Qqi->pq", half, half)
        energies.append(np.sum((core + fock) * density))
    return density, levels, np.stack(energies)


def climate_modes(np: Any, temperature: Any, latitude: Any) -> Any:
    """Monthly anomalies, their trends, and their empirical orthogonal functions."""
    months, rows, columns = temperature.shape
    by_year = temperature.reshape(-1, 12, rows, columns)
    anomaly = (by_year - np.mean(by_year, axis=0)).reshape(months, rows, columns)
    time = np.arange(months, dtype=temperature.dtype, device=temperature.device) / 120
    time = (time - np.mean(time))[:, None, None]
    trend = np.sum(time * anomaly, axis=0) / np.sum(time**2)
    anomaly -= time * trend
    memory = np.mean(anomaly[1:] * anomaly[:-1], axis=0) / np.var(anomaly, axis=0)
    weighted = (anomaly * np.sqrt(np.cos(latitude))[:, None]).reshape(months, -1)
    variances, components = np.linalg.eigh(weighted @ weighted.T / weighted.shape[1])
    patterns = components[:, -3:].T @ weighted
    return trend, memory, variances / np.sum(variances), np.abs(patterns)


def kriging(np: Any, wells: Any, grade: Any, grid: Any) -> Any:
    """Simple kriging with a Matérn covariance: the map, its variance and the likelihood."""

    def covariance(a: Any, b: Any) -> Any:
        r = math.sqrt(3) / 0.1 * np.sqrt(np.sum((a[:, None, :] - b[None, :, :]) ** 2, axis=-1))
        return (1 + r) * np.exp(-r)

    nugget = 0.05 * np.eye(wells.shape[0], dtype=wells.dtype, device=wells.device)
    among, between = covariance(wells, wells) + nugget, covariance(wells, grid)
    residual = grade - np.mean(grade)
    weights = np.linalg.solve(among, between)
    volume = np.sum(np.log(np.linalg.diagonal(np.linalg.cholesky(among))))
    likelihood = -0.5 * residual @ np.linalg.solve(among, residual) - volume
    return np.mean(grade) + residual @ weights, 1 - np.sum(weights * between, axis=0), likelihood


def sequence_alignment(np: Any, query: Any, database: Any, substitution: Any) -> Any:
    """Smith and Waterman's scores with affine gaps, for all proteins, a diagonal at a time."""
    (count, length), m = database.shape, query.shape[0]
    shape, kind = (count, m + 1), {"dtype": np.int32, "device": query.device}
    before, last, across, down = (np.zeros(shape, **kind) for _ in range(4))
    best, backwards = np.zeros(count, **kind), np.flip(database, axis=1)
    for diagonal in range(2, m + length + 1):
        low, high = max(1, diagonal - length), min(m, diagonal - 1) + 1
        here, above, shift = slice(low, high), slice(low - 1, high - 1), length - diagonal
        match = substitution[query[above], backwards[:, shift + low : shift + high]]
        across[:, here] = np.maximum(across[:, here] - 1, last[:, here] - 11)
        down[:, here] = np.maximum(down[:, above] - 1, last[:, above] - 11)
        gapped = np.maximum(across[:, here], down[:, here])
        score = np.zeros_like(last)
        score[:, here] = np.clip(np.maximum(before[:, above] + match, gapped), 0, None)
        best = np.maximum(best, np.max(score, axis=1))
        before, last = last, score
    return best, np.bincount(best)


def flood(np: Any, ground: Any, start: Any) -> Any:
    """Rain on a landscape, by Bates's inertial form of the shallow water equations."""
    g, dx, roughness, rain = 9.81, 10.0, 0.035, 2e-5
    depth = np.asarray(start, copy=True)
    east, south, deepest = np.zeros_like(depth[:, 1:]), np.zeros_like(depth[1:]), start

    def discharge(q: Any, level: Any, next_level: Any, sill: Any, dt: float) -> Any:
        flowing = np.clip(np.maximum(level, next_level) - sill, 1e-3, None)
        friction = 1 + g * dt * roughness**2 * np.abs(q) / flowing ** (7 / 3)
        return (q - g * flowing * dt * (next_level - level) / dx) / friction

    east_sill = np.maximum(ground[:, :-1], ground[:, 1:])
    south_sill = np.maximum(ground[:-1], ground[1:])
    for _ in range(25):
        dt = 0.5 * dx / math.sqrt(g * float(np.max(depth)))
        level = ground + depth
        east = discharge(east, level[:, :-1], level[:, 1:], east_sill, dt)
        south = discharge(south, level[:-1], level[1:], south_sill, dt)
        depth[:, :-1] -= dt / dx * east
        depth[:, 1:] += dt / dx * east
        depth[:-1] -= dt / dx * south
        depth[1:] += dt / dx * south
        depth = np.clip(depth + rain * dt, 0, None)
        deepest = np.maximum(deepest, depth)
    return depth, deepest


def finite_elements(np: Any, nodes: Any, elements: Any) -> Any:
    """A clamped block of neo-Hookean tetrahedra sags, by explicit dynamics."""
    n, mu, lam, dt = nodes.shape[0], 1.0, 2.0, 0.1

    def edges(x: Any) -> Any:
        return np.matrix_transpose(x[elements[:, 1:]] - x[elements[:, :1]])

    def assembled(values: Any) -> Any:
        return np.bincount(elements.reshape(-1), weights=values.reshape(-1), minlength=n)

    rest = edges(nodes)
    volume, inverse = np.abs(np.linalg.det(rest)) / 6, np.linalg.inv(rest)
    mass = assembled(np.stack([volume / 4] * 4, axis=1))
    u, velocity, clamped = np.zeros_like(nodes), np.zeros_like(nodes), nodes[:, 0] < 0.5
    for _ in range(6):
        f = edges(nodes + u) @ inverse
        back = np.matrix_transpose(np.linalg.inv(f))
        stress = mu * (f - back) + lam * np.log(np.linalg.det(f))[:, None, None] * back
        pull = -volume[:, None, None] * (stress @ np.matrix_transpose(inverse))
        pull = np.concat([-np.sum(pull, axis=2, keepdims=True), pull], axis=2)
        force = np.stack([assembled(pull[:, axis]) for axis in range(3)], axis=1)
        force[:, 2] -= 0.1 * mass
        velocity += dt * force / mass[:, None]
        velocity[clamped] = 0
        u += dt * velocity
    return u, np.sqrt(np.sum(stress**2, axis=(1, 2)))


def magnetic_resonance(np: Any, measured: Any, coils: Any, sampled: Any) -> Any:
    """Slices from undersampled coils, by FISTA with a penalty on the image's magnitudes."""

    def forward(image: Any) -> Any:
        return sampled * np.fft.fftn(coils * image[:, None], axes=(-2, -1), norm="ortho")

    def adjoint(k_space: Any) -> Any:
        images = np.fft.ifftn(sampled * k_space, axes=(-2, -1), norm="ortho")
        return np.sum(np.conj(coils) * images, axis=1)

    image = ahead = adjoint(measured)
    t = 1.0
    for _ in range(20):
        moved = ahead - adjoint(forward(ahead) - measured)
        size = np.abs(moved)
        new = moved * np.clip(size - 0.01, 0, None) / (size + 1e-12)
        t, previous = (1 + math.sqrt(1 + 4 * t**2)) / 2, t
        image, ahead = new, new + (previous - 1) / t * (new - image)
    return np.abs(image)


def collider_analysis(np: Any, pt: Any, eta: Any, phi: Any, charge: Any) -> Any:
    """Select pairs of muons, histogram their mass, and scan the likelihood of a peak."""
    good = np.all((pt > 20) & (np.abs(eta) < 2.4), axis=1) & (charge[:, 0] != charge[:, 1])
    pt, eta, phi = pt[good], eta[good], phi[good]
    px, py, pz = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)
    energy = np.sqrt(px**2 + py**2 + pz**2 + 0.10566**2)
    e, x, y, z = (np.sum(part, axis=1) for part in (energy, px, py, pz))
    mass = np.sqrt(np.clip(e**2 - x**2 - y**2 - z**2, 0, None))
    mass = np.astype(mass[(mass > 60) & (mass < 120)], np.float64)
    counts = np.bincount(np.astype((mass - 60) / 2, np.int64), minlength=30)
    background, scan = np.exp(-(mass - 60) / 80) / (80 * (1 - math.exp(-0.75))), []
    for step in range(41):
        peak = 1.25 / math.pi / ((mass - (86 + 0.25 * step)) ** 2 + 1.25**2)
        scan.append(-2 * np.sum(np.log(0.1 * peak + 0.9 * background)))
    return np.cumulative_sum(counts), np.stack(scan)


def household_savings(np: Any, assets: Any, income: Any, transition: Any) -> Any:
    """Value function iteration for Aiyagari's households, who face a risky income."""
    consumption = 1.03 * assets[None, :, None] + income[:, None, None] - assets[None, None, :]
    utility = np.where(consumption > 0, -(np.clip(consumption, 1e-9, None) ** -1.5) / 1.5, -1e12)
    value = np.zeros_like(utility[:, :, 0])
    for _ in range(200):
        choices = utility + 0.9 * (transition @ value)[:, None, :]
        new = np.max(choices, axis=2)
        change, value = np.max(np.abs(new - value)), new
        if change < 1e-5:
            break
    return value, assets[np.argmax(choices, axis=2)]


def _trap(side: int) -> tuple[numpy.ndarray, ...]:
    x = numpy.linspace(-10, 10, side, endpoint=False)
    return x, 2 * math.pi * numpy.fft.fftfreq(side, 20 / side)


def _tissue(n: int) -> tuple[numpy.ndarray, ...]:
    return 5 + 25 * doubles(n), (n * doubles(n, 10, seed=1)).astype("int64")


def _filterbank(channels: int, samples: int) -> tuple[numpy.ndarray, ...]:
    power = uniform(channels, samples).copy()
    power.flat[::10_007] += 9
    sweep = numpy.linspace(1.2, 1.6, channels) ** -2 - 1.6**-2
    delays = numpy.outer(numpy.linspace(samples // 64, samples // 8, 64), sweep / sweep[0])
    return power, delays.astype("int64")


def _molecule(n: int) -> tuple[numpy.ndarray, ...]:
    def symmetric(*shape: int, seed: int) -> numpy.ndarray:
        values = doubles(*shape, seed=seed) - 0.5
        return values + values.mT

    levels = numpy.linspace(-2, 4, n) + (numpy.arange(n) >= max(n // 8, 1))
    core = numpy.diag(levels) + 0.2 * symmetric(n, n, seed=0) / n**0.5
    overlap = numpy.eye(n) + 0.2 * symmetric(n, n, seed=1) / n**0.5
    return core, overlap, symmetric(3 * n, n, n, seed=2) / n


def _reanalysis(rows: int, columns: int) -> tuple[numpy.ndarray, ...]:
    latitude, months = numpy.linspace(-1.55, 1.55, rows, dtype="float32"), numpy.arange(480)
    cycles = [8 * numpy.sin(months * math.pi / 6), months / 400]
    cycles += [size * numpy.sin(months / period) for size, period in ((4, 7), (2, 4), (1, 11))]
    modes = numpy.stack(cycles, axis=1).astype("float32") @ centred(5, rows * columns, seed=1)
    return 14 + modes.reshape(-1, rows, columns) + uniform(480, rows, columns), latitude


def _survey(wells: int, points: int) -> tuple[numpy.ndarray, ...]:
    where = doubles(wells, 2)
    grade = numpy.sin(9 * where).sum(axis=1) + 0.3 * doubles(wells, seed=1)
    return where, grade, doubles(points, 2, seed=2)


def _proteins(count: int, query: int, length: int) -> tuple[numpy.ndarray, ...]:
    scores = (4 * uniform(20, 20)).astype("int32")
    scores = (scores + scores.T) // 2 - 2 + 7 * numpy.eye(20, dtype="int32")
    letters = 20 * doubles(query, seed=1), 20 * doubles(count, length, seed=2)
    return *(each.astype("int64") for each in letters), scores


def _valley(rows: int, columns: int) -> tuple[numpy.ndarray, ...]:
    hills = numpy.outer(numpy.sin(numpy.arange(rows) / 40), numpy.cos(numpy.arange(columns) / 55))
    return hills.astype("float32") + 0.02 * uniform(rows, columns), 1 + uniform(rows, columns) / 9


def _block(side: int) -> tuple[numpy.ndarray, ...]:
    """Each cube is cut into six tetrahedra, one for each path along its edges."""
    nodes = numpy.indices([side] * 3).reshape(3, -1).T
    corners = numpy.flatnonzero((nodes < side - 1).all(axis=1))
    steps = 1, side, side**2
    paths = [(0, a, a + b, sum(steps)) for a in steps for b in steps if a != b]
    elements = (corners[:, None, None] + numpy.array(paths)).reshape(-1, 4)
    return numpy.ascontiguousarray(nodes + 0.1 * doubles(side**3, 3)), elements


def _acquisition(side: int) -> tuple[numpy.ndarray, ...]:
    coils = centred(12, side, side) + 1j * centred(12, side, side, seed=1)
    coils /= numpy.linalg.norm(coils, axis=0)
    measured = centred(16, 12, side, side, seed=2) + 1j * centred(16, 12, side, side, seed=3)
    lines = (numpy.arange(side) % 3 == 0) | (abs(numpy.fft.fftfreq(side)) < 0.04)
    return measured, coils, lines.astype("float32")[:, None]


def _collisions(n: int) -> tuple[numpy.ndarray, ...]:
    pt, charge = 10 + 60 * uniform(n, 2), 2 * (uniform(n, 2, seed=3) < 0.5).astype("int8") - 1
    return pt, 5.4 * centred(n, 2, seed=1), 6.283 * centred(n, 2, seed=2), charge


def _economy(points: int) -> tuple[numpy.ndarray, ...]:
    shocks = numpy.linspace(-0.6, 0.6, 7)
    odds = numpy.exp(-((shocks - 0.9 * shocks[:, None]) ** 2) / 0.05)
    assets = 30 * numpy.linspace(0, 1, points) ** 2
    return assets, numpy.exp(shocks), odds / odds.sum(axis=1, keepdims=True)


def more_fields(scale: Scale) -> Iterator[Row]:
    length, side, edge = scale.length, scale.side, scale.factor ** (1 / 3)
    for name, program, inputs in (
        ("condensate, 1,024 x 1,024 complex128, 40 steps", condensate, lambda: _trap(side(1024))),
        ("neurons, 500,000 float64, 50 steps", neurons, lambda: _tissue(length(500_000))),
        (
            "pulsar search, 336 x 65,536 float32, 64 trials",
            pulsar_search,
            lambda: _filterbank(side(336), side(65_536)),
        ),
        (
            "Hartree-Fock, 228 functions, float64, 8 steps",
            hartree_fock,
            lambda: _molecule(round(228 * edge)),
        ),
        (
            "climate modes, 480 x 241 x 480 float32",
            climate_modes,
            lambda: _reanalysis(side(241), side(480)),
        ),
        (
            "kriging, 3,000 wells, 10,000 points, float64",
            kriging,
            lambda: _survey(side(3000), side(10_000)),
        ),
        (
            "sequence alignment, 110 against 20,000 x 150, int32",
            sequence_alignment,
            lambda: _proteins(side(20_000), side(110), side(150)),
        ),
        ("flood, 2,000 x 3,000 float32, 25 steps", flood, lambda: _valley(side(2000), side(3000))),
        (
            "finite elements, 384,000 tetrahedra, float64, 6 steps",
            finite_elements,
            lambda: _block(max(round(41 * edge), 3)),
        ),
        (
            "magnetic resonance, 16 x 12 x 320 x 320 complex64, 20 steps",
            magnetic_resonance,
            lambda: _acquisition(side(320)),
        ),
        (
            "collider analysis, 1e7 events, float32 and float64",
            collider_analysis,
            lambda: _collisions(length(10_000_000)),
        ),
        (
            "household savings, 7 x 1,500 x 1,500 float64",
            household_savings,
            lambda: _economy(side(1500)),
        ),
    ):
        yield numpy_row(name, program, inputs)


FAMILIES = [more_fields]
