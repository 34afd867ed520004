"""Random programs on arrays of any size: views, overlapping writes, broadcasts, reductions, branches and loops."""

import numpy as np

from fuzz.program import Program, numbers

SHAPES = {"a": ("n", "m"), "b": ("m",), "c": ("n", "m"), "s": ("m", "m"), "t": ("n", "m", "k")}
UNARY = ["np.sin({})", "np.tanh({})", "-{}", "{} ** 2", "np.exp(-np.abs({}))", "0.5 * {}", "np.cos({}) + 1"]
REAL_UNARY = ["np.maximum({}, 0.1)", "np.log1p(np.abs({}))", "np.sqrt(np.abs({}))", "np.clip({}, -0.5, 0.5)", "{} ** 3"]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} / (2 + np.abs({}))"]
BORDERS = {"1:": 1, ":-1": 1, "2:": 2, "1:-1": 2, ":-2": 2}


class Author:
    """Keeps the shape of each variable in symbols, so that what it writes is valid for all sizes."""

    def __init__(self, random, is_complex, lengths=(6, 12)):
        self.random, self.lines, self.depth, self.complex = random, [], 1, is_complex
        self.shapes, self.writable, self.count = dict(SHAPES), [], 0
        self.block(self.random.randint(*lengths))
        last = list(self.shapes)[-4:] + self.writable
        terms = [f"np.sum(np.abs({name}) ** 2)" if self.complex else f"np.sum(np.sin({name}))" for name in last]
        self.line(f"return {' + '.join(terms)}")
        self.text = "\n".join(["import numpy as np", "def f(a, b, c, s, t, rows, steps):", *self.lines, ""])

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


def program(random, dtype):
    source = Author(random, np.dtype(dtype).kind == "c", lengths=(1, 6)).text
    sizes = {"n": random.choice([3, 2, 5]), "m": random.choice([4, 2, 1, 3]), "k": random.choice([2, 1, 0])}
    arrays = [numbers(random, dtype, [sizes[axis] for axis in shape], low=-1.2) for shape in SHAPES.values()]
    return Program(source, (*arrays, np.array([1, -1, 1, 0]), random.choice([2, 0, 1, 3])), (0, 1, 2, 3, 4))
