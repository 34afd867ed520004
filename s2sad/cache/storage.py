"""The cache's folder: where it is, whether it may be used, and reading and writing whole files."""

from __future__ import annotations

import contextlib
import hashlib
import os
import warnings
from collections import defaultdict
from pathlib import Path

FORMAT = 1
"""Each format has a folder of its own, so files of another are never read."""
POLICIES = ("on", "frozen", "off")
DIGEST_LENGTH = 32

_unwritten: defaultdict[Path, dict[Path, bytes]] = defaultdict(dict)
"""By folder: what could not or may not be written, so that this process at least does not compile it twice."""
_warned: set[Path] = set()


def digest(content: bytes | str) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


def policy() -> str:
    given = os.environ.get("S2SAD_CACHE") or "on"
    if given not in POLICIES:
        raise ValueError(f"S2SAD_CACHE is {given!r}, but must be one of: {', '.join(POLICIES)}")
    return given


def cache_folder() -> Path:
    if given := os.environ.get("S2SAD_CACHE_DIR"):
        return Path(given).expanduser().absolute()
    import platformdirs  # It takes a fifth as long to import as all of s2sad.

    return platformdirs.user_cache_path("s2sad")


class Storage:
    def __init__(self) -> None:
        self.root, chosen = cache_folder(), policy()
        self.folder = self.root / f"s2sad-v{FORMAT}"
        self.frozen = chosen == "frozen"
        self.readable = chosen != "off" and (bool(os.environ.get("S2SAD_CACHE_DIR")) or self._make_private())
        self.writable = self.readable and not self.frozen

    def _make_private(self) -> bool:
        """The cache holds code that is run, so the default folder must be this user's alone."""
        try:
            if not self.frozen:
                self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.name == "posix" and self.root.exists():
                status = self.root.stat()
                if status.st_uid != os.getuid():
                    raise PermissionError(0, "it belongs to another user")
                if status.st_mode & 0o077:
                    self.root.chmod(0o700)
        except OSError as error:
            self._warn(error)
            return False
        return True

    def read(self, path: Path) -> bytes | None:
        if path in _unwritten[path.parent] and not self.frozen:
            return _unwritten[path.parent][path]
        try:
            return path.read_bytes() if self.readable else None
        except OSError:
            return None

    def files_in(self, folder: Path, suffix: str) -> list[Path]:
        """The most recently used first."""
        times = {}
        with contextlib.suppress(OSError):
            for path in folder.iterdir() if self.readable else ():
                with contextlib.suppress(OSError):
                    times[path] = path.stat().st_mtime_ns
        kept = [] if self.frozen else list(_unwritten[folder])
        return [path for path in (*kept, *sorted(times, key=times.__getitem__, reverse=True)) if path.suffix == suffix]

    def write(self, path: Path, content: bytes) -> bool:
        """Whether the content is now on disk. A reader sees the old file or the new one, never a part."""
        if path not in _unwritten[path.parent] and self.read(path) == content:
            self.mark_used(path)
            return True
        if self.writable:
            draft = path.with_name(f"{os.urandom(DIGEST_LENGTH // 2).hex()}.tmp")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(content)
                draft.replace(path)
            except OSError as error:
                self.remove(draft)
                self._warn(error)
            else:
                _unwritten[path.parent].pop(path, None)
                return True
        _unwritten[path.parent][path] = content
        return False

    def mark_used(self, path: Path) -> None:
        if self.writable:
            with contextlib.suppress(OSError):
                os.utime(path)

    def remove(self, path: Path) -> None:
        if self.writable:
            with contextlib.suppress(OSError):
                path.unlink()

    def module_path(self, entry: str, text_digest: str) -> Path:
        return self.folder / "modules" / f"{file_title(entry)}-{text_digest}.py"

    def _warn(self, error: OSError) -> None:
        if self.root not in _warned:
            _warned.add(self.root)
            warnings.warn(f"s2sad cannot write to its cache in {self.root}: {error.strerror}", stacklevel=1)


def file_title(name: str) -> str:
    """A part of a file's name that every file system takes."""
    return "".join(c if c.isascii() and c.isalnum() else "_" for c in name[-48:])
