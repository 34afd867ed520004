"""Running the fenced blocks of a page of the manual, in order and in one folder.

| Block                              | What is done with it                                                        |
| python or toml, opening `# a.file` | Written to that file                                                        |
| python                             | Run. Unless it opens with an import, it continues the block before.         |
| `python output`, `text output`     | Looked for in what that printed                                             |
| console                            | Each `$` line is run, and must print the lines under it, or else succeed.   |
| yaml                               | Each of its s2sad commands is run.                                          |
| sh                                 | s2sad commands are run. The files and extras that others name must exist.   |

In expected text, `...` stands for anything. UPDATE_GOLDEN=1 rewrites a command's output where it has no `...`.
"""

import importlib.util
import os
import re
import subprocess
import sys
import tomllib

import pytest
from projects import ROOT

BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)
COMMANDS = f"""
python() {{ "{sys.executable}" "$@"; }}
s2sad() {{ python -P -m s2sad "$@"; }}
"""


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def require_extras(code):
    """Skip the test if another process could not run this code."""
    needed = {*re.findall(r"^ *(?:import|from) (\w+)", code, re.MULTILINE)}
    needed |= {"numba"} if re.search(r"jit=True|--jit", code) else set()
    for name in needed & {"matplotlib", "numba", "scipy", "sklearn"}:
        if importlib.util.find_spec(name) is None:
            pytest.skip(f"needs {name}")


def squeezed(text):
    """The widths of a table's columns depend on rounding errors."""
    return re.sub(r"(?<=\S) +(?=\s|$)|(?<=─)─", "", text).strip()


def assert_shows(printed, expected, *, whole):
    pattern = "(?s:.*?)".join(re.escape(squeezed(part)) for part in expected.split("..."))
    assert (re.fullmatch if whole else re.search)(pattern, squeezed(printed)), f"it printed:\n{printed}"


class Reader:
    """Does what a page says. `prelude` goes before each script."""

    def __init__(self, page, project, prelude=""):
        self.page, self.project, self.prelude = page, project, prelude
        self.script, self.expected = "", []

    def follow(self):
        require_extras("".join(text for kind, text in blocks_of(self.page) if kind in ("python", "console")))
        for kind, text in blocks_of(self.page):
            if name := re.match(r"# ([\w/]+\.(?:py|toml))\n", text):
                self.run_script()
                (self.project.folder / name[1]).write_text(text, encoding="utf-8")
            elif kind.endswith(" output"):
                self.expected.append(text)
            elif kind == "python":
                if text.startswith(("import ", "from ")):
                    self.run_script()
                self.script += text + "\n"
            elif kind != "diagram":
                self.run_script()
                {"console": self.console, "yaml": self.workflow, "sh": self.instructions}[kind](text)
        self.run_script()

    def shell(self, command):
        environment = self.project.environment(COLUMNS="120", GITHUB_OUTPUT="outputs")
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.run(["bash", "-c", COMMANDS + command], cwd=self.project.folder, env=environment, **options)

    def succeed(self, command):
        done = self.shell(command)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout

    def run_script(self):
        if self.script:
            (self.project.folder / "snippet.py").write_text(self.prelude + self.script, encoding="utf-8")
            assert_shows(self.succeed("python snippet.py"), "...".join(self.expected), whole=False)
        else:
            assert not self.expected, "no script comes before this output"
        self.script, self.expected = "", []

    def console(self, text):
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, _, expected = step.partition("\n")
            if expected and "..." not in expected.replace(", ...]", "") and os.environ.get("UPDATE_GOLDEN"):
                page, shown = self.page.read_text(encoding="utf-8"), self.succeed(command).rstrip()
                self.page.write_text(page.replace(step, f"{command}\n{shown}\n"), encoding="utf-8")
            elif expected:
                assert_shows(self.shell(command).stdout, expected, whole=True)
            else:
                self.succeed(command)

    def workflow(self, text):
        for command in re.findall(r"run: (.*\bs2sad .*)", text):
            self.succeed(command)
        for hook in re.findall(r"id: (s2sad-.*)", text):
            assert f"id: {hook}\n" in (ROOT / ".pre-commit-hooks.yaml").read_text()

    def instructions(self, text):
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert set(re.findall(r"'(?:\.|s2sad)\[(\w+)\]'", text)) <= set(extras)
        for path in re.findall(r"(?<![\w/])(?:tools|examples|tests)/[\w./-]+", text):
            assert (ROOT / path).exists(), path
        for command in re.findall(r"^(?:\w+=\S+ )*(?:python -m )?s2sad .*", text, re.MULTILINE):
            self.succeed(command)
