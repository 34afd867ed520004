"""`s2sad build`, and the pre-commit hook that runs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from projects import ROOT

MODULE = '[[tool.s2sad.modules]]\nfunction = "model:loss"\nwrt = ["w"]\noutput = "model_grad.py"\n'
W, X = np.array([1.0, 2.0]), np.array([3.0, 4.0])


@pytest.fixture
def project(project):
    project.write("helpers.py", "def square(v):\n    return v**2")
    project.write("model.py", "from helpers import square\ndef loss(w, x):\n    return np.sum(x * square(w))")
    (project.folder / "pyproject.toml").write_text(MODULE)
    return project


def configure(project, text):
    (project.folder / "pyproject.toml").write_text(text, encoding="utf-8")


def build(project, *options, **variables):
    done = project.s2sad("build", *options, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ruff(project, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "ruff", *arguments], cwd=project.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_build_and_check(project):
    output = project.folder / "model_grad.py"
    missing = project.s2sad("build", "--check")
    assert (missing.returncode, output.exists()) == (1, False)
    assert missing.stdout.startswith("--- /dev/null\n+++ b/model_grad.py\n")
    assert build(project) == "Wrote model_grad.py\n"
    assert_allclose(project.call("grad_loss", (W, X), module="model_grad")[0], 2 * X * W)
    output.write_bytes(before := output.read_bytes().replace(b"\n", b"\r\n"))
    assert build(project, "--check") == "1 module is up to date.\n"
    project.edit("helpers.py", "v**2", "v**3")
    stale = project.s2sad("build", "--check")
    assert (stale.returncode, output.read_bytes()) == (1, before)
    assert any(line.startswith("+") and "return v**3" in line for line in stale.stdout.splitlines())
    assert "Stale: model_grad.py" in stale.stderr
    assert not project.cache.exists()


def test_modes_kinds_and_jit_give_modules_that_pass_ruff(project):
    pytest.importorskip("numba")
    project.write("model.py", "def loss(w, x, k=0):\n    l = np.exp(w) * x\n    return np.sum(l) * 2**k")
    forward = MODULE.replace("model_grad", "made/forward") + 'mode = "forward"\n'
    configure(
        project, MODULE + forward + MODULE.replace("model_grad", "fast") + 'args = ["f64[:]", "f64[:]"]\njit = true\n'
    )
    build(project)
    outputs = ["model_grad.py", "made/forward.py", "fast.py"]
    ruff(project, "check", "--isolated", *outputs)
    ruff(project, "check", "--config", str(ROOT / "pyproject.toml"), *outputs)
    ruff(project, "format", "--isolated", "--check", *outputs)
    slope = np.exp(W) * X
    assert_allclose(project.call("jvp_loss", (W, X, W), module="made.forward")[0][1], slope @ W)
    assert_allclose(project.call("value_and_grad_loss_native", (W, X, 0), module="fast")[0][1], slope)
    # Native integers cannot hold 2**70, so the module hands that call to NumPy.
    assert_allclose(project.call("grad_loss", (W, X, 70), module="fast")[0], slope * 2.0**70)


@pytest.mark.exhaustive
def test_files_as_people_save_them_give_the_same_bytes(project, tmp_path_factory):
    source = "import numpy as np\nfrom .helpers import carré\n"
    source += 'def loss(w, x):\n    y = carré(w)  # """ \\\n    return np.sum(x * y)\n'
    helper, config = "def carré(é):\n    return é**2\n", MODULE.replace("model:", "pkg.model:") + "# é\n"
    savers = {
        "clean": lambda text: text.encode(),
        "from Windows": lambda text: text.replace("\n", "\r\n").replace("    ", "\t").encode("utf-8-sig"),
        "latin": lambda text: text.encode() if "[[" in text else f"# coding: latin-1\n{text}".encode("latin-1"),
    }
    built = set()
    for seed, (name, save) in enumerate(savers.items()):
        folder = tmp_path_factory.mktemp("saved") / name
        (folder / "src" / "pkg").mkdir(parents=True)
        for file, text in {"src/pkg/model.py": source, "src/pkg/helpers.py": helper, "pyproject.toml": config}.items():
            (folder / file).write_bytes(save(text))
        build(project, "--config", str(folder / "pyproject.toml"), PYTHONHASHSEED=str(seed))
        built.add((folder / "model_grad.py").read_bytes())
    assert len(built) == 1
    assert_allclose(project.call("grad_loss", (W, X), module="model_grad", path=str(folder))[0], 2 * X * W)


def test_quoted_text_stays_text(project):
    body = 'def loss(w, x, how="\\"\\"\\"\\nraise SystemExit"):\n'
    body += '    return np.sum(w * x) * len("""\x0c\u2028\n\'\'\'\\\n""")'
    project.write("model.py", body)
    build(project)
    assert_allclose(project.call("grad_loss", (W, X), module="model_grad")[0], 6 * X)


@pytest.mark.parametrize("content", ["print('mine')\n", ""])
def test_a_file_that_was_not_generated_is_kept(project, content):
    configure(project, MODULE.replace("model_grad", "first") + MODULE)
    (project.folder / "model_grad.py").write_text(content)
    assert "model_grad.py was not generated by s2sad" in project.fails(2, "build")
    assert (project.folder / "model_grad.py").read_text() == content
    assert not (project.folder / "first.py").exists()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (MODULE.replace("output", "ouput"), "unknown key 'ouput': did you mean 'output'?"),
        (MODULE.replace("modules", "module"), "unknown key 'module': did you mean 'modules'?"),
        (MODULE + 'mode = "foward"', "did you mean 'forward'?"),
        (MODULE + 'jit = "yes"', "jit must be true or false"),
        (MODULE.replace('"w"', '"v"'), "model:loss: wrt names 'v'"),
        (MODULE + MODULE, "two modules have the output"),
        (MODULE + "args =", "pyproject.toml: Invalid value"),
        ("[project]", "lists no modules"),
    ],
)
def test_bad_configuration(project, config, cause):
    configure(project, config)
    assert cause in project.fails(2, "build")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_pre_commit_hook(project, tmp_path_factory):
    pytest.importorskip("pre_commit")
    hooks = tmp_path_factory.mktemp("hooks")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = project.environment(PATH=path, PRE_COMMIT_HOME=str(tmp_path_factory.mktemp("home")))
    environment = {name: value for name, value in environment.items() if not name.startswith("GIT_")}
    for folder in (hooks, project.folder):
        for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m first"):
            subprocess.run(["git", *command.split()], cwd=folder, env=environment, check=True, capture_output=True)

    def hook(name):
        command = [sys.executable, "-m", "pre_commit", "try-repo", hooks, name]
        return subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True)

    stale = hook("s2sad-build-check")
    assert stale.returncode == 1
    assert "+++ b/model_grad.py" in stale.stdout
    hook("s2sad-build")
    assert hook("s2sad-build-check").returncode == 0
