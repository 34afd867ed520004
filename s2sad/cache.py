"""Generated modules as real files, so that tracebacks and debuggers can show them."""

from __future__ import annotations

import hashlib
import linecache
import os
import tempfile
import types
import warnings
from pathlib import Path
from typing import Any

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("S2SAD_CACHE_DIR") or platformdirs.user_cache_dir("s2sad")).expanduser().absolute()


def load_module(name: str, text: str, supplied: dict[str, Any]) -> types.ModuleType:
    """What runs is always `text` itself, so a damaged or stale file cannot change a result."""
    content = text.encode()
    path = cache_folder() / f"{name[:60]}_{hashlib.sha256(content).hexdigest()[:16]}.py"
    try:
        _write(path, content)
    except OSError as error:
        warnings.warn(f"s2sad cannot write to its cache in {path.parent}: {error.strerror}", stacklevel=1)
        linecache.cache[str(path)] = (len(text), None, text.splitlines(keepends=True), str(path))
    module = types.ModuleType(path.stem)
    vars(module).update(supplied, __file__=str(path))
    exec(compile(text, path, "exec"), vars(module))
    return module


def _write(path: Path, content: bytes) -> None:
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".tmp", delete=False) as file:
        file.write(content)
    os.replace(file.name, path)
