"""`s2sad check` and `s2sad explain`, and what the command shows on a terminal."""

import contextlib
import os
import re
import subprocess
import sys

import numpy as np
import pytest

MODEL = """
import math
def loss(w, X, steps=2):
    print("chatter")
    for _ in range(steps):
        w = np.tanh(w)
    return np.sum((X @ w) ** 2)
def wave(p, *, k=2):
    return {"z": p["z"] * np.conj(p["z"]) ** k * p["r"]}
def scalar(x):
    return math.sin(x)
def staircase(x):
    return np.sum(np.round(x * 1e12) / 1e12)
def kink(x):
    return abs(x)
def noisy(x):
    return x * np.random.rand()
import s2sad
@s2sad.custom_jvp
def ruled(x):
    return x**2
ruled.defjvp(lambda p, t: (p[0] ** 2, 3 * p[0] * t[0]))
def guarded(x):
    try:
        return scalar(x)
    except ValueError:
        return x
"""


@pytest.fixture
def project(project):
    project.write("model.py", MODEL)
    return project


def table(project, status, function, *options):
    done = project.s2sad("check", f"model.py:{function}", *options)
    assert done.returncode == status, done.stdout + done.stderr
    headings, _, *rows = [re.split(r"\s{2,}", line) for line in done.stdout.splitlines()]
    return [dict(zip(headings, row, strict=True)) for row in rows if len(row) > 1]


def test_sizes(project):
    rows = table(project, 0, "loss", "--args", "f32[4], f64[30,4], steps=3", "--wrt", "w,X")
    assert [(row["argument"], row["kind"], row["mode"], row["verdict"]) for row in rows] == [
        (name, kind, mode, "ok")
        for name, kind in [("w", "float32[4]"), ("X", "float64[30, 4]")]
        for mode in ("reverse", "forward")
    ]


def test_containers_complex_numbers_and_no_args(project):
    rows = table(project, 0, "wave", "--args", "{'z': c128[2], 'r': f64}")
    assert {row["argument"] for row in rows} == {"p['z']", "p['r']"}
    assert table(project, 0, "scalar")[0]["kind"] == "float"


def test_inputs(project):
    np.savez(project.folder / "my batch.npz", w=[0.5], X=[[2.0]], steps=0)
    rows = table(project, 0, "loss", "--inputs", "my batch.npz")
    assert rows[0]["kind"] == "float64[1]"
    np.savez(project.folder / "wrong.npz", w=[0.5], x=[[2.0]])
    assert "'x', which is not a parameter" in project.fails(2, "check", "model.py:loss", "--inputs", "wrong.npz")
    assert "numpy.savez" in project.fails(2, "check", "model.py:loss", "--inputs", "model.py")


def test_findings(project):
    row, _ = table(project, 1, "staircase")
    assert (row["s2sad"], round(float(row["differences"])), row["verdict"]) == ("0", 1, "MISMATCH")
    assert {row["verdict"] for row in table(project, 1, "kink", "--args", "0.0")} == {"UNSURE"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["model.py:loss", "--args", "f64[3], f64[2,2]"], "loss itself fails on these arguments (ValueError"),
        (["model.py:loss", "--args", "f64[-1]"], "f64[-1] in --args is not a value"),
        (["model.py:noisy"], "another value at each call"),
    ],
)
def test_bad_usage(project, arguments, cause):
    assert cause in project.fails(2, "check", *arguments)


def test_a_custom_rule_is_never_dropped(project):
    assert {row["verdict"] for row in table(project, 1, "ruled")} == {"MISMATCH"}
    assert "define a function that calls it" in project.fails(2, "emit", "model.py:ruled")


def test_explain(project):
    assert "compiled" in project.s2sad("explain", "model.py:ruled").stdout
    done = project.s2sad("explain", "model.py:guarded", "--args", "f64")
    assert done.returncode == 0
    assert re.findall(r"^(\w+) \(.*model.py:\d+\): (\w+)", done.stdout, re.M) == [
        ("guarded", "general"),
        ("scalar", "compiled"),
    ]


@pytest.mark.parametrize("command", ["build", "check", "explain", "cache"])
def test_help_has_examples(project, command):
    assert f"\n  s2sad {command}" in project.s2sad(command, "--help").stdout.partition("examples:")[2]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour_and_progress(project):
    def on_a_terminal(*arguments):
        ours, theirs = os.openpty()
        environment = project.environment(TERM="xterm")
        environment.pop("NO_COLOR", None)
        command = [sys.executable, "-m", "s2sad", *arguments]
        with subprocess.Popen(command, cwd=project.folder, env=environment, stdout=theirs, stderr=theirs):
            os.close(theirs)
            shown = b""
            with contextlib.suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        return shown.decode().replace("\r\n", "\n")

    coloured = on_a_terminal("emit", "model.py:scalar", "--args", "f64")
    assert re.search(r"\x1b\[\d+mdef\x1b", coloured)
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == project.s2sad("emit", "model.py:scalar", "--args", "f64").stdout
    (project.folder / "pyproject.toml").write_text('[[tool.s2sad.modules]]\nfunction = "model:kink"\noutput = "d.py"')
    assert re.search(r"model:kink .*0%", on_a_terminal("build"))
