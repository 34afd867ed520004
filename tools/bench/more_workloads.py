"""Five objectives from other fields than those in workloads.py, in the same form."""

import numpy as np


def heston(p, shocks):
    """Finance: the Monte Carlo price of a smoothed call, under stochastic volatility."""
    dt = 1.0 / shocks.shape[0]
    log_price, log_variance = np.zeros(shocks.shape[2]), np.zeros(shocks.shape[2]) + p[0]
    for z in shocks:
        variance = np.exp(log_variance)
        log_price = log_price + (p[1] - 0.5 * variance) * dt + np.sqrt(variance * dt) * z[0]
        log_variance = log_variance + p[2] * (p[0] - log_variance) * dt + p[3] * dt**0.5 * z[1]
    return np.mean(np.log1p(np.exp(20.0 * (np.exp(log_price) - 1.0)))) / 20.0


def denoising(image, noisy):
    """Imaging: a smoothed total variation, and a robust distance from the data."""
    down, right = image[1:, :-1] - image[:-1, :-1], image[:-1, 1:] - image[:-1, :-1]
    return np.sum(np.sqrt(down**2 + right**2 + 1e-4)) + np.sum(np.log1p((image - noisy) ** 2))


def truss(nodes, starts, ends, rest):
    """Structures: the energy of springs along the edges of a graph, under gravity."""
    lengths = np.sqrt(np.sum((nodes[starts] - nodes[ends]) ** 2, axis=1))
    return 0.5 * np.sum((lengths - rest) ** 2 / rest) + 9.81 * np.sum(nodes[:, 2])


def gaussian_process(theta, X, y):
    """Statistics: the marginal likelihood, with a length scale for each input."""
    scaled = X * np.exp(-theta[2:])
    distances = np.sum((scaled[:, None, :] - scaled[None, :, :]) ** 2, axis=2)
    K = np.exp(theta[0] - 0.5 * distances) + np.exp(theta[1]) * np.eye(X.shape[0])
    return 0.5 * np.sum(y * np.linalg.solve(K, y)) + 0.5 * np.linalg.slogdet(K)[1]


def burgers(u, target, steps):
    """Fluids: the initial state of a periodic flow, from its final one."""
    for _ in range(steps):
        left, right = np.roll(u, 1), np.roll(u, -1)
        u = u - 0.05 * u * (right - left) + 0.2 * (left - 2.0 * u + right)
    return np.sum((u - target) ** 2)


def _truss_args(rng, nodes=20_000, edges=100_000):
    starts = rng.integers(nodes, size=edges)
    ends = (starts + rng.integers(1, 50, size=edges)) % nodes
    return rng.standard_normal((nodes, 3)), starts, ends, 1.0 + rng.random(edges)


def _wave(phase):
    return np.sin(np.linspace(0, 2 * np.pi, 1024, endpoint=False) + phase)


WORKLOADS = {
    "heston": (heston, lambda r: (np.array([-3.0, 0.02, 1.5, 0.4]), r.standard_normal((50, 2, 4000)))),
    "denoising": (denoising, lambda r: (r.random((512, 512)), r.random((512, 512)))),
    "truss": (truss, _truss_args),
    "gaussian_process": (gaussian_process, lambda r: (np.zeros(7), r.standard_normal((250, 5)), r.random(250))),
    "burgers": (burgers, lambda r: (_wave(0.0), _wave(0.3), 300)),
}
