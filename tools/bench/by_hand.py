"""Gradients of seven workloads derived by hand: what ideal generated code would cost.

`NUMPY` holds plain NumPy adjoints, `native()` fused Numba ones. `race.py --by-hand` times them.
"""

import math

import numpy as np


def logistic(w, X, y):
    e = np.exp(-y * (X @ w))
    return (-y * e / (1 + e) / y.size) @ X + 0.02 * w


def rosenbrock(x):
    head = x[:-1]
    dt = 200.0 * (x[1:] - head**2)
    dx = np.zeros_like(x)
    dx[1:] += dt
    dx[:-1] -= 2 * head * dt + 2 * (1 - head)
    return dx


def pendulum(p, steps):
    damping, drive, angle, speed, dt = p[0], p[1], p[2], p[3], 1e-3
    saved = np.empty((steps, 3))
    for i in range(steps):
        push = math.cos(2.0 * i * dt)
        saved[i, 0], saved[i, 1], saved[i, 2] = angle, speed, push
        speed = speed + dt * (drive * push - math.sin(angle) - damping * speed)
        angle = angle + dt * speed
    d_damping, d_drive, d_angle, d_speed = 0.0, 0.0, 0.0, 2 * speed
    for i in range(steps - 1, -1, -1):
        if angle > 0.5:
            d_angle += 2 * dt * (angle - 0.5)
        angle, speed, push = saved[i, 0], saved[i, 1], saved[i, 2]
        d_speed += dt * d_angle
        d_torque = dt * d_speed
        d_drive += d_torque * push
        d_angle -= d_torque * math.cos(angle)
        d_damping -= d_torque * speed
        d_speed -= d_torque * damping
    return np.array([d_damping, d_drive, d_angle, d_speed])


def heat(kappa, u0, steps):
    u, laps = u0.copy(), []
    for _ in range(steps):
        laps.append(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4.0 * u[1:-1, 1:-1])
        u[1:-1, 1:-1] += kappa * laps[-1]
    du, d_kappa = 2 * u, np.zeros_like(kappa)
    for lap in reversed(laps):
        d_kappa += du[1:-1, 1:-1] * lap
        d_lap = du[1:-1, 1:-1] * kappa
        du[2:, 1:-1] += d_lap
        du[:-2, 1:-1] += d_lap
        du[1:-1, 2:] += d_lap
        du[1:-1, :-2] += d_lap
        du[1:-1, 1:-1] -= 4.0 * d_lap
    return d_kappa


def gauss_seidel(source, sweeps):
    n = source.shape[0]
    u = np.zeros((n, n))
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] + source[i, j])
    du, d_source = 2 * u, np.zeros((n, n))
    for _ in range(sweeps):
        for i in range(n - 2, 0, -1):
            for j in range(n - 2, 0, -1):
                d = 0.25 * du[i, j]
                du[i, j] = 0.0
                du[i - 1, j] += d
                du[i + 1, j] += d
                du[i, j - 1] += d
                du[i, j + 1] += d
                d_source[i, j] += d
    return d_source


def _fused_rosenbrock(x):
    n = x.size
    dx = np.empty(n)
    for i in range(1, n - 1):
        dx[i] = 200 * (x[i] - x[i - 1] ** 2) - 400 * x[i] * (x[i + 1] - x[i] ** 2) - 2 * (1 - x[i])
    dx[0] = -400 * x[0] * (x[1] - x[0] ** 2) - 2 * (1 - x[0])
    dx[n - 1] = 200 * (x[n - 1] - x[n - 2] ** 2)
    return dx


def _fused_lennard_jones(pos):
    n, d_pos = pos.shape[0], np.zeros_like(pos)
    for i in range(n):
        for j in range(n):
            r2 = 1.0 if i == j else 0.0
            for k in range(3):
                r2 += (pos[i, k] - pos[j, k]) ** 2
            inv = 1.0 / r2
            inv6 = inv * inv * inv
            d_r2 = -6.0 * (2 * inv6 - 1) * inv6 * inv
            for k in range(3):
                d = 2 * d_r2 * (pos[i, k] - pos[j, k])
                d_pos[i, k] += d
                d_pos[j, k] -= d
    return d_pos


def _fused_calibration(gains, model, observed):
    d_gains = np.zeros_like(gains)
    for i in range(model.shape[0]):
        for j in range(model.shape[1]):
            pair, d_pair = gains[i] * np.conj(gains[j]), 0j
            for k in range(model.shape[2]):
                d_pair += 2 * (pair * model[i, j, k] - observed[i, j, k]) * np.conj(model[i, j, k])
            d_gains[i] += d_pair * gains[j]
            d_gains[j] += np.conj(d_pair) * gains[i]
    return d_gains


def _fused_heat(kappa, u0, steps):
    m, n = kappa.shape
    u, laps = u0.copy(), np.empty((steps, m, n))
    for t in range(steps):
        for i in range(m):
            for j in range(n):
                laps[t, i, j] = u[i + 2, j + 1] + u[i, j + 1] + u[i + 1, j + 2] + u[i + 1, j] - 4.0 * u[i + 1, j + 1]
        for i in range(m):
            for j in range(n):
                u[i + 1, j + 1] += kappa[i, j] * laps[t, i, j]
    du, d_kappa, d_lap = 2 * u, np.zeros((m, n)), np.zeros((m + 2, n + 2))
    for t in range(steps - 1, -1, -1):
        for i in range(m):
            for j in range(n):
                d_kappa[i, j] += du[i + 1, j + 1] * laps[t, i, j]
                d_lap[i + 1, j + 1] = du[i + 1, j + 1] * kappa[i, j]
        for i in range(m):
            for j in range(n):
                du[i + 1, j + 1] += (
                    d_lap[i + 2, j + 1]
                    + d_lap[i, j + 1]
                    + d_lap[i + 1, j + 2]
                    + d_lap[i + 1, j]
                    - 4.0 * d_lap[i + 1, j + 1]
                )
    return d_kappa


NUMPY = {f.__name__: f for f in (logistic, rosenbrock, pendulum, heat, gauss_seidel)}


def native():
    import numba

    fused = {
        "rosenbrock": _fused_rosenbrock,
        "lennard_jones": _fused_lennard_jones,
        "calibration": _fused_calibration,
        "pendulum": pendulum,
        "heat": _fused_heat,
        "gauss_seidel": gauss_seidel,
    }
    jit = numba.njit(error_model="numpy", fastmath={"contract", "reassoc"})
    return {name: jit(function) for name, function in fused.items()}
