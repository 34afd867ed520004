"""CuPy arrays. Only the tests marked `gpu` use a GPU: the others prove what can be proved without one."""

import ast
import functools
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from s2sad import registry
from s2sad.cli.config import read_config
from s2sad.cli.usage import UsageError
from s2sad.cuda.excerpts import runtime_names
from s2sad.cuda.portable import alike

ROOT = Path(__file__).parents[1]
CHECKS = sorted(path.name for path in (ROOT / "tests" / "device").glob("check_*.py"))


def run_checks(file, *options, **environment):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests" / "device" / file]
    done = subprocess.run(
        [*command, *options], env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def require_compilers():
    pytest.importorskip("cupy")
    pytest.importorskip("nvidia.cu13", reason="NVRTC is not installed")
    if not shutil.which("c++"):
        pytest.skip("there is no C++ compiler")


@pytest.mark.parametrize("file", CHECKS)
def test_on_the_stand_in(file):
    require_compilers()
    run_checks(file, S2SAD_TEST_STANDIN="1")


@pytest.mark.exhaustive
@pytest.mark.parametrize("file", ["check_kernels.py", "check_library.py", "check_emitted.py"])
def test_on_the_emulator(file):
    require_compilers()
    if not importlib.import_module("cuda.pathfinder").find_nvidia_header_directory("cudart"):
        pytest.skip("CUDA's headers are not installed")
    run_checks(file, *["-k", "everyday"] * (file == "check_emitted.py"), S2SAD_TEST_EMULATOR="1")


@pytest.mark.gpu
@pytest.mark.parametrize("file", CHECKS)
def test_on_a_gpu(file):
    try:
        pytest.importorskip("cupy").cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        pytest.skip(f"there is no GPU: {error}")
    run_checks(file, S2SAD_TEST_STANDIN="", S2SAD_TEST_EMULATOR="")


def numpy_calls(folder, module):
    """The path and the keywords of each call of a function of the module in a folder's files."""
    for path in folder.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())) if not path.name.startswith("scipy_") else ():
            if isinstance(node, ast.Call) and re.fullmatch(rf"{module}(\.\w+)+", text := ast.unparse(node.func)):
                yield text.partition(".")[2], [keyword.arg for keyword in node.keywords if keyword.arg]


def found_in(module, path):
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)


def test_cupy_has_what_the_templates_use_or_the_docs_say_that_it_does_not():
    cupy = pytest.importorskip("cupy")
    from s2sad.cuda.runtime import arguments, library

    registry.load_templates()
    lacking = set()
    for path, keywords in numpy_calls(ROOT / "templates", "np"):
        host, device = found_in(np, path), found_in(cupy, path)
        styles = {template.style for template in registry.templates_of(host)}
        if isinstance(host, type) or path in library.ABOUT_ARRAYS or styles == {registry.Style.COMPOSITE}:
            continue
        if own := library.REPLACEMENTS.get(f"numpy.{path}"):
            inspect.signature(own).bind_partial(**dict.fromkeys(keywords))
        elif device is None:
            lacking.add(path)
        elif isinstance(device, cupy.ufunc):
            lacking |= {f"{path}({keyword}=)" for keyword in set(keywords) - {"out", "dtype", "casting"}}
        else:
            names = arguments._names_in_cupy(host, device)
            unknown = [key for key in keywords if not names.get(key, key) and key not in arguments.WITHOUT_EFFECT]
            lacking |= {f"{path}({keyword}=)" for keyword in unknown}
    documented = (ROOT / "docs" / "gpu.md").read_text()
    missing = [name for name in lacking if f"`{name}`" not in documented]
    assert not missing, " ".join(missing)


def test_cupy_takes_what_a_module_for_numpy_may_give_it():
    cupy = pytest.importorskip("cupy")
    for function in {each for each in alike.ELEMENTWISE if isinstance(each, np.ufunc)} - {np.matmul}:
        assert callable(getattr(cupy, function.__name__))
    special = importlib.import_module("cupyx.scipy.special")
    assert all(isinstance(getattr(special, name), cupy.ufunc) for name in alike.OF_SCIPY)
    for function, signature in alike.SIGNATURES.items():
        theirs = found_in(cupy, f"{function.__module__}.{function.__name__}".partition(".")[2])
        if inspect.isfunction(theirs):
            names, skipped = list(inspect.signature(theirs).parameters), len(signature.arrays)
            assert tuple(names[skipped : len(signature.positional)]) == signature.positional[skipped:], function
            inspect.signature(theirs).bind_partial(**dict.fromkeys(signature.keywords))
        assert theirs is not None, function


def test_cupy_has_what_the_runtime_calls():
    cupy = pytest.importorskip("cupy")
    calls = list(numpy_calls(ROOT / "s2sad" / "cuda" / "runtime", "cupy"))
    assert len(calls) > 40
    for path, keywords in calls:
        function = found_in(cupy, path)
        assert function is not None, path
        if inspect.isfunction(function):
            inspect.signature(function).bind_partial(**dict.fromkeys(keywords))


def test_the_runtime_replaces_helpers_only_on_purpose():
    registry.load_templates()
    pytest.importorskip("scipy.linalg")
    registry.load_templates("scipy")
    clashes = {helper.__name__ for helper in registry.HELPERS} & runtime_names().keys()
    assert {name for name in clashes if runtime_names()[name] != "helpers"} == {
        "add_at",
        "surviving",
        "totals_by_bin",
        "fractional_ranks",
        "log_slope_of_fraction",
        "occurrences",
        "savgol_fits",
        "segment_bounds",
        "spread_over_segments",
    }


def test_a_module_for_a_gpu_is_printed_without_cupy(tmp_path):
    (tmp_path / "model.py").write_text("import numpy as np\n\ndef loss(x):\n    return np.sum(np.exp(x) * x)\n")
    script = "import sys; sys.modules['cupy'] = None; import runpy; runpy.run_module('s2sad', run_name='__main__')"
    command = [sys.executable, "-c", script, "emit", "model.py:loss", "--args", "f32[:]", "--target", "cuda"]
    text = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert text.count("__global__") == 1 and "expf(" in text


BUILT = '[[tool.s2sad.modules]]\nfunction = "model:loss"\nargs = "f32[:]"\noutput = "on_gpu.py"\ntarget = "cuda"\n'


def test_build_writes_a_module_for_a_gpu_that_passes_ruff(project):
    project.write("model.py", "def loss(x):\n    return np.sum(np.exp(x) * x) + np.linalg.norm(np.cumsum(x))")
    (project.folder / "pyproject.toml").write_text(BUILT)
    assert project.s2sad("build").returncode == 0
    assert "__global__" in (project.folder / "on_gpu.py").read_text()
    for rules in (["--isolated"], ["--config", ROOT / "pyproject.toml"]):
        command = [sys.executable, "-m", "ruff", "check", "--no-cache", *rules, "on_gpu.py"]
        subprocess.run(command, cwd=project.folder, check=True)


@pytest.mark.parametrize(
    ("config", "cause"),
    [(BUILT.replace('"cuda"', '"cude"'), "did you mean 'cuda'"), (BUILT + "jit = true", "drop jit")],
)
def test_a_wrong_target_is_named(config, cause, tmp_path):
    (tmp_path / "pyproject.toml").write_text(config)
    with pytest.raises(UsageError, match=cause):
        read_config(tmp_path / "pyproject.toml")


def test_the_gpu_check_says_when_there_is_no_gpu(tmp_path):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, ROOT / "tools" / "gpu-check", tmp_path / "report.md"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "CuPy finds no GPU: " in done.stderr
