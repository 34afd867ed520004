"""The s2sad command as a user runs it, and the modules that it emits, run where s2sad cannot be imported."""

import numpy as np
import pytest
from checking import OLDER_LIBRARIES, real
from numpy.testing import assert_allclose
from projects import ROOT

ENERGY = """
def energy(x, a):
    return np.sum(np.abs(a * x) ** 2)
"""


def assert_rejected(results, name):
    for result in results:
        assert isinstance(result, TypeError), result
        assert str(result).startswith(name), result


def complex_numbers(*shape):
    return real(*shape) + 1j * real(*shape, seed=1)


# Kinds


def test_one_module_serves_real_and_complex_scalars_and_arrays(project):
    project.write("model.py", ENERGY)
    project.emit("model.py:energy")
    values = [1.5, 0.5 - 2j, np.float32(0.7), real(3), complex_numbers(2, 3), real(3).astype(np.float32), np.array(2.0)]
    calls = [(x, a) for x in values for a in values]
    for (x, a), (value, gradient) in zip(calls, project.call("value_and_grad_energy", *calls), strict=True):
        full = 2 * np.abs(a) ** 2 * x
        assert_allclose(value, np.sum(np.abs(a * x) ** 2), rtol=1e-5)
        assert_allclose(gradient, np.sum(full, tuple(range(np.ndim(full) - np.ndim(x)))), rtol=1e-5)
        assert (np.shape(gradient), np.asarray(gradient).dtype) == (np.shape(x), np.asarray(x).dtype)
    assert project.call("grad_energy", (3, 2)) == [24.0]
    assert_rejected(project.call("grad_energy", ("3", 2.0), ([1.0], 2.0), (None, 2.0)), "x")


def test_forward_mode(project):
    project.write("model.py", "def wave(x, a):\n    return np.sin(a * x)\n")
    project.emit("model.py:wave", "--mode", "forward", "--wrt", "x,a")
    calls = [(0.3, 2.0, 1.0, 0.5), (complex_numbers(3), 2.0, complex_numbers(3) / 2, 0.5)]
    for (x, a, dx, da), (value, tangent) in zip(calls, project.call("jvp_wave", *calls), strict=True):
        assert_allclose(value, np.sin(a * x))
        assert_allclose(tangent, np.cos(a * x) * (a * dx + x * da))


@pytest.mark.exhaustive
@pytest.mark.parametrize("kinds", ["f64[:], f64", ""])
def test_second_derivatives_and_jacobians(project, kinds):
    project.write("model.py", "def f(x, a=2.0):\n    return a * np.sum(x**3)\ndef g(x, a):\n    return a * x**2")
    x, v = real(3), real(3, seed=1)
    for mode, name, args, wanted in [
        ("hvp", "f", (x, v), 12 * x * v),
        ("hessian", "f", (x,), np.diag(12 * x)),
        ("jacobian", "g", (x, 2.0), np.diag(4 * x)),
    ]:
        project.emit(f"model.py:{name}", "--mode", mode, "--args", kinds)
        assert_allclose(project.call(f"{mode}_{name}", args)[0], wanted)


def test_writes_in_both_modes_without_kinds(project):
    project.write("model.py", "def shifted(x):\n    x[1:] += x[:-1]\n    return np.sum(x * x)\n")
    x, gradient = np.array([1.0, 2.0, 4.0]), [8.0, 18.0, 12.0]
    project.emit("model.py:shifted")
    assert_allclose(project.call("grad_shifted", (x,)), [gradient])
    project.emit("model.py:shifted", "--mode", "forward")
    assert project.call("jvp_shifted", *((x, row) for row in np.eye(3))) == [(46.0, slope) for slope in gradient]


def test_wrt_gives_gradients_in_the_order_named(project):
    project.write("model.py", ENERGY)
    project.emit("model.py:energy", "--wrt", "a, x", "--args", "f64, f64")
    assert project.call("grad_energy", (3.0, 2.0)) == [(36.0, 24.0)]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("kind", "accepted", "rejected"),
    [
        ("f64", [2.0, np.float64(2)], [2, 2j, np.float32(2), np.array(2.0)]),
        ("float", [2.0, np.float64(2)], [2, real(1)]),
        ("f32", [np.float32(2)], [2.0]),
        ("c128", [2j, np.complex128(2j)], [2.0, np.complex64(2j)]),
        ("complex", [2j], [2.0]),
        ("c64[:]", [np.array([2j], np.complex64)], [np.array([2j])]),
        ("int", [2, np.int64(2)], [2.0, True, np.int32(2)]),
        ("i64[:]", [np.array([2])], [2, np.array([2.0])]),
        ("i32", [np.int32(2)], [2]),
        ("bool", [True, False, np.True_], [1]),
        ("f64[:,:]", [real(2, 3), real(1, 1)], [real(3), 2.0, complex_numbers(2, 3), [[1.0]]]),
        ("f64[()]", [np.array(2.0)], [2.0, real(1)]),
        ("f64[...]", [np.array(2.0), real(2), real(2, 1, 2)], [2.0, complex_numbers(2)]),
    ],
)
def test_declared_kinds(project, kind, accepted, rejected):
    project.write("model.py", ENERGY)
    project.emit("model.py:energy", "--args", f"f64, {kind}")
    results = project.call("grad_energy", *((1.5, a) for a in accepted + rejected))
    assert_allclose(results[: len(accepted)], [3 * np.sum(np.abs(a) ** 2) for a in accepted])
    assert_rejected(results[len(accepted) :], "a is")


def test_nested_kinds_and_literals(project):
    source = """
    def fit(p, how, mask):
        (w, b), total = p["layer"], sum(p["rest"])
        assert mask is None
        return np.sum(w * b) * total if how == "sum" else b
    """
    project.write("model.py", source)
    project.emit("model.py:fit", "--args", "{'layer': (f64[:], f64), 'rest': [f64, int]}, 'sum', None")
    p = {"layer": (np.array([1.0, 2.0]), 2.0), "rest": [1.0, 4]}
    wrong = [(p, "mean", None), (p, "sum", 1.0), (p | {"rest": [1.0]}, "sum", None), ({"rest": 1.0}, "sum", None)]
    gradient, *errors = project.call("grad_fit", (p, "sum", None), *wrong)
    np.testing.assert_equal(gradient, {"layer": (np.array([10.0, 10.0]), 15.0), "rest": [6.0, None]})
    for error, name in zip(errors, ["how", "mask", "p['rest']", "p"], strict=True):
        assert_rejected([error], name)


def test_inactive_containers_are_checked_too(project):
    project.write("model.py", "def f(x, cs, o):\n    return sum([c * x for c in cs]) * o['gain']\n")
    project.emit("model.py:f", "--args", "f64, [f64, f64], {'gain': int}")
    good, longer = project.call("grad_f", (1.0, [2.0, 3.0], {"gain": 2}), (1.0, [2.0, 3.0, 4.0], {"gain": 2}))
    assert good == 10.0
    assert_rejected([longer], "cs")


def test_kinds_for_starred_parameters(project):
    project.write("model.py", "def f(*xs, **options):\n    return xs[0] * xs[1] * options['gain']\n")
    project.emit("model.py:f", "--args", "f64, f64, gain=int", "--wrt", "xs_1")
    assert project.call("grad_f", (2.0, 5.0, 3)) == [6.0]


@pytest.mark.parametrize("quote", ["", '"'])
def test_annotations(project, quote):
    source = """
    from typing import TYPE_CHECKING
    if TYPE_CHECKING or not '`':
        from numpy.typing import NDArray

    def f(x: `NDArray[np.float64]`, w: `np.ndarray`, a: `float`, n: `int`, z: `complex`, on: `bool`, other: "No such"):
        return np.sum(x * w) * a * n * abs(z) * other if on else 0.0
    """
    project.write("model.py", source.replace("`", quote))
    project.emit("model.py:f")
    good = (real(2, 2), np.array([1, 2]), 0.5, 3, 2j, True, 2)
    bad = [(*good[:i], wrong, *good[i + 1 :]) for i, wrong in enumerate([complex_numbers(2), 1.0, 1j, 3.0, 2.0, 1])]
    gradient, *errors = project.call("grad_f", good, *bad)
    assert_allclose(gradient, [[6, 12], [6, 12]])
    for error, name in zip(errors, ["x", "w", "a", "n", "z", "on"], strict=True):
        assert_rejected([error], f"{name} is")


def test_optional_annotation_accepts_both(project):
    source = "def f(x, w: float | None = None):\n    return x * x if w is None else w * x\n"
    project.write("model.py", source)
    project.emit("model.py:f")
    assert project.call("grad_f", (3.0,), (3.0, 5.0)) == [6.0, 5.0]


def test_defaults_keep_their_places(project):
    source = """
    def f(x, scale: float = 2, weights=np.array([1.0, 3.0]), how="sum", *, limit=np.inf, power=2):
        return scale * np.sum(weights * min(x, limit) ** power) if how == "sum" else x
    """
    project.write("model.py", source)
    text = project.emit("model.py:f")
    assert "def grad_f(x, scale=2, weights=model.f.__defaults__[-2], how='sum', limit=" in text
    *results, error = project.call("grad_f", (1.0,), (1.0, 0.5), (1.0, 1, np.ones(3)), (1.0, 1, np.ones(3), "mean"))
    assert results == [16.0, 4.0, 6.0]
    assert_rejected([error], "how")


def test_a_function_as_default_cannot_be_replaced(project):
    project.write("model.py", "def f(x, activation=np.sin, scale=2.0):\n    return scale * activation(x)\n")
    assert "def grad_f(x, scale=2.0):" in project.emit("model.py:f")
    gradient, error = project.call("grad_f", (0.0,), (0.0, np.cos))
    assert gradient == 2.0
    assert_rejected([error], "scale")


def test_refusal_names_the_argument_that_needs_a_kind(project):
    source = """
    def f(x, a):
        return np.sum(x * a) if isinstance(a, np.ndarray) else open(x)
    """
    project.write("model.py", source)
    message = project.fails(1, "emit", "model.py:f")
    assert "model.py:4" in message
    assert "The argument a needs a kind" in message
    assert "It compiles as f64[:] or f64[:,:]." in message
    project.emit("model.py:f", "--args", "a=f64[:]")
    assert project.call("grad_f", (1.0, np.array([2.0, 3.0]))) == [5.0]


def test_refusal_names_several_arguments_that_need_kinds(project):
    source = """
    def f(x, a, b):
        return np.sum(x * a * b) if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) else open(x)
    """
    project.write("model.py", source)
    assert "Each of a, b needs a kind" in project.fails(1, "emit", "model.py:f")


def test_refusal_gives_the_line_and_writes_nothing(project):
    project.write("model.py", "import struct\ndef f(x):\n    return struct.unpack('d', struct.pack('d', x))[0]\n")
    assert "model.py:4" in project.fails(1, "emit", "model.py:f", "--args", "f64", "-o", "emitted.py")
    assert not (project.folder / "emitted.py").exists()


def test_a_function_that_always_raises_is_refused(project):
    project.write("model.py", "def f(x):\n    return x * missing\n")
    assert "model.py:3" in project.fails(1, "emit", "model.py:f")


# Finding the function

SCALED = "{}\nOFFSET = 1.0\ndef f(x):\n    return (gain() + OFFSET) * cube(x)\n"
HELPERS = "def gain():\n    return 4.0\ndef cube(x):\n    return x**3\n"


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("folder", "imports", "packages", "target", "path", "name"),
    [
        (".", "helpers", [], "model", ".", "model"),
        ("my scripts", "helpers", [], "my scripts/model.py", "my scripts", "model"),
        ("pkg", ".helpers", ["pkg"], "pkg/model.py", ".", "pkg.model"),
        ("pkg", ".helpers", [], "pkg/model.py", ".", "pkg.model"),
        ("src/pkg/sub", "..sub.helpers", ["src/pkg", "src/pkg/sub"], "src/pkg/sub/model.py", "src", "pkg.sub.model"),
        ("src/pkg", "pkg.helpers", ["src/pkg"], "pkg.model", "src", "pkg.model"),
    ],
)
def test_layouts(project, folder, imports, packages, target, path, name):
    project.write(f"{folder}/model.py", SCALED.format(f"from {imports} import cube, gain"))
    project.write(f"{folder}/helpers.py", HELPERS)
    for package in packages:
        project.write(f"{package}/__init__.py", "")
    package, _, module = name.rpartition(".")
    statement = f"from {package} import {module}" if package else f"import {module}"
    assert f"\n{statement}\n" in project.emit(f"{target}:f", output=f"{path}/emitted.py")
    assert project.call("grad_f", (2.0,), path=path) == [60.0]


def test_a_function_that_its_package_exports(project):
    project.write("pkg/model.py", SCALED.format(HELPERS))
    project.write("pkg/__init__.py", "from .model import f as loss\n")
    project.emit("pkg:loss")
    assert project.call("grad_loss", (2.0,)) == [60.0]


def test_globals_are_read_at_call_time(project):
    source = project.write("model.py", SCALED.format(HELPERS))
    project.emit("model.py:f")
    source.write_text(source.read_text().replace("OFFSET = 1.0", "OFFSET = 6.0"))
    assert project.call("grad_f", (2.0,)) == [120.0]


def test_decorated_with_grad(project):
    project.write("model.py", "import s2sad\n@s2sad.grad\ndef f(x):\n    return x**3\n")
    project.emit("model.py:f")
    assert project.call("value_and_grad_f", (2.0,)) == [(8.0, 12.0)]


def test_a_wrapper_is_part_of_the_function(project):
    decorators = """
    import functools
    def times(factor):
        def decorate(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return factor * function(*args, **{"power": 3, **kwargs})
            return wrapper
        return decorate
    """
    project.write("decorators.py", decorators)
    project.write("model.py", "from decorators import times\n@times(2.0)\ndef f(x, power=2):\n    return x**power\n")
    project.emit("model.py:f")
    assert project.call("grad_f", (2.0,)) == [24.0]


def test_lambdas_closures_and_static_methods(project):
    source = """
    square = lambda x: x * x
    scaled = (lambda a: lambda x: a * x)(5.0)
    class Shapes:
        @staticmethod
        def area(r):
            return 3 * r * r
    """
    project.write("model.py", source)
    for path, slope in [("square", 4.0), ("scaled", 5.0), ("Shapes.area", 12.0)]:
        project.emit(f"model.py:{path}")
        assert project.call(f"grad_{path.rpartition('.')[2]}", (2.0,)) == [slope]


@pytest.mark.exhaustive
@pytest.mark.parametrize("file", ["my-model.py", "v1.2.py", "os.py", "lambda.py"])
def test_a_file_that_cannot_be_imported_by_name(project, file):
    project.write(f"code/{file}", "GAIN = 3.0\ndef alone(x):\n    return x * x\ndef needy(x):\n    return GAIN * x\n")
    project.emit(f"code/{file}:alone")
    assert project.call("grad_alone", (2.0,)) == [4.0]
    message = project.fails(1, "emit", f"code/{file}:needy")
    assert f"{file}, which no import statement can reach" in message


def test_a_script_that_prints_and_parses_its_arguments(project):
    project.write("model.py", "import argparse\nargparse.ArgumentParser().parse_args()\nprint('loading')\n" + ENERGY)
    done = project.s2sad("emit", "model.py:energy")
    assert (done.stdout, done.stderr) == (project.emit("model.py:energy"), "loading\n")


@pytest.mark.parametrize(
    ("encoding", "newline", "first"), [("utf-8-sig", "\r\n", ""), ("latin-1", "\n", "# coding: latin-1\n")]
)
def test_output_is_utf8_with_lf(project, encoding, newline, first):
    source = first + "def f(x):\n    été = x * x\n    return été * x\n"
    (project.folder / "model.py").write_text(source, encoding=encoding, newline=newline)
    text = project.emit("model.py:f")
    assert "été = x * x\n" in text
    assert (project.folder / "emitted.py").read_bytes() == text.encode()
    assert project.s2sad("emit", "model.py:f", PYTHONIOENCODING="ascii").stdout == text
    assert project.call("grad_f", (2.0,)) == [12.0]


# Bad usage


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["model.py"], "must have the form"),
        (["missing.py:f"], "there is no file missing.py"),
        (["missing.module:f"], "No module named 'missing'"),
        (["model.py:enrgy"], "did you mean 'energy'"),
        (["model.py:np"], "not a Python function"),
        (["broken.py:f"], "broken.py:2: SyntaxError"),
        (["raising.py:f"], "raising.py:2: 1 / 0"),
        (["exiting.py:f"], "exits when it is imported"),
        (["model.py:energy", "--wrt", "y"], "the arguments of energy are: x, a"),
        (["model.py:energy", "--wrt", "x,x"], "twice"),
        (["model.py:energy", "--args", "f64[:"], "cannot read --args"),
        (["model.py:energy", "--args", "f64) + (f64"], "brackets"),
        (["model.py:energy", "--args", "float64"], "float64 in --args is not a kind"),
        (["model.py:energy", "--args", "f64[3]"], "no sizes"),
        (["model.py:energy", "--args", "{w: f64}"], "keys"),
        (["model.py:energy", "--args", "f64, f64, f64"], "too many"),
        (["model.py:energy", "--args", "b=f64"], "'b'"),
        (["model.py:energy", "--args", "'text', f64"], "it is a string"),
        (["model.py:twice", "--args", "f64[:]"], "real scalar output"),
        (["model.py:energy", "--mode", "sideways"], "invalid choice"),
        (["model.py:energy", "-o", "no/such/folder.py"], "cannot write"),
        (["model.py:energy", "-o", "."], "not a regular file"),
    ],
)
def test_bad_usage(project, arguments, cause):
    project.write("model.py", ENERGY + "def twice(x):\n    return 2 * x\n")
    project.write("broken.py", "def f(x:\n")
    project.write("raising.py", "1 / 0\n")
    project.write("exiting.py", "raise SystemExit\n")
    assert cause in project.fails(2, "emit", *arguments)


@pytest.mark.exhaustive
def test_output_replaces_only_what_s2sad_generated(project):
    project.write("model.py", SCALED.format(HELPERS))
    project.write("notes.py", "# Derivative of f, generated by s2sad.\n")
    project.write("other/unused.py", "")
    (project.folder / "data.npy").write_bytes(b"\x93NUMPY\0")
    (project.folder / "link.py").symlink_to("model.py")
    first = project.emit("model.py:f", "--args", "f64")
    assert project.emit("model.py:f") != first
    before = {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}
    for target, output, cause in [
        ("model.py:f", "model.py", "is the source"),
        ("model.py:f", "link.py", "is the source"),
        ("model.py:f", "notes.py", "not generated by s2sad"),
        ("model.py:f", "data.npy", "not generated by s2sad"),
        ("model.py:f", "other/model.py", "would hide the module model"),
        ("emitted.py:grad_f", "emitted.py", "is the source"),
    ]:
        assert cause in project.fails(2, "emit", target, "-o", output)
    assert {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()} == before


def test_help_has_examples(project):
    assert "s2sad emit model.py:loss" in project.s2sad("--help").stdout
    assert '--args "f64[:], f64, f64[:,:]"' in project.s2sad("emit", "--help").stdout
    assert "usage: s2sad" in project.fails(2)


# s2sad rules


def test_rules_lists_public_names_by_library(project):
    blocks = {block.split()[0]: block.split()[1:] for block in project.s2sad("rules").stdout.split("\n\n")}
    assert {"sin", "abs", "absolute", "add.at"} <= set(blocks["numpy"])
    assert blocks["numpy"].index("sin") < blocks["numpy"].index("zero") < blocks["numpy"].index("floor")
    assert "inv" in blocks["numpy.linalg"]
    assert "reshape" in blocks["numpy.ndarray"]
    assert not any("s2sad" in library or "._" in library or "unbroadcast" in blocks[library] for library in blocks)


@pytest.mark.exhaustive
def test_rules_are_searched(project):
    assert project.s2sad("rules", "np.linalg.INV").stdout.split()[:2] == ["numpy.linalg", "inv"]
    assert "numpy.linalg" not in project.s2sad("rules", "tanh").stdout
    assert "No rule" in project.s2sad("rules", "nonesuch").stdout


@pytest.mark.skipif(OLDER_LIBRARIES, reason="they lack some of the functions")
def test_the_page_of_rules_is_current(project):
    pytest.importorskip("scipy")
    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    assert page == project.s2sad("rules", "--markdown").stdout, "run tools/update-rules"
