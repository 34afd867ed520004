"""Random functions in Python's less common forms: exceptions, generators, patterns, scopes and functional tools."""

from fuzz.statements import block, with_body

PREAMBLE = """import contextlib, copy, functools, itertools, math, operator

def checked(x, out, limit):
    out[0] = np.sin(x)
    if x.real > limit:
        raise ArithmeticError(x * x)
    out[1] *= x
    return out[2]

def smoothing(state):
    while True:
        state += np.sin((yield state) - state)

def pieces(v, scale):
    for i in range(4):
        v[i] = np.sin(v[i] * scale)
        yield v[i - 1]

@contextlib.contextmanager
def scaled(v, factor):
    v *= factor
    try:
        yield v[::-1]
    finally:
        v[1:] -= factor

def weighed(*terms, weight=0.5, **named):
    return weight * np.sin(sum(terms) + sum(named.values()))
"""
GRAMMAR = {
    "scalar": [
        "{s}",
        "0.7",
        "{place}[{i}]",
        "M[{i}, {i}]",
        "np.sin({scalar} * {scalar})",
        "(q := {scalar})",
        "later()",
        "math.sin({scalar}.real)",
        "math.hypot(*{vector}.real)",
        "math.prod(np.cos({vector}))",
        "max({vector}, key=abs)",
        "min({scalar}.real, 1.1, {scalar}.real)",
        "sorted({vector}, key=lambda x: -x.real)[1]",
        "functools.reduce(lambda x, y: np.sin(x * y), {place}, {scalar})",
        "np.sin(sum(map(operator.mul, {place}, reversed({place}))))",
        "sum(x - y for x, y in itertools.pairwise({vector}) if x.real > 0.9)",
        "next((x for x in {place} if x.real > 1.03), {scalar})",
        "sum(pieces({place}, {scalar}))",
        "next(pieces({place}, {s}))",
        "weighed(*{place}[:2], weight={scalar}, extra={scalar})",
        "functools.partial(weighed, {scalar})(**dict(more={s}))",
        "({test} and {scalar} or {s})",
        "table.get({i}, {s})",
        "np.sin(sum(table.values()))",
        "divmod({scalar}.real, 0.77)[1]",
    ],
    "place": ["{v}", "{v}", "M[{i}]", "{v}[::-1]", "M[:, {i}]"],
    "vector": [
        "{place}",
        "np.sin({vector} * {vector})",
        "({vector} * {scalar})",
        "copy.deepcopy([{place}, {s}])[0]",
        "np.array([*{place}[1:], {scalar}])",
        "np.array(list(itertools.accumulate(np.cos({vector}), operator.mul)))",
        "np.fromiter(pieces({place}, {s}), a.dtype)",
        "np.array([f() for f in [lambda x=x: x * q for x in {place}]])",
        "np.array([p * q for p, q in zip({place}, {place})])",
        "np.array({vector}.tolist()[::-1])",
        "smoother.send({vector} * 1)",
        "operator.iadd({place}, np.sin({vector}))",
        "np.array([*zip(*M)][{i}])",
    ],
    "test": [
        "{scalar}.real > 0.83",
        "{i} % 2 == 0",
        "0.6 < {s}.real < {scalar}.real",
        "any(x.real > 1.3 for x in {place})",
    ],
    "simple": [
        "{s} = {scalar}",
        "{v} = {vector}",
        "{place}[{i}] = {scalar}",
        "{place}[{i}] += {scalar}",
        "p = {place}[{i}] = {scalar}",
        "p, *rest, q = {vector}",
        "(p, q), {v} = {place}[:2], {vector}",
        "{v}, {v}[0] = {vector}, {scalar}",
        "table[{i}] = {scalar}",
        "table[{i}] = table.pop(0, 0.3) * {s}",
        "table |= dict(enumerate({place}[:2]))",
        "later = lambda: np.sin(q * a[0])",
        "later = functools.partial(np.dot, {place}, {vector} / 4)",
        "try:\n    {s} = checked({scalar}, {place}, 0.9)\nexcept ArithmeticError as error:\n    {s} = error.args[0]",
        "try:\n    p *= {scalar}\n    q = {place}[{i} + 3]\nexcept IndexError:\n    q = {scalar}\nelse:\n    p += q",
        "try:\n    {v} = {vector}\nfinally:\n    {place}[{i}] = {scalar}",
        "with contextlib.suppress(ArithmeticError):\n    checked({scalar}, {place}, 1.1)\n    q = {scalar}",
        "with scaled({place}, {s}) as view:\n    view[{i}] = {scalar}",
        "with np.errstate(all='ignore'):\n    {v} = np.where({v}.real > 0.9, np.sqrt({v}.real - 0.9), {vector})",
        "match [{scalar}, {place}]:\n    case [x, _] if x.real > 1:\n        q = x\n    case [x, y]:\n        y[0] = x",
        "for x in {place}:\n    if x.real > 1.2:\n        q = x\n        break\nelse:\n    p = {scalar}",
        "for x in pieces({place}, {s}):\n    {v}[0] = x * q",
        "for row in M:\n    row[{i}] = np.sin(row @ {place})",
        "while (q := q * 0.6).real > 0.3:\n    {v}[{i}] += q",
        "def inner(x, y={scalar}):\n    a[1] = x * y\n    return p\nq = inner({scalar})",
    ],
}
FIRST = """c, q, table, later, smoother = np.cos(a), p * 0.5, {0: p * p}, lambda: p, smoothing(b * 0.5)
next(smoother)"""
LAST = "return (np.sum(np.sin(a * b + c + M)) + p * q + np.sin(sum(table.values())) + later()).real"


def program(random, dtype):
    return with_body(random, dtype, FIRST, block(random, GRAMMAR, 2, [], 4), LAST, preamble=PREAMBLE)
