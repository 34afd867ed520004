"""Twelve objectives in plain NumPy, written as their users would write them.

`WORKLOADS` maps a name to `(function, make_args)`. The gradient is always taken with respect to
the first argument. The first seven are whole-array code; the last five are loops.
"""

import itertools

import numpy as np


def logistic(w, X, y):
    z = X @ w
    return np.mean(np.log1p(np.exp(-y * z))) + 0.01 * np.sum(w**2)


def mlp(params, X, onehot):
    h = X
    for W, b in params[:-1]:
        h = np.tanh(h @ W + b)
    W, b = params[-1]
    logits = h @ W + b
    logits = logits - np.max(logits, axis=1, keepdims=True)
    logp = logits - np.log(np.sum(np.exp(logits), axis=1, keepdims=True))
    return -np.sum(onehot * logp) / X.shape[0]


def rosenbrock(x):
    return np.sum(100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def mixture(params, X):
    logits, means, log_scales = params
    z = (X[:, None, :] - means) * np.exp(-log_scales)
    logp = logits - 0.5 * np.sum(z**2, axis=2) - np.sum(log_scales, axis=1)
    top = np.max(logp, axis=1)
    total = np.sum(top + np.log(np.sum(np.exp(logp - top[:, None]), axis=1)))
    return X.shape[0] * np.log(np.sum(np.exp(logits))) - total


def lennard_jones(pos):
    d = pos[:, None, :] - pos[None, :, :]
    r2 = np.sum(d * d, axis=-1) + np.eye(pos.shape[0])
    inv6 = 1.0 / r2**3
    return 2.0 * np.sum(inv6 * inv6 - inv6)


def phase_retrieval(phase, aperture, measured):
    field = np.fft.fft2(aperture * np.exp(1j * phase)) / phase.shape[0]
    return np.sum((np.abs(field) ** 2 - measured) ** 2)


def calibration(gains, model, observed):
    predicted = gains[:, None, None] * model * np.conj(gains)[None, :, None]
    return np.sum(np.abs(predicted - observed) ** 2)


def pendulum(p, steps):
    damping, drive = p[0], p[1]
    angle, speed, dt, cost = p[2], p[3], 1e-3, 0.0
    for i in range(steps):
        torque = drive * np.cos(2.0 * i * dt) - np.sin(angle) - damping * speed
        speed = speed + dt * torque
        angle = angle + dt * speed
        if angle > 0.5:
            cost += dt * (angle - 0.5) ** 2
    return cost + speed**2


def heat(kappa, u0, steps):
    u = u0.copy()
    for _ in range(steps):
        lap = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4.0 * u[1:-1, 1:-1]
        u[1:-1, 1:-1] += kappa * lap
    return np.sum(u**2)


def gauss_seidel(source, sweeps):
    n = source.shape[0]
    u = np.zeros((n, n))
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] + source[i, j])
    return np.sum(u**2)


def kalman(A, H, ys):
    x, P, nll = np.zeros(4), np.eye(4), 0.0
    for y in ys:
        x = A @ x
        P = A @ P @ A.T + 0.1 * np.eye(4)
        S = H @ P @ H.T + 0.5 * np.eye(2)
        r = y - H @ x
        S_inv = np.linalg.inv(S)
        K = P @ H.T @ S_inv
        x = x + K @ r
        P = P - K @ H @ P
        nll += 0.5 * (r @ S_inv @ r + np.log(np.linalg.det(S)))
    return nll


def rnn(params, xs):
    W, U, b = params
    h = np.zeros((xs.shape[1], W.shape[0]))
    for x in xs:
        h = np.tanh(h @ W + x @ U + b)
    return np.mean(h**2)


def _normal(rng, *shape):
    return rng.standard_normal(shape)


def _complex(rng, *shape):
    return _normal(rng, *shape) + 1j * _normal(rng, *shape)


def _mlp_args(rng):
    sizes = [784, 256, 128, 10]
    params = [
        ((_normal(rng, m, n) / m**0.5).astype(np.float32), np.zeros(n, np.float32))
        for m, n in itertools.pairwise(sizes)
    ]
    onehot = np.eye(10, dtype=np.float32)[rng.integers(10, size=256)]
    return params, _normal(rng, 256, 784).astype(np.float32), onehot


def _lattice(rng):
    return (1.2 * np.indices((8, 8, 8)).reshape(3, -1).T + 0.05 * _normal(rng, 512, 3),)


WORKLOADS = {
    "logistic": (logistic, lambda r: (_normal(r, 20) / 5, _normal(r, 200, 20), np.sign(_normal(r, 200)))),
    "mlp": (mlp, _mlp_args),
    "rosenbrock": (rosenbrock, lambda r: (_normal(r, 1_000_000),)),
    "mixture": (
        mixture,
        lambda r: ((_normal(r, 25), _normal(r, 25, 10), _normal(r, 25, 10) / 5), _normal(r, 5000, 10)),
    ),
    "lennard_jones": (lennard_jones, _lattice),
    "phase_retrieval": (phase_retrieval, lambda r: (_normal(r, 256, 256), r.random((256, 256)), r.random((256, 256)))),
    "calibration": (calibration, lambda r: (_complex(r, 64), _complex(r, 64, 64, 128), _complex(r, 64, 64, 128))),
    "pendulum": (pendulum, lambda r: (np.array([0.1, 0.8, 1.0, 0.0]), 10_000)),
    "heat": (heat, lambda r: (0.1 + 0.1 * r.random((126, 126)), _normal(r, 128, 128), 100)),
    "gauss_seidel": (gauss_seidel, lambda r: (_normal(r, 48, 48), 10)),
    "kalman": (kalman, lambda r: (0.9 * np.eye(4) + 0.03 * _normal(r, 4, 4), _normal(r, 2, 4), _normal(r, 300, 2))),
    "rnn": (rnn, lambda r: ((_normal(r, 64, 64) / 8, _normal(r, 16, 64) / 4, np.zeros(64)), _normal(r, 100, 32, 16))),
}
