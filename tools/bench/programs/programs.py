"""Whole programs, as users write them. programs.cpp has the same ones."""

import numpy as np

from programs.formulas import black_scholes, options
from programs.workload import Library, Value, Workload


def heat(xp: Library, start: Value) -> Value:
    u = xp.copy(start)
    for _ in range(20):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    return u


def bodies(xp: Library, places: Value, speeds: Value, masses: Value) -> Value:
    for _ in range(3):
        apart = places[None, :, :] - places[:, None, :]
        pull = masses * (xp.sum(apart * apart, axis=-1) + 0.01) ** -1.5
        speeds = speeds + 0.001 * xp.sum(apart * pull[:, :, None], axis=1)
        places = places + 0.001 * speeds
    return places


def option_prices(xp: Library, spot: Value, strike: Value, years: Value) -> Value:
    return black_scholes(xp, spot, strike, years)


def asian_option(xp: Library, shocks: Value) -> Value:
    paths = 100 * xp.exp(xp.cumsum(0.0001 + 0.0126 * shocks, axis=1))
    return xp.mean(xp.clip(xp.mean(paths, axis=1) - 100, 0, None))


def k_means(xp: Library, points: Value, numbers: Value) -> Value:
    centres = points[: numbers.shape[0]]
    for _ in range(5):
        distances = xp.sum(centres * centres, axis=1) - 2 * (points @ centres.T)
        members = xp.astype(xp.argmin(distances, axis=1)[:, None] == numbers, points.dtype)
        centres = (members.T @ points) / xp.sum(members, axis=0)[:, None]
    return centres


def tensor_network(xp: Library, sites: Value, gate: Value) -> Value:
    """A sweep of two-site gates over a matrix product state, which keeps its bond size."""
    left, bond = sites[0], sites.shape[1]
    for index in range(1, sites.shape[0]):
        pair = xp.einsum("aib,bjc->aijc", left, sites[index])
        pair = xp.einsum("klij,aijc->aklc", gate, pair)
        _, values, vh = xp.svd(pair.reshape((2 * bond, 2 * bond)))
        values = values[:bond] / xp.linalg.norm(values[:bond])
        left = (values[:, None] * vh[:bond]).reshape((bond, 2, bond))
    return values


def least_squares(xp: Library, features: Value, targets: Value) -> Value:
    return xp.linalg.lstsq(features, targets)[0]


def logistic_regression(xp: Library, features: Value, labels: Value, weights: Value) -> Value:
    for _ in range(20):
        errors = 1 / (1 + xp.exp(-(features @ weights))) - labels
        weights = weights - 0.5 * (features.T @ errors) / features.shape[0]
    return weights


def principal_components(xp: Library, samples: Value) -> Value:
    centred = samples - xp.mean(samples, axis=0)
    return xp.abs(centred @ xp.svd(centred)[2][:10].T)


def spectrogram(xp: Library, signal: Value, window: Value, filters: Value) -> Value:
    spectra = xp.rfft(xp.windows(signal, 512)[::128] * window)
    return xp.log(xp.abs(spectra) ** 2 @ filters + 1e-6)


def edges(xp: Library, image: Value, weights: Value) -> Value:
    grey = xp.astype(image, weights.dtype) @ weights
    down = grey[:-2] + 2 * grey[1:-1] + grey[2:]
    across = grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
    strength = xp.sqrt((down[:, 2:] - down[:, :-2]) ** 2 + (across[2:] - across[:-2]) ** 2)
    return xp.where(strength > xp.mean(strength), strength, 0)


def surface_normals(xp: Library, points: Value, neighbours: Value) -> Value:
    """The direction in which the neighbours of each point spread least, turned to one side."""
    near = points[neighbours]
    centred = near - xp.mean(near, axis=1, keepdims=True)
    normals = xp.linalg.eigh(centred.mT @ centred)[1][:, :, 0]
    sides = xp.linalg.cross(near[:, 1] - near[:, 0], near[:, 2] - near[:, 0])
    return normals * xp.sign(xp.sum(normals * sides, axis=1, keepdims=True))


def kalman_filter(xp: Library, sightings: Value, motion: Value, view: Value, unit: Value) -> Value:
    state, spread = motion[0], unit
    for index in range(sightings.shape[0]):
        state = motion @ state
        spread = motion @ spread @ motion.T + 0.01 * unit
        gain = spread @ view.T @ xp.linalg.inv(view @ spread @ view.T + unit[:2, :2])
        state = state + gain @ (sightings[index] - view @ state)
        spread = (unit - gain @ view) @ spread
    return state


def transformer_block(
    xp: Library, x: Value, joint: Value, mix: Value, up: Value, down: Value
) -> Value:
    def normalised(y: Value) -> Value:
        centred = y - xp.mean(y, axis=-1, keepdims=True)
        return centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5)

    parts = xp.swapaxes((normalised(x) @ joint).reshape((x.shape[0], 18, 64)), 0, 1)
    scores = parts[:6] @ parts[6:12].mT / 8
    weights = xp.exp(scores - xp.amax(scores, axis=-1, keepdims=True))
    heads = weights / xp.sum(weights, axis=-1, keepdims=True) @ parts[12:]
    x = x + xp.swapaxes(heads, 0, 1).reshape(x.shape) @ mix
    hidden = normalised(x) @ up
    return x + (0.5 * hidden * (1 + xp.erf(hidden * 0.7071067811865476))) @ down


F32 = "float32"
PROGRAMS = [
    Workload(heat, lambda n, _: [n.normal(512, 512)]),
    Workload(bodies, lambda n, _: [n.normal(500, 3), n.normal(500, 3), n.uniform(1, 2, 500)]),
    Workload(option_prices, lambda n, _: options(n, 1000)),
    Workload(asian_option, lambda n, _: [n.normal(10000, 252)]),
    Workload(k_means, lambda n, _: [n.normal(30000, 24), np.arange(12)]),
    Workload(tensor_network, lambda n, _: [n.normal(8, 48, 2, 48), n.normal(2, 2, 2, 2)]),
    Workload(least_squares, lambda n, _: [n.normal(20000, 50), n.normal(20000, 1)]),
    Workload(
        logistic_regression,
        lambda n, _: [
            n.normal(20000, 100, dtype=F32),
            n.uniform(0, 1, 20000, dtype=F32).round(),
            np.zeros(100, F32),
        ],
    ),
    Workload(principal_components, lambda n, _: [n.normal(5000, 200) * np.geomspace(1, 100, 200)]),
    Workload(
        spectrogram,
        lambda n, _: [
            n.normal(480000, dtype=F32),
            np.hanning(512).astype(F32),
            n.uniform(0, 1, 257, 80, dtype=F32),
        ],
    ),
    Workload(
        edges,
        lambda n, _: [
            n.uniform(0, 256, 1080, 1920, 3, dtype="uint8"),
            np.array([0.3, 0.59, 0.11], F32),
        ],
    ),
    Workload(
        surface_normals,
        lambda n, _: [
            n.normal(20000, 3),
            (np.arange(20000)[:, None] + 37 * np.arange(8) ** 2) % 20000,
        ],
    ),
    Workload(
        kalman_filter,
        lambda n, _: [n.normal(500, 2), np.eye(4) + np.eye(4, k=2), np.eye(2, 4), np.eye(4)],
    ),
    Workload(
        transformer_block,
        lambda n, _: [
            n.normal(*shape, dtype=F32) / 16
            for shape in [(256, 384), (384, 1152), (384, 384), (384, 1536), (1536, 384)]
        ],
    ),
]
