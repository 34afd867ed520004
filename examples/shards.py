"""Fit a Poisson regression whose data lie in shards on a Dask cluster. Each worker differentiates its own shards.

The gradient is an ordinary function to Dask: it is pickled, and a worker compiles it the first time that it runs.
"""

import numpy as np
from distributed import Client, LocalCluster

import s2sad

TRUE_WEIGHTS = np.array([0.5, -0.3, 0.2])
SHARDS, ROWS = 8, 2_000


def log_rate(w, X):
    return X @ w


@s2sad.value_and_grad
def log_likelihood(w, shard):
    X, counts = shard
    eta = log_rate(w, X)
    return np.sum(counts * eta - np.exp(eta))


def make_shard(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(ROWS, len(TRUE_WEIGHTS)))
    return X, random.poisson(np.exp(X @ TRUE_WEIGHTS))


def summed(results):
    values, gradients = zip(*results, strict=True)
    return sum(values), sum(gradients)


def on_cluster(client, w, shards):
    return summed(client.gather([client.submit(log_likelihood, w, shard) for shard in shards]))


def in_one_process(w):
    return summed(log_likelihood(w, make_shard(seed)) for seed in range(SHARDS))


def fit(client, steps=20):
    shards, w = client.map(make_shard, range(SHARDS)), np.zeros(len(TRUE_WEIGHTS))
    for _ in range(steps):
        w = w + 0.5 * on_cluster(client, w, shards)[1] / (SHARDS * ROWS)
    return w, on_cluster(client, w, shards)


def local_cluster():
    return LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None)


if __name__ == "__main__":
    with local_cluster() as cluster, Client(cluster) as client:
        w, (value, gradient) = fit(client)
    print(f"weights {w.round(3)}, log-likelihood {value:.2f}")
    print(f"gradient on the cluster: {gradient}\ngradient in one process: {in_one_process(w)[1]}")
