"""Copying what native code imports to beside a built module, so that it runs without s2sad."""

from __future__ import annotations

import importlib.resources
import textwrap

from s2sad.printer.imports import import_groups

RUNTIME, COPY = "s2sad.native.runtime", "_s2sad_runtime"
NOTICE = "# Copied from s2sad by `s2sad build`, for the native modules beside this folder. Do not edit."


def import_block(statements: list[str]) -> list[str]:
    """The groups of imports. Whether the module will be in a package is known only when it is imported."""
    own = [line.replace(RUNTIME, COPY) for line in statements if RUNTIME in line]
    groups = import_groups(line for line in statements if RUNTIME not in line)
    if not own:
        return groups
    absolute = textwrap.indent("\n".join(import_groups(own)), "    ")
    return [*groups, f"if __package__:\n{absolute.replace(f'from {COPY}', f'from .{COPY}')}\nelse:\n{absolute}"]


def runtime_files() -> dict[str, str]:
    """The text of each file of the copy, by its path from the module's folder. The lint rules for it are s2sad's."""
    files = sorted(importlib.resources.files(RUNTIME).iterdir(), key=lambda file: file.name)
    texts = {file.name: file.read_text(encoding="utf-8") for file in files if file.name.endswith(".py")}
    return {f"{COPY}/{name}": _relocated(text) for name, text in texts.items()}


def _relocated(text: str) -> str:
    relative = text.replace(f"from {RUNTIME}.", "from .").replace(f"from {RUNTIME} ", "from . ")
    return f"{NOTICE}\n# fmt: off\n# ruff: noqa\n{relative}"
