"""The text of modules whose function `f` of one number is large in some way."""


def module(*lines):
    return "\n".join(["import numpy as np", *lines, ""])


def statements(count):
    """As SymPy's `cse` prints them: each has one to four operations, on values from near and far."""
    forms = ["np.sin({0})", "{0}*{1} + 1/4", "{0}/({1}**2 + 1)", "{0} - 0.3*{1}*{2}", "0.5*{0} + 0.5*x0"]
    steps = [forms[i % 5].format(f"x{i}", f"x{i // 2}", f"x{max(i - 7, 0)}") for i in range(count)]
    return module("def f(x0):", *(f"    x{i + 1} = {step}" for i, step in enumerate(steps)), f"    return x{count}")


def terms(count):
    return module("def f(x):", "    return " + " + ".join(f"{1 / (i + 1)} * x**{i % 7}" for i in range(count)))


def recursion(depth):
    lines = ["def g(x, n):", "    return x if n == 0 else g(x, n - 1) + np.sin(x)", "def f(x):"]
    return module(*lines, f"    return g(x, {depth})")


def helpers(count):
    """Each calls the next in two places, of which one runs."""
    lines = [f"def h{i}(x):\n    return 1.01 * h{i + 1}(x) if x > 0 else h{i + 1}(-x)" for i in range(count)]
    return module(*lines, f"h{count} = np.sin", "def f(x):", "    return h0(x)")


def branches(count):
    return module("def f(x):", *(f"    if x < {i / count}: return {i} * x * x" for i in range(count)), "    return x")


def loops(depth):
    nest = [f"{' ' * (i + 1)}for _ in range(int(x > 0)):" for i in range(depth)]
    return module("def f(x):", *nest, f"{' ' * (depth + 1)}x = np.sin(x)", " return x")


def nesting(item):
    """Each iteration puts the list, or a part of it, one level further down."""
    lines = ["    items = [1] * int(3 * x)", "    for _ in range(int(3 * x)):", f"        {item}"]
    return module("def f(x):", *lines, "    return len(items) * x * x")


def doubling(count):
    """Inlining these would never end."""
    lines = [f"def h{i}(x):\n    return h{i + 1}(x) + h{i + 1}(0.5 * x)" for i in range(count)]
    return module(*lines, f"h{count} = np.sin", "def f(x):", "    return h0(x)")
