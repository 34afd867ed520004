"""Time one racer on the whole-array workloads at GPU sizes. tools/gpu-check runs this, and reads its lines of JSON."""

import importlib
import json
import os
import statistics
import sys
import time
import types

import numpy as np
from peers import jax_jit, tree_map
from workloads import WORKLOADS

REHEARSAL = bool(os.environ.get("S2SAD_TEST_EMULATOR"))
"""s2sad then runs on the emulator and its peers on the CPU, all at tiny sizes."""
SECONDS, SCALE, DEVICE = (0, 1e-4, "cpu") if REHEARSAL else (0.5, 1.0, "cuda")


def sized_for_a_gpu(scale):
    """Functions that make each workload's arguments. `scale` shortens the long axes."""
    rng = np.random.default_rng(0)

    def n(length):
        return max(int(length * scale), 2)

    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    def complex_normal(*shape):
        return normal(*shape) + 1j * normal(*shape)

    def mlp():
        sizes = [784, n(2048), n(1024), 10]
        params = [(normal(a, b) / a**0.5, np.zeros(b, np.float32)) for a, b in zip(sizes, sizes[1:], strict=False)]  # noqa: RUF007
        return params, normal(n(8192), 784), np.eye(10, dtype=np.float32)[rng.integers(10, size=n(8192))]

    def lattice():
        points = 1.2 * np.indices((16, 16, 16)).reshape(3, -1).T[: n(4096)]
        return (points + 0.05 * rng.standard_normal(points.shape),)

    return {
        "logistic": lambda: (normal(64) / 8, normal(n(1 << 20), 64), np.sign(normal(n(1 << 20)))),
        "mlp": mlp,
        "rosenbrock": lambda: (normal(n(1 << 25)),),
        "mixture": lambda: ((normal(25), normal(25, 10), normal(25, 10) / 5), normal(n(200_000), 10)),
        "lennard_jones": lattice,
        "phase_retrieval": lambda: tuple(np.abs(normal(n(4096), n(4096))) for _ in range(3)),
        "calibration": lambda: (complex_normal(n(256)), *(complex_normal(n(256), n(256), n(512)) for _ in range(2))),
    }


def with_s2sad(jit):
    def racer(name, function, args):
        import cupy

        import s2sad

        given, gradient = tree_map(cupy.asarray, args), s2sad.grad(function, jit=jit)
        if jit:
            _require_agreement(gradient(*given), s2sad.grad(function)(*given))
        return lambda: (gradient(*given), cupy.cuda.runtime.deviceSynchronize())

    return racer


def _require_agreement(fused, unfused):
    if isinstance(fused, list | tuple):
        for pair in zip(fused, unfused, strict=True):
            _require_agreement(*pair)
    elif not np.linalg.norm((fused - unfused).get()) <= 1e-2 * np.linalg.norm(unfused.get()):
        raise ArithmeticError("the fused gradient disagrees with the unfused one")


def with_torch(name, function, args):
    import torch

    if not getattr(torch, DEVICE).is_available():
        raise ImportError("PyTorch does not use the GPU")
    names = types.SimpleNamespace(**vars(torch))
    names.max = lambda x, axis, keepdims=False: torch.amax(x, axis, keepdims)
    names.eye = lambda n: torch.eye(n, dtype=torch.float64, device=DEVICE)
    port, leaves = types.FunctionType(function.__code__, {"np": names}), []

    def leaf(array):
        leaves.append(torch.from_numpy(array).to(DEVICE).requires_grad_())
        return leaves[-1]

    first, rest = tree_map(leaf, args[0]), tree_map(lambda array: torch.from_numpy(array).to(DEVICE), args[1:])
    return lambda: (torch.autograd.grad(port(first, *rest), leaves), getattr(torch, DEVICE).synchronize())


def with_jax(name, function, args):
    import jax

    if jax.default_backend() != "gpu" and not REHEARSAL:
        raise ImportError("JAX does not use the GPU")
    jax.config.update("jax_default_matmul_precision", "highest")  # As CuPy and PyTorch multiply float32 matrices.
    return jax_jit(name, function, args)


RACERS = {"unfused": with_s2sad(False), "jit": with_s2sad(True), "torch": with_torch, "jax.jit": with_jax}


def median_seconds(call):
    """Each call waits for the device, so it is timed whole. The first ones compile and fill the memory pools."""
    call(), call()
    times, end = [], time.perf_counter() + SECONDS
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(racer):
    if REHEARSAL and racer in ("device", "unfused", "jit"):
        importlib.import_module("emulator").install()
    if racer == "device":
        import cupy

        return print(f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}, CuPy {cupy.__version__}")
    for name, make_args in sized_for_a_gpu(SCALE).items():
        try:
            print(json.dumps([name, median_seconds(RACERS[racer](name, WORKLOADS[name][0], make_args()))]), flush=True)
        except ImportError as error:
            return print(f"not raced: {error}")
        except Exception as error:
            print(f"{name}: {type(error).__name__}: {error}", flush=True)
    return None


if __name__ == "__main__":
    main(sys.argv[1])
