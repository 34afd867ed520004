"""Find the lowest energy of 13 Lennard-Jones atoms. It is known to be -44.326801, for an icosahedron."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import s2sad

ATOMS, STARTS = 13, 60


def energy(coordinates):
    positions = coordinates.reshape(-1, 3)
    i, j = np.triu_indices(len(positions), k=1)
    r = np.linalg.norm(positions[i] - positions[j], axis=1)
    return 4 * np.sum(r**-12 - r**-6)


rng = np.random.default_rng(0)
energy_and_gradient = s2sad.value_and_grad(energy)
starts = rng.uniform(0, 2, (STARTS, 3 * ATOMS))
minima = [minimize(energy_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-12) for start in starts]
best = min(minima, key=lambda minimum: minimum.fun)
print(f"lowest energy from {STARTS} random starts: {best.fun:.6f}")

positions = best.x.reshape(-1, 3)
figure = plt.figure(figsize=(8, 3), layout="constrained")
spectrum, cluster = figure.add_subplot(1, 3, (1, 2)), figure.add_subplot(1, 3, 3, projection="3d")
spectrum.plot(sorted(minimum.fun for minimum in minima), ".")
spectrum.set(xlabel="start, in order of the energy reached", ylabel="energy")
for bond in np.argwhere(np.triu(cdist(positions, positions) < 1.3, k=1)):
    cluster.plot(*positions[bond].T, "o-", color="C0", linewidth=0.7)
cluster.set(aspect="equal", title="the lowest")
cluster.set_axis_off()
figure.savefig(Path(__file__).with_suffix(".png"))
