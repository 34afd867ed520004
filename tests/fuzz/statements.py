"""Random functions of two vectors, a matrix and a scalar, rich in control flow, aliases and helpers.

Every vector has four elements and the matrix is 4 x 4, so that any expression fits any place of its rank.
"""

import textwrap

from fuzz.program import Program, numbers

PREAMBLE = "import numpy as np\nfrom fuzz.helpers import Spring, bend, first_above, mix_into, nest, relax\n"
VECTORS, SCALARS = ["a", "b", "c"], ["p", "q"]
VIEWS = ["{v}[::-1]", "M[{i}]", "M[:, {i}]", "M.T[{i}]", "{v}[:]", "np.asarray({v})", "M.reshape(-1)[2:10:2]"]
VIEWS += ["M.ravel()[4:8]", "{v}.reshape(2, 2).reshape(4)", "np.flip({v})", "{v}[None][0]", "np.einsum('ii->i', M)"]
PARTS = ["[1:]", "[:-1]", "[:0:-1]", "[[0, 0, 2]]", "[[3, 1, 1]]"]
GRAMMAR = {
    "scalar": [
        "{s}",
        "0.7",
        "{place}[{i}]",
        "M[{i}, {i}]",
        "np.sin({scalar})",
        "({scalar} * {scalar})",
        "({scalar} - {scalar})",
        "np.mean({vector})",
        "np.sin({vector} @ {vector})",
        "np.sum({v}[2:2])",
        "abs({s} + 3)",
        "np.array({scalar})",
        "{place}[{i}, ...]",
        "np.prod(np.cos({vector}))",
        "np.linalg.norm({vector} + 4)",
        "np.trace(M)",
        "first_above({place}, 1.03)",
        "nest({s}, {i})",
        "({scalar} if {test} else {scalar})",
        "sum(x * y for x, y in zip({place}, {place}))",
        "np.vdot({place}, {vector})",
    ],
    "place": [
        "{v}",
        "{v}",
        *VIEWS,
    ],
    "vector": [
        "{place}",
        "np.sin({vector})",
        "np.sin({vector} * {vector})",
        "({vector} - {scalar})",
        "({vector} + {vector})",
        "(0.2 * M @ {vector})",
        "{place}[[1, 1, 0, 3]]",
        "bend({vector})",
        "{place}.copy()",
        "np.where({place}.real > 0.9, {vector}, {scalar})",
        "np.mean(M * {vector}[:, None], 0)",
        "np.roll({vector}, 1)",
        "({vector} * {place}[:1])",
        "np.conj({vector})",
        "np.cumsum({vector})",
        "mix_into({place}, {vector})",
        "relax({place}, {vector})",
        "np.concatenate([{place}[2:], {place}[:2]])",
        "(np.cos({vector}) ** 2)",
        "({vector} / (2 + np.abs({vector}) ** 2))",
        "np.array([{scalar}, {s}, 1.0, {scalar}])",
        "np.stack([{place}, {vector}])[{i} % 2]",
        "np.outer({place}, {vector})[{i}]",
        "np.full(4, {scalar})",
        "np.broadcast_to({scalar}, 4).copy()",
        "(lambda x: x * {s})({vector})",
        "Spring({place}).pull({vector})",
        "np.linalg.solve(np.sin(M.real) + 5 * np.eye(4), {vector})",
        "np.array([np.sin(x) for x in {place}])",
        "np.diagonal(M).copy()",
        "({vector} + {vector}.real * {vector}.imag)",
    ],
    "test": [
        "{scalar}.real > 0.83",
        "{i} % 2 == 0",
        "{v}[0].real < 1.07 or {s}.real > 1.3",
    ],
    "simple": [
        "{v} = {vector}",
        "{s} = {scalar}",
        "{s} += {scalar}",
        "p = p + {scalar}",
        "a = a * {vector}",
        "{place}[{i}] = {scalar}",
        "{v} += {vector}",
        "{place}[{i}] *= {scalar}",
        "{place}{part} = {vector}{part} * 1",
        "{place}[1:] = {v}[:-1] * 1",
        "a, b = b, a",
        "{place}{part} -= {place}{part}",
        "np.add.at({place}, [0, 2, 0], {vector}[1:])",
        "{v} = {place}",
        "{v}[{v}.real > 0.9] = {scalar}",
        "np.multiply({vector}, 0.5, out={place})",
        "M[1:3] += {vector}",
        "M = np.sin(M.T * {scalar})",
        "kept.append({scalar})",
        "{v}[1:] = {v}[:-1] + 0",
        "b, c = c, {vector}",
        "{place}[1:] += {place}[:-1]",
        "{place}[:] = {place}",
        "{place}[2:2] = {scalar}",
        "{place}[{i}], {place}[{i}] = {place}[{i}] * 1, {place}[{i}] * 1",
        "{place}.fill({scalar})",
        "{place}.real[{i}] = {scalar}.real",
        "np.copyto({place}, {vector}, where={place}.real > 0.9)",
        "np.fill_diagonal(M, {vector} * 1)",
        "M[[0, 2, 0], [1, 1, 1]] = {vector}[1:] * 1",
        "p, q = q, {scalar}",
        "pair = [{place}, {vector}]\npair[{i} % 2][1] *= {s}\n{v} = pair[0]",
        "named = dict(x={place}, y={s})\nnamed['x'][0] += named['y']",
        "{v} = {place} if {test} else {vector}",
    ],
}
COMPOUND = [
    "if {test}:\n{block}",
    "if {test}:\n{block}\nelse:\n{block}",
    "for {index} in range({count}):\n{body}",
    "for {index} in range(3, 0, -2):\n{body}",
    "{index} = -1\nwhile {index} < 2:\n    {index} += 1\n{body}",
    "if {test}:\n{block}\nelif {test}:\n{block}\nelse:\n{block}",
    "for {index}, q in enumerate({place}):\n{body}",
    "for {index}, c in enumerate(M[:3]):\n{body}",
    "if {test}:\n    return {scalar}.real + np.sum(np.sin({vector})).real",
]
IN_A_LOOP = ["if {test}:\n    break", "if {test}:\n    continue"]
LEAVES = {"scalar": 4, "vector": 1}
"""How many of the first choices end the recursion."""


class _Fields(dict):
    """Draws each field of a format string anew, where it is met."""

    def __init__(self, random, grammar, depth, indices):
        self.random, self.grammar, self.depth, self.indices = random, grammar, depth, indices

    def __missing__(self, name):
        index = f"i{len(self.indices)}"
        if name in ("block", "body"):
            indices = [*self.indices, index] if name == "body" else self.indices
            return textwrap.indent(block(self.random, self.grammar, self.depth - 1, indices, 2), "    ")
        if name in self.grammar:
            choices = self.grammar[name][: LEAVES.get(name) if self.depth <= 0 else None]
            deeper = _Fields(self.random, self.grammar, self.depth - 1, self.indices)
            return self.random.choice(choices).format_map(deeper)
        words = {"v": VECTORS, "s": SCALARS, "i": ["0", "2", "-1", *self.indices], "part": PARTS, "count": "3014"}
        return index if name == "index" else self.random.choice(words[name])


def block(random, grammar, depth, indices, most):
    lines = []
    for _ in range(random.randint(1, most)):
        if depth > 0 and random.randint(0, 2) == 2:
            text = random.choice(COMPOUND + IN_A_LOOP * bool(indices))
            lines.append(text.replace("{scalar}", "{s}").format_map(_Fields(random, grammar, depth, indices)))
        else:
            lines.append("{simple}".format_map(_Fields(random, grammar, 3, indices)))
    return "\n".join(lines)


def with_body(random, dtype, *body, preamble="", **others):
    heading = f"def f({', '.join(['a', 'b', 'M', 'p', *others])}):\n"
    source = PREAMBLE + preamble + heading + textwrap.indent("\n".join(body), "    ") + "\n"
    *arrays, p = (numbers(random, dtype, shape) for shape in ([4], [4], [4, 4], []))
    args = (*arrays, random.choice([p[()], p, p.item()]), *others.values())
    return Program(source, args, tuple(range(len(args))))


def program(random, dtype):
    first = "c, q, kept = np.cos(a), p * 0.5, []"
    last = "return (np.sum(np.sin(a * b + c + M)) + p * q + sum(kept)).real"
    return with_body(random, dtype, first, block(random, GRAMMAR, 2, [], 4), last)
