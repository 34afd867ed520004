"""Reading the [tool.s2sad] table of pyproject.toml."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from s2sad.cli.emit import MODES, Recipe
from s2sad.cli.usage import UsageError, suggestion

NAME = "pyproject.toml"
TEXT, TEXTS = "a string", "a string or a list of strings"
KEYS = {"function": TEXT, "wrt": TEXTS, "output": TEXT, "mode": TEXT, "args": TEXTS, "jit": "true or false"}
KEYS |= {"target": TEXT}
TARGETS = ("numpy", "cuda")
REQUIRED = ("function", "output")


@dataclass(frozen=True)
class Wanted:
    """One [[tool.s2sad.modules]]. Its paths are relative to the folder of pyproject.toml."""

    function: str
    output: Path
    recipe: Recipe


def find_config() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / NAME).is_file():
            return folder / NAME
    raise UsageError(f"there is no {NAME} in this folder or above it")


def read_config(path: Path) -> list[Wanted]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8, which TOML requires: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None
    tool = document.get("tool")
    table = tool.get("s2sad", {}) if isinstance(tool, dict) else {}
    if isinstance(table, dict):
        _require_known(table, ["modules"], f"{path}: [tool.s2sad]")
    entries = table.get("modules") if isinstance(table, dict) else None
    if not entries or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UsageError(f"{path} lists no modules: add a [[tool.s2sad.modules]] table, with two pairs of brackets")
    wanted = [_wanted(entry, f"{path}: module {number}") for number, entry in enumerate(entries, 1)]
    outputs = [(path.parent / each.output).resolve() for each in wanted]
    for each, output in zip(wanted, outputs, strict=True):
        if outputs.count(output) > 1:
            raise UsageError(f"{path}: two modules have the output {each.output}")
    return wanted


def _require_known(table: dict[str, Any], known: list[str], where: str) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"{where} has the unknown key {key!r}{suggestion(key, known)}")


def _wanted(entry: dict[str, Any], where: str) -> Wanted:
    _require_known(entry, list(KEYS), where)
    for key in REQUIRED:
        if key not in entry:
            raise UsageError(f"{where} lacks the key {key!r}")
    for key, value in entry.items():
        items = value if isinstance(value, list) and KEYS[key] == TEXTS else [value]
        if not all(isinstance(item, bool if key == "jit" else str) for item in items):
            raise UsageError(f"{where}: {key} must be {KEYS[key]}, not {value!r}")
    mode, output = entry.get("mode", "reverse"), Path(entry["output"])
    if mode not in MODES:
        raise UsageError(f"{where} has the unknown mode {mode!r}{suggestion(mode, MODES)}")
    target, jit = entry.get("target", "numpy"), entry.get("jit", False)
    if target not in TARGETS:
        raise UsageError(f"{where} has the unknown target {target!r}{suggestion(target, TARGETS)}")
    if jit and target == "cuda":
        raise UsageError(f'{where}: jit adds Numba code for the CPU, and target = "cuda" has its own kernels: drop jit')
    if output.suffix != ".py":
        raise UsageError(f"{where}: output must be the path of a .py file, not {entry['output']!r}")
    joined = {key: ", ".join(value) if isinstance(value, list) else value for key, value in entry.items()}
    return Wanted(entry["function"], output, Recipe(mode, joined.get("wrt"), joined.get("args", ""), jit, target))
