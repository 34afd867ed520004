"""Find the wave speed along a string from the motion of two points near its ends, after a pulse.

The gradient needs the string's state at every time step. With checkpoint=True it keeps a few, and computes the
rest again.
"""

import tracemalloc
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

import s2sad

POINTS, STEPS = 200, 1000
x, dx = np.linspace(0, 1, POINTS, retstep=True)
knots, dt, sensors = np.linspace(0, 1, 21), 0.5 * dx, np.array([10, POINTS - 10])


def simulate(speeds):
    """Leapfrog steps of u_tt = c(x)^2 u_xx, with fixed ends. Gives u at the sensors."""
    courant = np.interp(x[1:-1], knots, speeds) * dt / dx
    u, velocity = np.exp(-(((x - 0.15) / 0.04) ** 2)), np.zeros(POINTS)
    traces = np.zeros((STEPS, len(sensors)))
    for step in range(STEPS):
        velocity[1:-1] += courant**2 * (u[2:] - 2 * u[1:-1] + u[:-2])
        u += velocity
        traces[step] = u[sensors]
    return traces


def misfit(speeds, observed):
    return np.sum((simulate(speeds) - observed) ** 2)


truth = 1 + 0.15 * np.exp(-(((knots - 0.4) / 0.08) ** 2)) - 0.1 * np.exp(-(((knots - 0.7) / 0.08) ** 2))
observed, guess = simulate(truth), np.ones(len(knots))

gradient = s2sad.value_and_grad(misfit, checkpoint=True, jit=True)
bounds = [(0.7, 1.4)] * len(knots)
fit = minimize(gradient, guess, args=(observed,), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
print(f"largest error in the speed: {np.max(np.abs(fit.x - truth)):.0e}")

for checkpoint in (False, True):
    gradient = s2sad.grad(misfit, checkpoint=checkpoint)
    gradient(guess, observed)  # The first call compiles.
    tracemalloc.start()
    gradient(guess, observed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"peak memory with checkpoint={checkpoint}: {peak / 1e6:.1f} MB")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
left.plot(dt * np.arange(STEPS), observed)
left.set(xlabel="time", ylabel="displacement at the sensors")
right.plot(knots, truth, label="true")
right.plot(knots, guess, ":", label="first guess")
right.plot(knots, fit.x, "o", label="found")
right.set(xlabel="x", ylabel="wave speed")
right.legend()
figure.savefig(Path(__file__).with_suffix(".png"))
