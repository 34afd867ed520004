"""A user's folder, and the real commands and processes that run in it."""

import compileall
import functools
import json
import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import s2sad

ROOT = Path(__file__).parents[1]
PACKAGE = Path(s2sad.__file__).parent
RUNNER = """
import importlib, pickle, sys
sys.modules.update(dict.fromkeys(["s2sad", "gast", "astor"]))
module, name, calls = pickle.load(sys.stdin.buffer)
function, results = getattr(importlib.import_module(module), name), []
for args in calls:
    try:
        results.append(function(*args))
    except TypeError as error:
        results.append(error)
pickle.dump(results, sys.stdout.buffer)
"""


@functools.cache
def compile_package():
    """Where Python is told to write no bytecode, each process would spend most of its time compiling s2sad."""
    compileall.compile_dir(PACKAGE, quiet=2)
    compileall.compile_dir(PACKAGE / "templates", quiet=2)


class Project:
    def __init__(self, folder, cache=None):
        compile_package()
        self.folder, self.cache = folder, cache or folder / ".cache"

    def environment(self, **variables):
        own = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "S2SAD_CACHE_DIR": str(self.cache)}
        return {**os.environ, **own, "S2SAD_CACHE": "on", **variables}

    def edit(self, name, old, new):
        path = self.folder / name
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new), encoding="utf-8")

    def python(self, script, **variables):
        command = [sys.executable, "-c", "import json, sys, numpy as np, s2sad\n" + textwrap.dedent(script)]
        environment = self.environment(**variables)
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, encoding="utf-8")

    def result(self, script, **variables):
        """What a new process prints, read as JSON. It must warn of nothing."""
        done = self.python(script, **variables)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return json.loads(done.stdout)

    def cached(self, pattern="*"):
        return sorted(path for path in self.cache.rglob(pattern) if path.is_file())

    def write(self, name, source):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("import numpy as np\n" + textwrap.dedent(source), encoding="utf-8")
        return path

    def s2sad(self, *arguments, **variables):
        environment = self.environment(**variables)
        command = [sys.executable, "-P", "-m", "s2sad", *arguments]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, encoding="utf-8")

    def emit(self, target, *options, output="emitted.py"):
        done = self.s2sad("emit", target, *options, "-o", output)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        return (self.folder / output).read_text(encoding="utf-8")

    def fails(self, status, *arguments):
        done = self.s2sad(*arguments)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    def call(self, name, *calls, module="emitted", path="."):
        """The result of each call, or the TypeError that it raised."""
        done = subprocess.run(
            [sys.executable, "-P", "-B", "-W", "error", "-c", RUNNER],
            input=pickle.dumps((module, name, calls)),
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr.decode()
        return pickle.loads(done.stdout)
