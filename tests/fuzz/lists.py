"""Random functions that grow, replace and read lists whose lengths are known only at run time.

`xs` and `ys` hold scalars, `rows` vectors, and `grid` lists of four scalars. Each has four items or more.
"""

from fuzz.program import numbers
from fuzz.statements import block, with_body

GRAMMAR = {
    "numbers": ["xs", "ys", "xs", "grid[{i}]"],
    "scalar": [
        "{s}",
        "0.7",
        "{v}[{i}]",
        "{numbers}[{i}]",
        "np.sin({scalar})",
        "({scalar} * {scalar})",
        "np.sin(sum({numbers}))",
        "np.mean(np.array({numbers}) ** 2)",
        "np.sum(np.sin({numbers}))",
        "np.var({numbers})",
        "np.sin(np.dot({numbers}[:4], {vector}))",
        "np.mean(np.cos(rows))",
        "np.mean(np.array(grid) ** 2)",
        "max({numbers}, key=abs)",
        "sum(np.sin(x * y) for x, y in zip({numbers}, {numbers}))",
    ],
    "place": ["{v}", "rows[{i}]", "M[{i}]"],
    "vector": [
        "{place}",
        "np.sin({vector} * {vector})",
        "({vector} * {scalar})",
        "np.array({numbers}[-4:])",
        "np.mean(rows, 0)",
        "np.stack(rows)[{i}]",
        "np.concatenate(rows)[2:6]",
        "np.sin(sum(rows))",
        "np.array([{scalar}, 1.0, {scalar}, {s}])",
    ],
    "test": ["{scalar}.real > 0.83", "{i} % 2 == 0", "len(xs) > 5"],
    "simple": [
        "{s} = {scalar}",
        "{v} = {vector}",
        "xs.append({scalar})",
        "ys += [{scalar}, {scalar}]",
        "{numbers}[{i}] = {scalar}",
        "{numbers}[{i}] = {scalar}",
        "{numbers}[{i}] *= {scalar}",
        "{numbers}[{i}], {numbers}[{i}] = {numbers}[{i}], {scalar}",
        "xs, ys = ys, xs",
        "ys = xs",
        "ys = list({numbers})",
        "ys = [np.sin(x * {s}) for x in {numbers}]",
        "xs = xs[:4] + ys[-1:]",
        "rows.append({vector})",
        "rows[{i}] = {vector}",
        "rows[{i}] += {vector} * 1",
        "rows = [np.sin(row) for row in rows]",
        "{place}[{i}] = {scalar}",
        "{place}[:] = {numbers}[:4]",
        "grid.append([{scalar}, {s}, 1.0, {scalar}])",
        "grid.append(grid[{i}])",
        "grid[{i}] = list({vector})",
    ],
}
MADE = {
    "xs": "[x * q for x in a]",
    "ys": "[np.sin(x) for x in b]",
    "rows": "[row * b for row in M]",
    "grid": "[[x * q for x in row] for row in M]",
}
LAST = """total = np.sum(np.sin(a * b + c + M)) + p * q
return (total + np.sum(np.sin(xs)) * sum(ys) + np.mean(np.array(rows) ** 2) + np.mean(np.sin(grid))).real"""


def program(random, dtype):
    """Some of the lists are arguments, short enough to be unrolled or not."""
    table = numbers(random, dtype, [random.choice([4, 17]), 4]) / 3
    given = {"xs": table[:, 0].tolist(), "rows": [row.copy() for row in table], "grid": table.tolist()}
    given = {name: value for name, value in given.items() if random.randrange(3) == 0}
    first = ["c, q = np.cos(a), p * 0.5", *(f"{name} = {text}" for name, text in MADE.items() if name not in given)]
    return with_body(random, dtype, *first, block(random, GRAMMAR, 2, [], 4), LAST, **given)
