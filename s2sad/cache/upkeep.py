"""Listing and removing the cache's files. Only those that s2sad names as its own are ever touched."""

from __future__ import annotations

import contextlib
import importlib.util
import re
import time
from collections.abc import Iterator
from pathlib import Path

from s2sad.cache.keys import environment
from s2sad.cache.storage import DIGEST_LENGTH, FORMAT, cache_folder

DIGEST = f"[0-9a-f]{{{DIGEST_LENGTH}}}"
OWN_FOLDER = re.compile(rf"s2sad-v\d+(/(modules|native|entries(/\w*-{DIGEST})?))?")
OWN_FILE = re.compile(rf"(\w*-)?{DIGEST}\.(json|py|bin|tmp)")
PARTS = {".json": "entries", ".py": "modules", ".bin": "native kernels"}
LONGEST_WRITE = 3600
"""In seconds. An older draft was left by a process that died."""


def _own_folders(folder: Path | None = None) -> Iterator[Path]:
    """The innermost first."""
    root = cache_folder()
    for path in (folder or root).glob("*"):
        if OWN_FOLDER.fullmatch(path.relative_to(root).as_posix()) and path.is_dir() and not path.is_symlink():
            yield from _own_folders(path)
            yield path


def own_files() -> Iterator[Path]:
    return (path for folder in _own_folders() for path in folder.glob("*") if OWN_FILE.fullmatch(path.name))


def _is_current(path: Path) -> bool:
    return path.relative_to(cache_folder()).parts[0] == f"s2sad-v{FORMAT}"


def totals() -> dict[str, tuple[int, int]]:
    """The number of files of each sort, and their size."""
    sizes: dict[str, list[int]] = {part: [] for part in PARTS.values()}
    for path in own_files():
        part = PARTS.get(path.suffix, "drafts") if _is_current(path) else "files of other formats"
        with contextlib.suppress(FileNotFoundError):
            sizes.setdefault(part, []).append(path.stat().st_size)
    return {part: (len(each), sum(each)) for part, each in sizes.items()}


def unused_files(days: int) -> list[Path]:
    found = []
    for path in own_files():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > (LONGEST_WRITE if path.suffix == ".tmp" else days * 86400):
                found.append(path)
    return found


def remove(files: list[Path]) -> int:
    """Gives the bytes freed. A folder goes only once it is empty."""
    size = 0
    for path in files:
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
            path.unlink()
    for folder in list(_own_folders()):
        with contextlib.suppress(OSError):
            folder.rmdir()
    return size


def ci_key() -> str:
    """Differs wherever an entry of one installation would be of no use to the other."""
    versions = environment()
    parts = [f"s2sad-v{FORMAT}", versions.pop("s2sad"), f"numpy{versions.pop('NumPy')}", *versions.values()]
    if importlib.util.find_spec("scipy"):
        parts.append(f"scipy{importlib.import_module('scipy').__version__}")
    if importlib.util.find_spec("numba"):
        from s2sad.cache.machine_code import target

        parts += [f"{part.lower()}{value}" if part != "CPU" else value for part, value in target().items()]
    return re.sub(r"[^\w.-]", "_", "-".join(parts))
