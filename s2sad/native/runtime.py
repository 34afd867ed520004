"""Helpers that native modules carry, and that Numba compiles with them.

Native code never imitates an exception of Python's or NumPy's. Where a plain call would raise, or would need an
integer of more than 64 bits, it raises whatever comes to hand, and the call is made again on NumPy.
"""

from typing import Any

import numba
import numpy as np


def chain(a: Any, b: Any) -> Any:
    """a * b, where an exact zero in either factor beats inf or NaN."""
    product = a * b
    return product if product == product or (a != 0 and b != 0) else type(product)(0)


def stretch(length: int, other: int) -> int:
    """The length of an axis after broadcasting."""
    if length != other and length != 1 and other != 1:
        raise ValueError("operands could not be broadcast together")
    return other if length == 1 else length


def require(condition: bool) -> None:
    if not condition:
        raise ValueError("a plain call raises here")


def finite(value: Any) -> Any:
    if not np.isfinite(value):
        raise ArithmeticError("Python may raise where this is not finite")
    return value


def divisor(value: Any) -> Any:
    if value == 0:
        raise ZeroDivisionError("division by zero")
    return value


def exact(value: float) -> float:
    if abs(value) >= 2.0**53:
        raise OverflowError("an integer is too large for a float")
    return value


def integer(result: int, estimate: float) -> int:
    if not abs(estimate) < 9.2e18:
        raise OverflowError("an integer needs more than 64 bits")
    return result


def integer_add(a: int, b: int) -> int:
    return integer(a + b, float(a) + float(b))


def integer_subtract(a: int, b: int) -> int:
    return integer(a - b, float(a) - float(b))


def integer_multiply(a: int, b: int) -> int:
    return integer(a * b, float(a) * float(b))


def integer_power(a: int, b: int) -> int:
    require(b >= 0)
    return integer(a**b, float(a) ** b)


def truncated(value: float) -> int:
    return integer(int(value), value)


def complex_divide(a: Any, b: Any) -> Any:
    """Numba raises for a complex zero."""
    return a / b if b != 0 else type(a)(complex(a.real / abs(b.real), a.imag / abs(b.real)))


def complex_sign(z: Any) -> Any:
    return z / abs(z) if z != 0 else z


def larger(a: Any, b: Any) -> Any:
    return a if a >= b or a != a else b


def smaller(a: Any, b: Any) -> Any:
    return a if a <= b or a != a else b


def masked(mask: Any, shape: tuple[int, ...]) -> Any:
    require(mask.shape == shape)
    return np.nonzero(mask)


def stacked(items: list[Any]) -> Any:
    result = np.empty((len(items), *items[0].shape), items[0].dtype)
    rows = result.reshape(len(items), -1)
    for i, item in enumerate(items):
        require(item.shape == items[0].shape)
        for j, value in enumerate(item.flat):
            rows[i, j] = value
    return result


def add_to_items(shadow: list[Any], d: Any) -> None:
    for i in range(len(d)):
        shadow[i] += d[i]


def cofactors(a: Any, determinant: Any) -> Any:
    return determinant * np.linalg.inv(a).T


def sealed(values: Any) -> Any:
    """A handle that Python can hold without converting the stacks inside it."""
    handle = numba.typed.List()
    handle.append(values)
    return handle


def abs2(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag
