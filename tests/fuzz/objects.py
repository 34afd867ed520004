"""Random functions that keep their state in objects, dicts, closures and arrays that change their length.

They also differentiate, recurse and call rules of their own.
"""

from fuzz.statements import block, with_body

PREAMBLE = """import s2sad
from fuzz.helpers import Body, Pair, both, cubed, energy, halves, softened, walk
"""
GRAMMAR = {
    "scalar": [
        "{s}",
        "0.7",
        "{place}[{i}]",
        "body.mass",
        "state['s']",
        "pair.scale",
        "np.sin({scalar} * {scalar})",
        "np.mean(np.sin(grown))",
        "grown[-1]",
        "body.energy",
        "bump({scalar})",
        "(1.0 if last is None else np.sin(last[{i}]))",
        "np.sin(sum(x for x in walk({place}, {scalar})))",
        "halves({vector}, {i})[1]",
        "np.sin(s2sad.jvp(energy, ({vector}, {scalar}), ({vector}, None))[1])",
        "np.mean(np.cos({vector}))",
    ],
    "place": ["{v}", "body.x", "state['v']", "pair.vector", "M[{i}]", "grown[-4:]"],
    "vector": [
        "{place}",
        "np.sin({vector} * {vector})",
        "({vector} * {scalar})",
        "both({vector}, {place})[{i} % 2]",
        "halves({vector}, {i})[0]",
        "np.sin(cubed({vector}))",
        "softened({vector})",
        "body.push({vector})",
        "(body * {scalar}).x",
        "np.sin(s2sad.grad(energy)({vector}, {scalar}))",
        "s2sad.vjp(lambda y: np.sin(y * {place}), {vector} * 1)[1]({vector} * a)[0]",
        "np.concatenate(np.split({vector}, 2)[::-1])",
    ],
    "test": ["{scalar}.real > 0.83", "{i} % 2 == 0", "last is None", "len(grown) > 4"],
    "simple": [
        "{s} = {scalar}",
        "{v} = {vector}",
        "{place}[{i}] = {scalar}",
        "{place}[:] *= {vector} * 1",
        "body.x = {vector}",
        "body.mass *= {scalar}",
        "body.push({vector})",
        "body = body * {scalar}",
        "state['v'] = {vector}",
        "state['s'] += {scalar}",
        "state = dict(state, s={scalar})",
        "pair = Pair({vector}, {scalar})",
        "pair = pair._replace(scale={scalar})",
        "a, q = pair",
        "last = {vector}",
        "last = None",
        "grown = np.append(grown, {scalar})",
        "grown = np.concatenate([np.sin(grown), {vector}])",
        "grown = grown[-4:]",
        "grown *= {scalar}",
        "bump({scalar})",
    ],
}
FIRST = """c, q, total, last, grown = np.cos(a), p * 0.5, p * 1, None, a * b
body, state, pair = Body(b * 1, p * 1), dict(v=np.sin(b), s=p * p), Pair(a * q, q)
def bump(x):
    nonlocal total
    total = np.sin(total) * x
    return total"""
LAST = """rest = np.sum(np.sin(a * b + c + M + body.x * state["v"] * pair.vector)) + np.mean(np.sin(grown))
return (rest + p * q + total * body.mass + state["s"] * pair.scale + (0.0 if last is None else last[0] ** 2)).real"""


def program(random, dtype):
    return with_body(random, dtype, FIRST, block(random, GRAMMAR, 2, [], 4), LAST, preamble=PREAMBLE)
