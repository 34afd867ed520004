"""Random programs on arrays: views, overlapping writes, broadcasts, reductions, branches and loops.

python tests/random_programs.py FIRST LAST    compares the tiers on the programs with these seeds
"""

import importlib.util
import random
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import s2sad

SHAPES = {"a": ("n", "m"), "b": ("m",), "c": ("n", "m"), "s": ("m", "m"), "t": ("n", "m", "k")}
UNARY = ["np.sin({})", "np.tanh({})", "-{}", "{} ** 2", "np.exp(-np.abs({}))", "0.5 * {}", "np.cos({}) + 1"]
REAL_UNARY = ["np.maximum({}, 0.1)", "np.log1p(np.abs({}))", "np.sqrt(np.abs({}))", "np.clip({}, -0.5, 0.5)", "{} ** 3"]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} / (2 + np.abs({}))"]
BORDERS = {"1:": 1, ":-1": 1, "2:": 2, "1:-1": 2, ":-2": 2}


class Author:
    """Keeps the shape of each variable in symbols, so that what it writes is valid for all sizes."""

    def __init__(self, seed):
        self.random, self.lines, self.depth = random.Random(seed), [], 1
        self.complex = seed % 5 == 4
        self.shapes, self.writable, self.count = dict(SHAPES), [], 0
        self.block(self.random.randint(6, 12))
        last = list(self.shapes)[-4:] + self.writable
        terms = [f"np.sum(np.abs({name}) ** 2)" if self.complex else f"np.sum(np.sin({name}))" for name in last]
        self.line(f"return {' + '.join(terms)}")
        self.text = "\n".join(["import numpy as np", "def program(a, b, c, s, t, rows, steps):", *self.lines, ""])

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    def define(self, text, shape):
        self.count += 1
        self.line(f"v{self.count} = {text}")
        self.shapes[f"v{self.count}"] = shape
        return f"v{self.count}"

    def pick(self, fits=lambda shape: True):
        names = [name for name, shape in self.shapes.items() if fits(shape)]
        return self.random.choice(names[-3:] + names) if names else None

    def like(self, shape):
        """An expression that broadcasts to a shape."""
        choice = self.random.choice

        def fits(own):
            return len(own) <= len(shape) and all(x in (y, "1") for x, y in zip(own[::-1], shape[::-1], strict=False))

        options = [self.pick(fits) or "0.7"]
        if len(shape) > 1 and (name := self.pick(lambda own: own == shape[:-1])):
            options.append(f"{name}[..., None]")
        if len(shape) == 2 and (name := self.pick(lambda own: own == shape[::-1])):
            options.append(f"{name}.T")
        text = choice(options)
        return choice([text, text, f"({choice(UNARY).format(text)})"])

    def block(self, length):
        kinds = [self.map, self.map, self.map, self.view, self.reduce, self.write, self.write, self.other]
        for _ in range(length):
            name = self.pick(len)
            self.random.choice(kinds + [self.nested] * (self.depth < 3))(name, self.shapes[name])

    def map(self, name, shape):
        forms = UNARY + BINARY * 2 + ([] if self.complex else [*REAL_UNARY, "np.where({0} > 0, {1}, {0})"])
        self.define(self.random.choice(forms).format(name, self.like(shape)), shape)

    def view(self, name, shape):
        axis, border = self.random.randrange(len(shape)), self.random.choice(list(BORDERS))
        before, after, lead = shape[:axis], shape[axis + 1 :], ":, " * axis
        other = self.random.choice([each for each in BORDERS if BORDERS[each] == BORDERS[border]])
        shorter = (*before, f"{shape[axis]}-{BORDERS[border]}", *after)
        options = [
            (f"{name}[{lead}{border}]", shorter),
            (f"{name}[{lead}{border}] * {name}[{lead}{other}]", shorter),
            (f"{name}[{lead}::-1]", shape),
            (f"{name}[{lead}1::2]", (*before, f"{shape[axis]}/2", *after)),
            (f"{name}.T", shape[::-1]),
        ]
        options += [(f"{name}[{lead}None]", (*before, "1", *shape[axis:]))] * (len(shape) < 3)
        options += [(f"{name}[{lead}-1]", before + after)] * (len(shape) > 1 and shape[axis] in "nmk")
        made = self.define(*(chosen := self.random.choice(options)))
        self.writable += [made] * (name in self.writable and "*" not in chosen[0])

    def reduce(self, name, shape):
        axis, keep = self.random.randrange(len(shape)), self.random.random() < 0.5
        picks = [] if self.complex or shape[axis] not in "nmk" else ["max", "min", "mean"]
        function = self.random.choice(["sum", "sum", "linalg.norm", *picks])
        self.define(
            f"np.{function}({name}, axis={axis}, keepdims={keep})", (*shape[:axis], *"1" * keep, *shape[axis + 1 :])
        )

    def write(self, name, shape):
        if not self.writable or self.random.random() < 0.3:
            start = self.random.choice([f"{name} + 0 * b.sum()", f"np.zeros({name}.shape, a.dtype)"])
            self.writable.append(self.define(start, shape))
        name = self.random.choice(self.writable)
        shape, sign = self.shapes[name], self.random.choice(["=", "+=", "+=", "-=", "*="])
        if not shape:
            return
        axis, border = self.random.randrange(len(shape)), self.random.choice(list(BORDERS))
        lead, other = ":, " * axis, self.random.choice([x for x in BORDERS if BORDERS[x] == BORDERS[border]])
        twin = self.pick(lambda own: own == shape)
        options = [
            f"{name}[...] {sign} {self.like(shape)}",
            f"{name}[{lead}{border}] {sign} {twin}[{lead}{other}]",
            f"{name}[{lead}{border}] {sign} np.sin({name}[{lead}{other}])",
            f"{name}[{lead}::-1] {sign} 0.5 * {name}",
        ]
        options += [f"{name}[rows] {sign} 0.5 * {twin}[rows[::-1]]", f"np.add.at({name}, rows, b[0])"] * (
            shape[0] == "n"
        )
        options += [f"{name}[{twin} > 0.2] {sign} 0.3"] * (not self.complex)
        self.line(self.random.choice(options))

    def other(self, name, shape):
        twin, axis = self.pick(lambda own: own == shape), self.random.randrange(len(shape))
        doubled = (*shape[:axis], f"2*{shape[axis]}", *shape[axis + 1 :])
        options = [
            (f"np.roll({name}, {self.random.choice(['1', '-2', 'steps'])}, {axis})", shape),
            (f"np.concatenate([{name}, {twin}], {axis})", doubled),
            (f"np.cumsum({name}, {axis})", shape),
            (f"{name} / (1 + np.sum(np.abs({twin})))", shape),
        ]
        options += [(f"{name} @ s", shape), (f"{name} @ b", shape[:-1])] * (shape[-1] == "m")
        options += [(f"{name}[rows]", ("r", *shape[1:]))] * (shape[0] == "n")
        options += [(f"np.stack([{name}, {twin}], -1)", (*shape, "2"))] * (len(shape) < 3)
        self.define(*self.random.choice(options))

    def nested(self, name, shape):
        state = self.define(f"{name} + 0 * b.sum()", shape)
        outside = dict(self.shapes), list(self.writable)
        self.line(self.random.choice(["for _ in range(steps):", "for _ in range(steps):", "if b[0].real > 0:"]))
        self.depth += 1
        self.block(self.random.randint(1, 4))
        self.line(f"{state} = 0.5 * {state} + np.sin({self.like(shape)})")
        self.depth -= 1
        self.shapes, self.writable = outside


def load(seed, folder):
    path = Path(folder) / f"program_{seed}.py"
    author = Author(seed)
    path.write_text(author.text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.program, author.complex


def calls(seed, is_complex):
    """Ordinary sizes, the smallest ones, sizes that are cut into chunks, values that are not finite, and broadcasts."""
    rng = np.random.default_rng(seed)

    def arguments(steps, spoil=(), **sizes):
        arrays = [rng.standard_normal([sizes[axis] for axis in shape]) for shape in SHAPES.values()]
        arrays = [x + 0.5j * rng.standard_normal(x.shape) for x in arrays] if is_complex else arrays
        # Every third program gets arrays in Fortran's order, or with gaps.
        arrays = (
            [np.repeat(x, 2)[::2] if x.ndim == 1 else np.asfortranarray(x) for x in arrays] if seed % 3 == 2 else arrays
        )
        for k, value in enumerate(spoil):
            arrays[2 * (k % 2)].flat[rng.integers(arrays[0].size)] = value
        return [*arrays, rng.integers(-sizes["n"], max(sizes["n"], 1), 4), steps]

    yield "ordinary", arguments(2, n=5, m=11, k=3)
    yield "small", arguments(3, n=2, m=1, k=2)
    yield "empty", arguments(0, n=3, m=2, k=0)
    yield "large", arguments(1, n=1500, m=70, k=2)
    if not is_complex:
        yield "not finite", arguments(1, (np.nan, np.inf, 0.0, -0.0), n=6, m=9, k=2)
    stretched = arguments(2, n=4, m=3, k=2)
    stretched[2] = stretched[2][:1]
    yield "stretched", stretched


def outcome(gradient, args):
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            found = gradient(*args)
    except (ValueError, IndexError) as error:
        return type(error)
    return found


def assert_close(got, expected, title):
    if isinstance(expected, tuple):
        for one, other in zip(got, expected, strict=True):
            assert_close(one, other, title)
    elif isinstance(expected, type):
        assert got is expected, title
    else:
        scale = np.max(np.abs(expected), initial=1.0, where=np.isfinite(expected))
        np.testing.assert_allclose(got, expected, rtol=1e-7, atol=1e-9 * scale, err_msg=title, strict=True)


def operator_for(seed, program, **options):
    """One of the four ways to differentiate, as a function of the arguments."""
    wrt = (0, 1, 2, 3, 4)

    def pulled(*args):
        value, pullback = s2sad.vjp(program, *args, argnums=wrt, **options)
        pullback(1.0)
        return value, pullback(0.5)

    def pushed(*args):
        return s2sad.jvp(program, args, (*(np.ones_like(each) for each in args[:5]), None, None), **options)

    both, gradient = (make(program, wrt, **options) for make in (s2sad.value_and_grad, s2sad.grad))
    return (both, gradient, pulled, gradient, pushed, both, gradient)[seed % 7]


def compare(seed, folder, *, jit):
    """Native code against NumPy's, or, without `jit`, NumPy's unguarded gradient against its guarded one."""
    program, is_complex = load(seed, folder)
    if jit:
        tested, reference = operator_for(seed, program, jit=True, strict=True), operator_for(seed, program)
    else:
        tested, both = operator_for(1, program, strict=True), operator_for(0, program)
        reference = lambda *args: both(*args)[1]  # noqa: E731
    said = ""
    for title, args in calls(seed, is_complex):
        assert_close(outcome(tested, args), expected := outcome(reference, args), title)
        if title == "ordinary" and hasattr(tested, "explain") and not isinstance(expected, type):
            said = tested.explain(*args)
    return said


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in range(*map(int, sys.argv[1:3])):
            try:
                print(each, " ".join(compare(each, scratch, jit="--numpy" not in sys.argv).split())[-150:], flush=True)
            except (AssertionError, s2sad.DifferentiationError) as error:
                print(each, "FAILS", " ".join(str(error).split())[:400], flush=True)
