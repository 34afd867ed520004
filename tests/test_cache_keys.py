"""What makes a new process hit or miss. Every case is a module, so that three processes serve them all."""

import shutil
from dataclasses import dataclass

import pytest
from projects import PACKAGE, Project


@dataclass
class Edit:
    source: str
    old: str
    new: str
    slopes: tuple
    """Of `f` at 2, before the edit and after."""
    change: str | None = None
    """What a frozen cache must say. None for a hit."""
    helper: str = ""
    """A second module, which the edit is made in."""


CLASS = "class Base:\n    def g(self, x):\n        return 3 * x\n\nclass Model(Base):\n    pass\n\n"
ENUM = "import enum\nclass Rate(enum.Enum):\n    FAST = 3.0\n"
RULE = """
import s2sad
def g(x):
    return x * 1
@s2sad.rules.elementwise(g)
def rule(x, *, y):
    return {} + 0 * x
def f(x):
    return g(x)
"""
EDITS = {
    "own_body": Edit("def f(x):\n    return 3 * x", "3", "4", (3, 4), "its code has changed"),
    "indentation": Edit(
        "def f(x):\n    for _ in range(2):\n        x = 2 * x\n        x = 3 * x\n    return x",
        "        x = 3",
        "    x = 3",
        (36, 12),
        "its code has changed",
    ),
    "helper_elsewhere": Edit(
        "from HELPER import g\ndef f(x):\n    return g(x)",
        "3",
        "4",
        (3, 4),
        "the code of g has changed",
        "def g(x):\n    return 3 * x",
    ),
    "helper_imported_inside": Edit(
        "def f(x):\n    import HELPER\n    return HELPER.g(x)",
        "3",
        "4",
        (3, 4),
        "the code of g has changed",
        "def g(x):\n    return 3 * x",
    ),
    "helper_of_a_decorator": Edit(
        "def twice(g):\n    return lambda x: 2 * g(x)\n@twice\ndef f(x):\n    return 3 * x",
        "3",
        "4",
        (6, 8),
        "the code of f has changed",
    ),
    "library_function": Edit(
        "g = np.square\ndef f(x):\n    return g(x)", "square", "negative", (4, -1), "no longer square"
    ),
    "shadowed_builtin": Edit(
        "#\ndef f(x):\n    return abs(x)", "#", "def abs(x): return 5 * x", (1, 5), "'abs' not in the globals"
    ),
    "global_string": Edit(
        "HOW = 'a'\ndef f(x):\n    return x if HOW == 'a' else 2 * x", "HOW = 'a'", "HOW = 'b'", (1, 2), "HOW"
    ),
    "default_flag": Edit(
        "ON = True\ndef f(x, on=ON):\n    return x if on else 2 * x", "True", "False", (1, 2), "__defaults__"
    ),
    "kind_of_a_global": Edit("K = 3.0\ndef f(x):\n    return np.sum(K * x)", "3.0", "np.ones(4)", (3, 4), "K"),
    "enum_value": Edit(ENUM + "def f(x):\n    return Rate.FAST.value * x", "3.0", "4.0", (3, 4), "Rate"),
    "enum_property": Edit(
        "G = 3.0\n" + ENUM + "    @property\n    def g(self):\n        return G\ndef f(x):\n    return Rate.FAST.g * x",
        "G = 3.0",
        "G = 4.0",
        (3, 4),
        "cannot be cached, because the enumeration Rate has properties",
    ),
    "new_override": Edit(
        CLASS + "def f(x):\n    return Model().g(x)", "pass", "def g(self, x): return 4 * x", (3, 4), "Model"
    ),
    "new_attribute": Edit(
        CLASS + "def f(x):\n    return 2 * x if hasattr(Model(), 'k') else x", "pass", "k = 1", (1, 2), "Model"
    ),
    "new_base": Edit(
        CLASS + "def f(x):\n    return x if isinstance(Model(), Base) else 2 * x",
        "Model(Base)",
        "Model",
        (1, 2),
        "Model",
    ),
    "registered_class": Edit(
        "import abc\nclass A(abc.ABC): pass\nclass B: pass\n#\n"
        "def f(x):\n    return 2 * x if isinstance(B(), A) else x",
        "#",
        "A.register(B)",
        (1, 2),
        "abstract class",
    ),
    "classes_made_one": Edit(
        "def make():\n    class C: pass\n    return C\nA, B = make(), make()\n"
        "def f(x):\n    return 2 * x if isinstance(B(), A) else x",
        "A, B = make(), make()",
        "A = B = make()",
        (1, 2),
        "C",
    ),
    "order_of_fields": Edit(
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    a: float; b: float\n"
        "def f(x):\n    return P(x, 2 * x).a",
        "a: float; b: float",
        "b: float; a: float",
        (1, 2),
        "P",
    ),
    "order_of_a_named_tuple": Edit(
        "import collections\nP = collections.namedtuple('P', 'a b')\ndef f(x):\n    return P(x, 2 * x).a",
        "'a b'",
        "'b a'",
        (1, 2),
        "P",
    ),
    "helper_on_the_general_path": Edit(
        "def g(x):\n    return 3 * x\n"
        "def f(x):\n    try:\n        return g(x) * x\n    except Exception:\n        return 0.0 * x",
        "3",
        "4",
        (12, 16),
        "g would be compiled: its code has changed",
    ),
    "formula_of_a_rule": Edit(RULE.format("3.0"), "3.0", "4.0", (3, 4), "g has changed"),
    "constant_of_a_rule": Edit("K = 3.0\n" + RULE.format("K"), "3.0", "4.0", (3, 4), "g has changed"),
    "helper_of_a_rule": Edit("def k():\n    return 3.0\n" + RULE.format("k()"), "3.0", "4.0", (3, 4), "g has changed"),
    "new_rule": Edit(RULE.format("3.0").replace("@", "#@"), "#@", "@", (1, 3), "g"),
    "custom_jvp": Edit(
        "import s2sad\n@s2sad.custom_jvp\ndef g(x):\n    return x\n"
        "@g.defjvp\ndef rule(p, t):\n    return p[0], 3 * t[0]\ndef f(x):\n    return g(x)",
        "3 *",
        "4 *",
        (3, 4),
        "the code of rule has changed",
    ),
    "custom_vjp": Edit(
        "import s2sad\n@s2sad.custom_vjp\ndef g(x):\n    return x\n"
        "g.defvjp(lambda x: (x, None), lambda _, d: (3 * d,))\ndef f(x):\n    return g(x)",
        "3 *",
        "4 *",
        (3, 4),
        "the code of <lambda> has changed",
    ),
    "inner_derivative": Edit(
        "import s2sad\n@s2sad.grad\ndef g(x):\n    return 3 * x * x\ndef f(x):\n    return g(x)",
        "3 *",
        "4 *",
        (6, 8),
        "the code of g has changed",
    ),
    "inner_argnums": Edit(
        "import s2sad\ng = s2sad.grad(lambda a, b: a * a * b, argnums=0)\ndef f(x):\n    return g(x, 3 * x)",
        "argnums=0",
        "argnums=1",
        (24, 4),
        "",
    ),
    "unrelated_function": Edit(
        "def other():\n    pass\ndef g(x):\n    return 3 * x\ndef f(x):\n    return g(x)",
        "pass",
        "a = 1\n    return a",
        (3, 3),
    ),
    "unrelated_method": Edit(
        CLASS.replace("pass", "def h(self): pass") + "def f(x):\n    return Model().g(x)", "pass", "return 1", (3, 3)
    ),
    "comment_line": Edit("def f(x):\n    y = 3 * x\n    return y", "    return", "\n    # why\n    return", (3, 3)),
    "number_read_at_call_time": Edit("K = 3.0\ndef f(x):\n    return K * x", "3.0", "4.0", (3, 4)),
    "cell_read_at_call_time": Edit("def make(k):\n    return lambda x: k * x\nf = make(3.0)", "3.0", "4.0", (3, 4)),
    "general_path_untouched": Edit(
        "#\ndef f(x):\n    return sum(v * v for v in (lambda: (yield x))())", "#", "\n\n", (4, 4)
    ),
}
SLOPES = """
import importlib
found = {}
for name in %r:
    try:
        found[name] = float(s2sad.grad(importlib.import_module(name).f)(2.0))
    except RuntimeError as error:
        found[name] = str(error)
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The slopes from an empty cache. Then, in another checkout: frozen, frozen after the edits, and not frozen."""
    cache, script = tmp_path_factory.mktemp("cache"), SLOPES % list(EDITS)
    first = Project(tmp_path_factory.mktemp("first"), cache)
    for name, edit in EDITS.items():
        first.write(f"{name}.py", edit.source.replace("HELPER", f"{name}_helper"))
        first.write(f"{name}_helper.py", edit.helper)
    cold = first.result(script)
    second = Project(tmp_path_factory.mktemp("second") / "with spaces", tmp_path_factory.mktemp("restored") / "cache")
    shutil.copytree(first.folder, second.folder, copy_function=shutil.copyfile)
    shutil.copytree(cache, second.cache, copy_function=shutil.copyfile)
    warm = second.result(script, S2SAD_CACHE="frozen", PYTHONHASHSEED="1")
    for name, edit in EDITS.items():
        second.edit(f"{name}_helper.py" if edit.helper else f"{name}.py", edit.old, edit.new)
    return cold, warm, second.result(script, S2SAD_CACHE="frozen"), second.result(script), first


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_misses_if_it_matters(runs, name):
    edit, (cold, warm, frozen, edited) = EDITS[name], (run[name] for run in runs[:4])
    assert (cold, edited) == edit.slopes
    assert warm == (frozen if "cannot be cached" in str(edit.change) else cold)
    if edit.change is None:
        assert frozen == edited
    else:
        assert str(frozen).startswith(f"S2SAD_CACHE=frozen, but {name}.")
        assert edit.change in frozen


def test_entries_hold_no_path(runs):
    project = runs[-1]
    assert len(project.cached("*.json")) >= len(EDITS)
    for path in project.cached():
        assert project.folder.parent.name not in path.read_text()
        assert "site-packages" not in path.read_text()


def test_options_and_kinds_are_in_the_key(project):
    project.write("model.py", "def f(x, y):\n    return np.sum(x * y)")
    assert project.result("import model; print(s2sad.grad(model.f)(1.0, 2.0))") == 2
    script = """
    import model
    found = []
    for gradient, x in [(s2sad.grad(model.f, 1), 1.0), (s2sad.grad(model.f), np.ones(2, "f4"))]:
        try:
            gradient(x, 2.0)
        except RuntimeError as error:
            found.append(str(error))
    print(json.dumps(found))
    """
    argnums, kinds = project.result(script, S2SAD_CACHE="frozen")
    assert "the differentiated arguments: 'x' in the cache, 'y' now" in argnums
    assert "'x: float32[:], y: float' now" in kinds


def test_a_rule_for_a_library_function_is_in_every_key(project):
    project.write("model.py", "def f(x):\n    return np.sin(x)")
    project.write(
        "rule.py", "import s2sad\n@s2sad.rules.elementwise(np.sin)\ndef rule(x, *, y):\n    return 3.0 + 0 * x"
    )
    script = "import model, rule; print(s2sad.grad(model.f)(0.0))"
    assert project.result(script.replace(", rule", "")) == 1
    assert "a registered rule has changed" in project.python(script, S2SAD_CACHE="frozen").stderr
    assert project.result(script) == project.result(script, S2SAD_CACHE="frozen") == 3
    project.edit("rule.py", "3.0", "4.0")
    assert project.result(script) == 4


def test_an_edit_of_s2sad_misses(project):
    project.write("model.py", "def f(x):\n    return np.sin(x)")
    script = "import model; print(s2sad.grad(model.f)(0.0))"
    assert project.result(script) == 1
    shutil.copytree(PACKAGE, project.folder / "s2sad")
    assert project.result(script, S2SAD_CACHE="frozen") == 1
    with (project.folder / "s2sad" / "templates" / "transcendental.py").open("a") as file:
        file.write("\n")
    assert "would be compiled: s2sad: " in project.python(script, S2SAD_CACHE="frozen").stderr


def test_positions_stay_true_on_a_hit(project):
    project.write("helpers.py", "def g(x, y):\n    z = 2 * x\n    return z @ y\ndef h(x):\n    yield x")
    project.write(
        "model.py", "from helpers import g, h\ndef f(x, y):\n    return g(x, y)\ndef k(x):\n    return next(h(x))"
    )
    script = """
    import model, traceback
    try:
        s2sad.grad(model.f)(np.ones(2), np.ones(3))
    except ValueError as error:
        frames = [(f.filename, f.lineno, f.line) for f in traceback.extract_tb(error.__traceback__)[-2:]]
    try:
        s2sad.grad(model.k, strict=True)(1.0)
    except s2sad.DifferentiationError as error:
        print(json.dumps([frames, str(error), s2sad.grad(model.f).explain(np.ones(2), np.ones(2))]))
    """
    project.result(script)
    project.edit("helpers.py", "def g", "\n\n\ndef g")
    project.edit("helpers.py", "    return z", "    # a comment\n    return z")
    project.edit("model.py", "def f", "\ndef f")
    frames, refusal, explained = project.result(script, S2SAD_CACHE="frozen")
    model, helpers = str(project.folder / "model.py"), str(project.folder / "helpers.py")
    assert frames == [[model, 5, "return g(x, y)"], [helpers, 8, "return z @ y"]]
    assert refusal.startswith(f"{model}:7: h is a generator\n    return next(h(x))")
    assert f"g ({helpers}:5): compiled" in explained


def test_reloading_a_helper(project):
    project.write("helpers.py", "def g(x):\n    return 3 * x")
    project.write("model.py", "import helpers\ndef f(x):\n    return helpers.g(x)")
    script = """
    import importlib, pathlib, helpers, model
    gradient, file, found = s2sad.grad(model.f), pathlib.Path("helpers.py"), []
    for old, new in [("3", "40"), ("40", "3"), ("3", "3")]:
        found.append(gradient(1.0))
        file.write_text(file.read_text().replace(old, new))
        found.append(gradient(1.0))
        importlib.reload(helpers)
    print(found)
    """
    assert project.result(script) == [3, 3, 40, 40, 3, 3]


SUBTLE_EDITS = [
    ("return -x", "return +x"),
    ("return x and 2 * x", "return x or  2 * x"),
    ("for _ in range(2):\n        x = 2 * x\n        break\n    return x", "break", "pass "),
    ("return 3 * x", "return 3 * x +"),
]


def test_text_that_changed_after_the_import_is_never_differentiated(project):
    for i, (body, *edit) in enumerate(SUBTLE_EDITS):
        project.write(f"m{i}.py", f"def f(x):\n    {body}\n")
        project.write(f"m{i}.new", f"def f(x):\n    {body.replace(*edit) if edit[1:] else edit[0]}\n")
    script = f"""
    import importlib, pathlib
    found = []
    for i in range({len(SUBTLE_EDITS)}):
        f, file = importlib.import_module(f"m{{i}}").f, pathlib.Path(f"m{{i}}.py")
        text = file.read_text()
        if EDIT:
            file.write_text(file.with_suffix(".new").read_text())
        try:
            found.append(s2sad.grad(f)(2.0))
        except s2sad.DifferentiationError as error:
            found.append(error.reason)
        file.write_text(text)
    print(json.dumps(found))
    """
    assert set(project.result(script.replace("EDIT", "True"))) == {"the source of f has changed since it was imported"}
    assert project.result(script.replace("EDIT", "False")) == [-1, 2, 2, 3]
