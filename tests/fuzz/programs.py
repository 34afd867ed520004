"""The text of a random function of two vectors, a matrix and a scalar.

Every vector has four elements and the matrix is 4 x 4, so that any expression fits any place of its rank.
"""

import textwrap

from hypothesis import strategies as st

PREAMBLE = """\
import numpy as np

import s2sad


def bend(v, k=0.5):
    return np.sin(v) * k if v[0].real > 0.9 else v


def mix_into(target, source):
    target[1:] += 0.3 * source[:-1]
    return target[::-1]


@s2sad.checkpoint
def relax(v, w):
    v[0] = np.sin(w[1])
    return np.cos(v * w)


"""
VECTORS, SCALARS = ["a", "b", "c"], ["p", "q"]
VIEWS = ["{v}[::-1]", "M[{i}]", "M[:, {i}]", "M.T[{i}]", "{v}[:]", "np.asarray({v})", "M.reshape(-1)[2:10:2]"]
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
    ],
}
COMPOUND = [
    "if {test}:\n{block}",
    "if {test}:\n{block}\nelse:\n{block}",
    "for {index} in range({count}):\n{body}",
    "for {index} in range(3, 0, -2):\n{body}",
    "{index} = -1\nwhile {index} < 2:\n    {index} += 1\n{body}",
    "if {test}:\n    return {scalar}.real + np.sum(np.sin({vector})).real",
]
IN_A_LOOP = ["if {test}:\n    break", "if {test}:\n    continue"]
LEAVES = {"scalar": 4, "vector": 1}
"""How many of the first choices end the recursion."""


class _Fields(dict):
    """Draws each field of a format string anew, where it is met."""

    def __init__(self, draw, depth, indices):
        self.draw, self.depth, self.indices = draw, depth, indices

    def pick(self, choices):
        return self.draw(st.sampled_from(choices))

    def __missing__(self, name):
        index = f"i{len(self.indices)}"
        if name in ("block", "body"):
            indices = [*self.indices, index] if name == "body" else self.indices
            return textwrap.indent(_statements(self.draw, self.depth - 1, indices, 3), "    ")
        if name in GRAMMAR:
            choices = GRAMMAR[name][: LEAVES.get(name) if self.depth <= 0 else None]
            return self.pick(choices).format_map(_Fields(self.draw, self.depth - 1, self.indices))
        words = {"v": VECTORS, "s": SCALARS, "i": ["0", "2", "-1", *self.indices], "part": PARTS, "count": "3014"}
        return index if name == "index" else self.pick(words[name])


def _statements(draw, depth, indices, most):
    lines = []
    for _ in range(draw(st.integers(1, most))):
        if depth > 0 and draw(st.integers(0, 2)) == 2:
            text = draw(st.sampled_from(COMPOUND + IN_A_LOOP * bool(indices)))
            lines.append(text.replace("{scalar}", "{s}").format_map(_Fields(draw, depth, indices)))
        else:
            lines.append("{simple}".format_map(_Fields(draw, 3, indices)))
    return "\n".join(lines)


@st.composite
def sources(draw):
    body = [
        "c, q, kept = np.cos(a), p * 0.5, []",
        _statements(draw, 2, [], 7),
        "return (np.sum(np.sin(a) * b + c) + np.sum(np.sin(M)[1:]) + p * q + sum(kept)).real",
    ]
    return f"{PREAMBLE}def f(a, b, M, p):\n" + textwrap.indent("\n".join(body), "    ") + "\n"
