"""Train the model of logistic.py with its built gradient. This needs NumPy and nothing else."""

import numpy as np
from logistic_grad import value_and_grad_loss

random = np.random.default_rng(0)
X = random.normal(size=(500, 3))
y = np.sign(X @ [2.0, -1.0, 0.5] + 0.5 * random.normal(size=500))
w = np.zeros(3)
for _ in range(300):
    value, gradient = value_and_grad_loss(w, X, y)
    w -= gradient
print(f"loss {value:.4f}, accuracy {np.mean(np.sign(X @ w) == y):.1%}, weights {w.round(3)}")
