"""A model whose gradient is built by `s2sad build`, committed, and used without s2sad. See pyproject.toml here."""

import numpy as np


def loss(w, X, y, penalty=0.01):
    z = X @ w
    return np.mean(np.log1p(np.exp(-y * z))) + penalty * np.sum(w**2)
