"""Broadcasting, complex numbers, dtypes, the power rule, branches, loops and calls."""

import math

import numpy as np
from case import case

rng = np.random.default_rng(0)


def real(*shape):
    return rng.uniform(0.4, 1.6, shape)


def cplx(*shape):
    return real(*shape) + 1j * (real(*shape) - 1.0)


# Broadcasting and its reversal


@case(np.array([1.0, 2.0]), np.array([2.0, 3.0]))
def exp_of_product(x, a):
    return np.exp(a * x)


@case(np.array([1.0, 2.0]), np.array([2.0, 3.0]), expect=np.array([2 * math.exp(2), 3 * math.exp(6)]))
def sum_exp_of_product(x, a):
    return np.sum(np.exp(a * x))


@case(real(3, 1, 4), real(2, 1), 0.7, np.array(1.3), wrt=(0, 1, 2, 3))
def four_ranks(a, b, c, d):
    return (a - b) * c / (d + b)


@case(real(1, 1), real(3, 2), wrt=(0, 1))
def size_one_axes(a, b):
    return np.sum(a * b + a)


@case(real(0, 3), real(3), wrt=(0, 1))
def empty_axis(a, b):
    return np.sum(a * b) + np.sum(b**2)


@case(real(2, 3, 4))
def sum_and_mean_over_axes(x):
    return np.sum(x, axis=(0, 2)) * np.mean(x, axis=(-1, 0)) + x.mean(1, keepdims=True).sum()


@case(real(2, 3), real(3), wrt=(0, 1))
def unused_argument(x, unused):
    return np.sum(1.0 / x)


@case(real(2, 3), real(2, 3), wrt=(0, 1))
def one_cotangent_two_owners(x, y):
    z = x + y
    return np.sum(z * z) + np.sum(np.sin(x))


@case(real(2, 3))
def tile_reshape_transpose(x):
    return np.transpose(np.tile(x, (2, 1, 2)), (2, 0, 1)).reshape(4, -1).ravel() ** 2


@case(real(3, 2), real(3, 4), real(5, 4), wrt=(0, 1, 2))
def matmul_transposed(a, b, c):
    return a.T @ b @ c.T


@case(real(2, 1, 3, 2), real(3, 2, 2), real(2), wrt=(0, 1, 2))
def matmul_batched(a, b, v):
    return (a @ b) @ v


@case(real(3), real(2, 1), wrt=(0, 1))
def maximum_minimum_abs(x, y):
    return np.maximum(x, y) * np.minimum(1.0, x) + abs(y - x)


@case(real(5))
def comparisons_carry_nothing(x):
    return np.sum(x**3) / np.count_nonzero(x > 0.9) + np.sum(~(x <= 1.0) * x + True)


@case(real(3), 0.3, 0.8, wrt=(0, 1, 2))
def scalars_joined_to_arrays(x, a, b):
    return np.hstack([a, x, b, x * a]) ** 2


@case(real(4, 3))
def slices_and_index_arrays(x):
    return x[1:, ::-1] * x[[0, 0, 2]] + x[..., None, 1].sum() + x[x > 1.0].sum()


# Real and complex, in and out


@case(real(3), real(2, 1), wrt=(0, 1))
def real_to_complex(phase, amplitude):
    return amplitude * np.exp(1j * phase)


@case(cplx(3), cplx(2, 1), wrt=(0, 1))
def complex_to_real(z, w):
    return np.abs(z * w) + np.angle(z / w) + z.real * w.imag


@case(cplx(3), cplx(2, 1), 0.4 + 0.3j, wrt=(0, 1, 2))
def complex_to_complex(z, w, c):
    return np.sin(z) * np.sqrt(w) + np.log(z) / c + z**w


@case(cplx(3), real(2, 1), 0.7, wrt=(0, 1, 2))
def not_holomorphic(z, x, s):
    return np.conj(z) * z * x + s * z.conj() ** 2 + 1j * np.imag(z)


@case(np.array([1 + 2j, 3 - 4j]), expect=np.array([2 + 4j, 6 - 8j]))
def squared_modulus(z):
    return np.sum(np.abs(z) ** 2)


@case(1.0, real(5), cplx(5))
def real_scale_of_complex_norm(scale, x, y):
    return np.linalg.norm(scale * x * y)


@case(np.arange(1.0, 10.0))
def real_through_complex(x):
    z = x[:3] + 1j * x[3:6]
    return np.sum(x[6:] * np.abs(z) ** 2)


@case(cplx(2, 3), real(3, 2), wrt=(0, 1))
def complex_matmul(a, b):
    return np.conj(a).T @ (a @ b)


@case(0.3 + 0.9j)
def python_complex_scalar(z):
    return abs(z * z + z.conjugate()) + (z / (1 + z)).imag


# Precision is the argument's own


@case(real(4).astype(np.float32))
def float32_stays(x):
    return 2.3 * np.sum(x**4 + np.exp2(x) + np.log2(x) + np.log10(x) + 10**x)


@case(real(3).astype(np.float32), real(3), wrt=(0, 1))
def float32_meets_float64(x, y):
    return np.sum(x * y)


@case(np.float32(1.0), real(5).astype(np.float32), cplx(5).astype(np.complex64), wrt=(0, 1, 2))
def complex64_stays(scale, x, y):
    return np.linalg.norm(scale * x * y)


# Powers: base, exponent or both


@case(real(3), real(2, 1), wrt=(0, 1))
def power_both(x, y):
    return x**y


@case(np.array([-2.0, 0.0, 1.5]), np.array([3.0, 2.0, 2.0]), expect=np.array([12.0, 0.0, 3.0]))
def power_of_negative_and_zero(x, y):
    return np.sum(np.power(x, y))


@case(np.array([0.0, 0.0, 2.0]), np.array([0.0, 1.0, 0.0]), expect=np.array([0.0, 1.0, 0.0]))
def power_zero(x, y):
    return np.sum(x**y)


@case(np.array([2.0, 1.5]), np.array([0.0, 2.0]), expect=np.array([0.0, 2**1.5 * math.log(2)]))
def exponent_of_zero(y, x):
    return np.sum(x**y)


@case(0.7, 3)
def negative_constant_base(x, n):
    return (-1) ** n * x**2 + -((x**2) ** 0.5)


@case(np.zeros(2))
def exact_fit(x):
    return np.sum((np.exp(x) - 1) ** 2) + np.sum(x)


@case(1.5, 0.0, wrt=(0, 1))
def exponent_passing_through_zero(x, y):
    return x**y


@case(0.7, 3)
def python_integers(x, k):
    factorial = 1
    for i in range(1, 26):
        factorial *= i
    return x * 2**-k + x * x * 1e25 / factorial


# Branches, loops and calls


@case(real(4))
def branches(x):
    if x[0] > 10.0:
        return x[0]
    elif x[1] > 0.0 and not x[2] < 0.0:
        y = np.sin(x)
    else:
        y = x
    return np.sum(y * x) if x[3] > 0 else 0.0


@case(2.0)
def newton_square_root(a):
    x = a
    while abs(x * x - a) > 1e-14:
        x = 0.5 * (x + a / x)
    return x


@case(real(6))
def break_and_continue(x):
    total = 0
    for i in range(len(x)):
        if i == 1:
            continue
        for j in range(i):
            if j > 2:
                break
            total += x[i] * math.sin(x[j]) + 0.1 * total
    return total


@case(real(5))
def return_from_a_loop(x):
    product = 1.0
    for i, value in enumerate(x):
        product *= value
        if i == 3:
            return product * value
    return 0.0


@case(real(3), 0)
def loop_that_never_runs(x, n):
    y = x * x
    for _ in range(n):
        y = np.sin(y)
    return y.sum()


@case(0.6, 0.9, wrt=(0, 1))
def swap_in_a_loop(a, b):
    for _ in range(4):
        a, b = b, a * np.cos(b)
    return a, b


@case(0.5, real(2, 3), wrt=(0, 1))
def rank_changes_in_a_loop(state, rows):
    for row in rows:
        state = np.tanh(state * row)
    return state


@case(real(3))
def real_becomes_complex_in_a_loop(x):
    z = 1.0
    for value in x:
        z = z * (value + 1j)
    return z.real


def layer(x, w, *, scale=2.0):
    return np.tanh(x @ w) * scale, np.sum(w**2)


@case(real(2, 3), real(3, 3), wrt=(0, 1))
def helper_calls(x, w):
    h, first = layer(x, w)
    h, second = layer(w=w, x=h, scale=first)
    return np.sum(h) + second


@case({"layers": [(real(3, 2), real(2)), (real(2, 1), real(1))], "gain": 1.5, "depth": 2, "name": "net"}, real(3))
def nested_parameters(p, x):
    for w, b in p["layers"]:
        x = np.tanh(x @ w / 3 + b)
    return p["gain"] * x[0] * p["depth"]


@case(real(3))
def names_the_generator_might_want(x):
    dx, d_x, _1, stack, xp = x * 2, x + 1, x**2, np.cos(x), 3.0
    return np.sum(dx * d_x * _1 * stack) * xp
