"""Programs from twelve fields, written in NumPy's idiom with no regard to what suits a GPU."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from .libraries import OURS
from .rows import Row, Scale, centred, uniform


def seismic_waves(np: Any, speed: Any, density: Any, sponge: Any) -> Any:
    """Elastic waves in velocity and stress, on Virieux's staggered grid."""
    dt, dx, steps = 5e-4, 5.0, 20
    mu = density * speed**2 / 3
    lam = density * speed**2 - 2 * mu
    vx, vz, sxx, szz, sxz = (np.zeros_like(speed) for _ in range(5))
    depth, middle, traces = 4, speed.shape[1] // 2, []
    for step in range(steps):
        phase = (math.pi * 120 * (step * dt - 0.005)) ** 2
        ricker = (1 - 2 * phase) * math.exp(-phase)
        sxx[depth, middle] += ricker
        szz[depth, middle] += ricker
        push = dt / dx / density[1:-1, 1:-1]
        vx[1:-1, 1:-1] += push * (
            sxx[1:-1, 2:] - sxx[1:-1, 1:-1] + sxz[1:-1, 1:-1] - sxz[:-2, 1:-1]
        )
        vz[1:-1, 1:-1] += push * (
            sxz[1:-1, 1:-1] - sxz[1:-1, :-2] + szz[2:, 1:-1] - szz[1:-1, 1:-1]
        )
        exx = (vx[1:-1, 1:-1] - vx[1:-1, :-2]) / dx
        ezz = (vz[1:-1, 1:-1] - vz[:-2, 1:-1]) / dx
        exz = (vx[2:, 1:-1] - vx[1:-1, 1:-1] + vz[1:-1, 2:] - vz[1:-1, 1:-1]) / dx
        sxx[1:-1, 1:-1] += dt * (lam[1:-1, 1:-1] * (exx + ezz) + 2 * mu[1:-1, 1:-1] * exx)
        szz[1:-1, 1:-1] += dt * (lam[1:-1, 1:-1] * (exx + ezz) + 2 * mu[1:-1, 1:-1] * ezz)
        sxz[1:-1, 1:-1] += dt * mu[1:-1, 1:-1] * exz
        for field in (vx, vz, sxx, szz, sxz):
            field *= sponge
        traces.append(1e6 * vz[2, ::3])
    return np.stack(traces), vz


def molecular_dynamics(np: Any, position: Any, velocity: Any) -> Any:
    """A Lennard-Jones fluid in a periodic box, with Berendsen's thermostat."""
    n = position.shape[0]
    box, dt, cutoff = 1.1 * math.ceil(n ** (1 / 3)), 0.004, 2.5

    def forces(position: Any) -> Any:
        d = position[:, None, :] - position[None, :, :]
        d -= box * np.round(d / box)
        r2 = np.sum(d**2, axis=-1)
        near = (r2 > 0) & (r2 < cutoff**2)
        inverse2 = np.where(near, 1 / (r2 + 1e-12), 0.0)
        inverse6 = inverse2**3
        energy = 2 * np.sum((inverse6**2 - inverse6)[near])
        size = 24 * inverse2 * (2 * inverse6**2 - inverse6)
        return np.sum(size[:, :, None] * d, axis=1), energy

    (force, _), energies = forces(position), []
    for _ in range(10):
        velocity = velocity + 0.5 * dt * force
        position = (position + dt * velocity) % box
        force, potential = forces(position)
        velocity += 0.5 * dt * force
        kinetic = 0.5 * np.sum(velocity**2)
        velocity *= np.sqrt(1 + 0.05 * (1.5 * n / kinetic - 1))
        energies.append(kinetic + potential)
    return velocity, np.stack(energies)


def ising(np: Any, start: Any, black: Any, draws: Any) -> Any:
    """Metropolis sweeps of a checkerboard. The draws are given, so that libraries agree."""
    spins, beta, magnetisation = np.asarray(start, copy=True), 0.44, []
    for draw in draws:
        for colour in (black, ~black):
            neighbours = (
                np.roll(spins, 1, axis=0)
                + np.roll(spins, -1, axis=0)
                + np.roll(spins, 1, axis=1)
                + np.roll(spins, -1, axis=1)
            )
            cost = 2 * spins * neighbours
            flip = colour & ((cost <= 0) | (draw < np.exp(-beta * cost)))
            spins[flip] *= -1
        magnetisation.append(np.mean(spins))
    return spins, np.stack(magnetisation)


def particle_in_cell(np: Any, x: Any, v: Any, k: Any) -> Any:
    """The two-stream instability, with linear weights and a spectral field."""
    cells, length, dt = 2 * (k.shape[0] - 1), 50.0, 0.1
    dx, energies = length / cells, []
    for _ in range(10):
        left = np.astype(np.floor(x / dx), np.int64)
        share = x / dx - left
        left, right = left % cells, (left + 1) % cells
        density = np.bincount(left, weights=1 - share, minlength=cells)
        density += np.bincount(right, weights=share, minlength=cells)
        spectrum = np.fft.rfft(density * cells / x.shape[0] - 1)
        spectrum[1:] /= 1j * k[1:]
        spectrum[0] = 0
        field = np.fft.irfft(spectrum, n=cells)
        v = v + dt * ((1 - share) * field[left] + share * field[right])
        x = (x + dt * v) % length
        energies.append(0.5 * dx * np.sum(field**2))
    return v, np.stack(energies)


def factorisation(np: Any, v: Any, w: Any, h: Any) -> Any:
    """Lee and Seung's multiplicative updates for non-negative factors."""
    errors = []
    for step in range(30):
        h = h * (w.T @ v) / (w.T @ w @ h + 1e-9)
        w = w * (v @ h.T) / (w @ (h @ h.T) + 1e-9)
        if step % 10 == 9:
            errors.append(np.sqrt(np.mean((v - w @ h) ** 2)))
    return w, h, np.stack(errors)


def kalman_ensemble(np: Any, ensemble: Any, observations: Any, noise: Any) -> Any:
    """A stochastic ensemble filter that observes every fourth variable of Lorenz's 1996 model."""
    members, dt, variance = ensemble.shape[1], 0.025, 0.25

    def slope(x: Any) -> Any:
        return (np.roll(x, -1, axis=0) - np.roll(x, 2, axis=0)) * np.roll(x, 1, axis=0) - x + 8

    identity = np.eye(members, dtype=ensemble.dtype, device=ensemble.device)
    for observed, perturbation in zip(observations, noise):
        for _ in range(2):
            k1 = slope(ensemble)
            k2 = slope(ensemble + dt / 2 * k1)
            k3 = slope(ensemble + dt / 2 * k2)
            k4 = slope(ensemble + dt * k3)
            ensemble = ensemble + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        mean = np.mean(ensemble, axis=1, keepdims=True)
        anomalies = 1.05 * (ensemble - mean)
        ensemble = mean + anomalies
        seen = anomalies[::4]
        innovation = observed[:, None] + perturbation - ensemble[::4]
        precision = seen.T @ seen / variance + (members - 1) * identity
        ensemble += anomalies @ np.linalg.solve(precision, seen.T @ innovation / variance)
    return np.mean(ensemble, axis=1), np.std(ensemble, axis=1)


def optical_flow(np: Any, first: Any, second: Any) -> Any:
    """Horn and Schunck's iteration."""

    def average(f: Any) -> Any:
        mean = np.zeros_like(f)
        sides = f[:-2, 1:-1] + f[2:, 1:-1] + f[1:-1, :-2] + f[1:-1, 2:]
        corners = f[:-2, :-2] + f[:-2, 2:] + f[2:, :-2] + f[2:, 2:]
        mean[1:-1, 1:-1] = sides / 6 + corners / 12
        return mean

    both, it = 0.5 * (first + second), second - first
    ix, iy, u, v = (np.zeros_like(first) for _ in range(4))
    ix[:, 1:-1] = 0.5 * (both[:, 2:] - both[:, :-2])
    iy[1:-1, :] = 0.5 * (both[2:, :] - both[:-2, :])
    for _ in range(40):
        u_mean, v_mean = average(u), average(v)
        misfit = (ix * u_mean + iy * v_mean + it) / (0.1 + ix**2 + iy**2)
        u, v = u_mean - ix * misfit, v_mean - iy * misfit
    return u, v


def population_genetics(np: Any, genotypes: Any, population: Any) -> Any:
    """Quality control of genotypes, in which -1 is missing, and then Fst and relatedness."""

    def frequency(g: Any) -> Any:
        called = np.astype(np.sum(g >= 0, axis=0), np.float64)
        return np.sum(np.where(g >= 0, g, 0), axis=0) / (2 * called), called

    p, called = frequency(genotypes)
    expected = 2 * p * (1 - p) * called + 1e-9
    excess = (np.sum(genotypes == 1, axis=0) - expected) ** 2 / expected
    keep = (np.minimum(p, 1 - p) > 0.0503) & (called > 0.951 * genotypes.shape[0]) & (excess < 10)
    g, p = genotypes[:, keep], p[keep]
    within = np.stack([frequency(g[population == each])[0] for each in range(3)])
    fst = 1 - np.mean(2 * within * (1 - within), axis=0) / (2 * p * (1 - p))
    spectrum = np.bincount(np.astype(p * 19.99, np.int64), minlength=20)
    z = np.astype(np.where(g >= 0, (g - 2 * p) / np.sqrt(2 * p * (1 - p)), 0.0), np.float32)
    return fst, spectrum, z @ z.T / z.shape[1]


def tomography(np: Any, sinogram: Any, axis: Any, ramp: Any) -> Any:
    """Filtered back projection, with linear interpolation."""
    (views, detectors), padded = sinogram.shape, 2 * (ramp.shape[0] - 1)
    filtered = np.fft.irfft(np.fft.rfft(sinogram, n=padded) * ramp, n=padded)[:, :detectors]
    x, y = np.meshgrid(axis, axis, indexing="xy")
    image = np.zeros_like(x)
    for view in range(views):
        angle = math.pi * view / views
        t = x * math.cos(angle) + y * math.sin(angle) + (detectors - 1) / 2
        below = np.clip(np.astype(np.floor(t), np.int64), 0, detectors - 2)
        weight = t - below
        image += (1 - weight) * filtered[view, below] + weight * filtered[view, below + 1]
    image[x**2 + y**2 > (axis.shape[0] / 2) ** 2] = 0
    return image * math.pi / (2 * views)


def gaussian_mixture(np: Any, x: Any) -> Any:
    """Expectation and maximisation, with full covariances."""
    (n, d), k = x.shape, 6
    identity = np.eye(d, dtype=x.dtype, device=x.device)
    means, covariances, weights = x[:k], [identity] * k, np.ones_like(x[:k, 0]) / k
    for _ in range(4):
        columns = []
        for j in range(k):
            offset = x - means[j]
            distance = np.sum(offset @ np.linalg.inv(covariances[j]) * offset, axis=1)
            volume = np.linalg.slogdet(covariances[j])[1] + d * math.log(2 * math.pi)
            columns.append(np.log(weights[j]) - 0.5 * (distance + volume))
        log_p = np.stack(columns, axis=1)
        top = np.max(log_p, axis=1, keepdims=True)
        total = top + np.log(np.sum(np.exp(log_p - top), axis=1, keepdims=True))
        responsibility = np.exp(log_p - total)
        counts = np.sum(responsibility, axis=0)
        weights, means = counts / n, responsibility.T @ x / counts[:, None]
        for j in range(k):
            offset = x - means[j]
            scatter = (responsibility[:, j, None] * offset).T @ offset
            covariances[j] = scatter / counts[j] + 1e-6 * identity
    return means, np.mean(total), np.argmax(log_p, axis=1)


def quantum_circuit(np: Any, cut: Any) -> Any:
    """Two layers of the approximate optimisation algorithm, on a state vector."""
    qubits = cut.shape[0].bit_length() - 1
    state = np.ones_like(cut, dtype=np.complex128) / math.sqrt(2**qubits)
    for gamma, beta in ((0.4, 0.7), (0.8, 0.3)):
        state = state * np.exp(-1j * gamma * cut)
        c, s = math.cos(beta), -1j * math.sin(beta)
        for qubit in range(qubits):
            pairs = state.reshape(-1, 2, 2**qubit)
            zero, one = pairs[:, 0, :], pairs[:, 1, :]
            state = np.stack([c * zero + s * one, s * zero + c * one], axis=1).reshape(-1)
    probability = np.abs(state) ** 2
    return probability, np.sum(probability * cut)


def graph_ranking(np: Any, source: Any, target: Any, preference: Any) -> Any:
    """Personalised PageRank from a list of edges."""
    n, damping = preference.shape[0], 0.85
    degree = np.bincount(source, minlength=n)
    dangling = degree == 0
    rank = preference = preference / np.sum(preference)
    for _ in range(100):
        flow = np.bincount(target, weights=rank[source] / degree[source], minlength=n)
        new = damping * flow + (damping * np.sum(rank[dangling]) + 1 - damping) * preference
        change, rank = np.sum(np.abs(new - rank)), new
        if change < 1e-8:
            break
    return rank, rank[np.argsort(-rank)[:100]]


def doubles(*shape: int, seed: int = 0) -> numpy.ndarray:
    return uniform(*shape, dtype="float64", seed=seed)


def _earth(rows: int, columns: int) -> tuple[numpy.ndarray, ...]:
    sponge = numpy.outer(numpy.hanning(rows + 2)[1:-1], numpy.hanning(columns + 2)[1:-1]) ** 0.002
    speed, density = (
        2500 + 900 * uniform(rows, columns),
        2000 + 400 * uniform(rows, columns, seed=1),
    )
    return speed, density, sponge.astype("float32")


def _atoms(n: int) -> tuple[numpy.ndarray, ...]:
    lattice = numpy.indices([math.ceil(n ** (1 / 3))] * 3).reshape(3, -1).T[:n]
    return numpy.ascontiguousarray(1.1 * lattice + 0.05 * doubles(n, 3)), 3 * (
        doubles(n, 3, seed=1) - 0.5
    )


def _magnet(side: int) -> tuple[numpy.ndarray, ...]:
    black = numpy.indices((side, side)).sum(axis=0) % 2 == 0
    spins = numpy.where(uniform(side, side) < 0.6, 1.0, -1.0)
    return spins, black, doubles(10, side, side, seed=1)


def _beams(n: int) -> tuple[numpy.ndarray, ...]:
    x = 50 * doubles(n)
    v = (numpy.where(numpy.arange(n) % 2, 3, -3) + doubles(n, seed=1)) * (1 + numpy.sin(x / 8) / 9)
    return x, v, 2 * math.pi * numpy.fft.rfftfreq(400, 50 / 400)


def _weather(n: int) -> tuple[numpy.ndarray, ...]:
    seen = len(range(0, n, 4))
    return 2 + 3 * doubles(n, 50), 3 + doubles(8, seen, seed=1), doubles(8, seen, 50) - 0.5


def _cohort(people: int, sites: int) -> tuple[numpy.ndarray, ...]:
    p = 0.6 * uniform(sites) ** 2
    genotypes = sum((uniform(people, sites, seed=i) < p).astype("int8") for i in (1, 2))
    missing = uniform(people, sites, seed=3) < 0.02
    return numpy.where(missing, numpy.int8(-1), genotypes), numpy.arange(people) % 3


def _scan(side: int) -> tuple[numpy.ndarray, ...]:
    detectors = math.ceil(side * 2**0.5) + 2
    ramp = 2 * numpy.fft.rfftfreq(2 << detectors.bit_length())
    return doubles(120, detectors), numpy.arange(side) - (side - 1) / 2, ramp


def _ring_cuts(qubits: int) -> tuple[numpy.ndarray, ...]:
    states = numpy.arange(2**qubits)
    return (sum((states >> i ^ states >> (i + 1) % qubits) & 1 for i in range(qubits)) * 1.0,)


def _web(n: int) -> tuple[numpy.ndarray, ...]:
    source, target = 0.9 * n * doubles(9 * n), n * doubles(9 * n, seed=1) ** 2
    return source.astype("int64"), target.astype("int64"), doubles(n, seed=2)


def numpy_row(
    name: str, program: Callable[..., Any], inputs: Callable[[], Any], group: str = "fields"
) -> Row:
    """A row whose program gets NumPy's names from each library."""

    def run(xp: Any, *arrays: Any) -> Any:
        np = importlib.import_module(f"{OURS}.numpy") if xp.__name__ == OURS else xp
        return program(np, *arrays)

    return Row(group, name, run, inputs)


def fields(scale: Scale) -> Iterator[Row]:
    length, side = scale.length, scale.side
    name = "seismic waves, 1,201 x 1,701 float32, 20 steps"
    yield numpy_row(name, seismic_waves, lambda: _earth(side(1201), side(1701)))
    name = "molecular dynamics, 1,500 float64, 10 steps"
    yield numpy_row(name, molecular_dynamics, lambda: _atoms(side(1500)))
    name = "Ising model, 1,002 x 1,002 float64, 10 sweeps"
    yield numpy_row(name, ising, lambda: _magnet(2 * side(501)))
    name = "particle in cell, 1e6 float64, 400 cells, 10 steps"
    yield numpy_row(name, particle_in_cell, lambda: _beams(length(1_000_003)))
    rows, columns = side(5003), side(3001)
    yield numpy_row(
        "matrix factorisation, 5,003 x 3,001 float32, rank 20, 30 steps",
        factorisation,
        lambda: (uniform(rows, columns), uniform(rows, 20, seed=1), uniform(20, columns, seed=2)),
    )
    name = "Kalman ensemble, 50 of 20,001 float64, 8 cycles"
    yield numpy_row(name, kalman_ensemble, lambda: _weather(length(20_001)))
    frame = side(1080), side(1920)
    name = "optical flow, 1,080 x 1,920 float32, 40 steps"
    yield numpy_row(name, optical_flow, lambda: (uniform(*frame), uniform(*frame, seed=1)))
    name = "population genetics, 1,103 x 50,021 int8"
    yield numpy_row(name, population_genetics, lambda: _cohort(side(1103), side(50_021)))
    name = "tomography, 120 views, 701 x 701 float64"
    yield numpy_row(name, tomography, lambda: _scan(side(701)))
    n = length(200_003)
    yield numpy_row(
        "Gaussian mixture, 200,003 x 7 float64, 6 parts, 4 steps",
        gaussian_mixture,
        lambda: (2 * centred(n, 7, dtype="float64") + numpy.eye(6, 7)[numpy.arange(n) % 6] * 2,),
    )
    name = "quantum circuit, 22 qubits, complex128"
    yield numpy_row(name, quantum_circuit, lambda: _ring_cuts(length(2**22).bit_length() - 1))
    name = "graph ranking, 500,009 nodes, 4.5e6 edges, float64"
    yield numpy_row(name, graph_ranking, lambda: _web(length(500_009)))


FAMILIES = [fields]
