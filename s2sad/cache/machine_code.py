"""Numba's output for the kernels of a native module. Numba's own cache goes by file times and paths."""

from __future__ import annotations

import functools
import pickle
import sys
import types
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config, serialize
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from s2sad.cache.entries import FROZEN_ADVICE
from s2sad.cache.keys import environment
from s2sad.cache.storage import DIGEST_LENGTH, Storage, digest, file_title
from s2sad.errors import CacheMiss

CODE_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "ENABLE_AVX",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)


@functools.cache
def target() -> dict[str, str]:
    triple, cpu, features = cpu_target.target_context.codegen().magic_tuple()
    settings = [repr(getattr(config, name, None)) for name in CODE_SETTINGS]
    return {
        "CPU": f"{cpu}-{digest(repr((triple, features, settings)))[:8]}",
        "Numba": numba.__version__,
        "llvmlite": llvmlite.__version__,
    }


class MachineCode:
    """What the cache has for one loaded module, whose name holds the digest of its text."""

    def __init__(self, module: types.ModuleType, title: str) -> None:
        self.module, self.title = module, title

    def serve_kernels(self) -> None:
        module = self.module
        # Numba imports the module by name when it loads code. One that is loaded twice shares the first one's kernels.
        first = sys.modules.setdefault(module.__name__, module)
        for name, kernel in list(vars(first).items()):
            # What only native code calls is linked into its callers.
            if isinstance(kernel, Dispatcher) and not kernel.targetoptions.get("no_cpython_wrapper"):
                vars(kernel)["_cache"] = _KernelCache(self, name)
                setattr(module, name, kernel)

    def known_failure(self) -> str | None:
        """So that a frozen cache does not miss for ever on what Numba cannot compile."""
        content = self.read("failure")
        return content.decode() if content else None

    def keep_failure(self, reason: str) -> None:
        self.write("failure", reason.encode())

    def read(self, key: str) -> bytes | None:
        storage = Storage()
        path = self._path(storage, key)
        content = storage.read(path) or b""
        if content[:DIGEST_LENGTH] != _seal(path, content[DIGEST_LENGTH:]):
            return None
        storage.mark_used(path)
        return content[DIGEST_LENGTH:]

    def write(self, key: str, content: bytes) -> None:
        storage = Storage()
        path = self._path(storage, key)
        storage.write(path, _seal(path, content) + content)

    def _path(self, storage: Storage, key: str) -> Path:
        whole = digest(repr((self.module.__name__, key, target(), environment())))
        return storage.folder / "native" / f"{file_title(self.title.rpartition('.')[2])}-{whole}.bin"


def _seal(path: Path, content: bytes) -> bytes:
    return digest(path.name.encode() + content).encode()


class _KernelCache:
    """What Numba's dispatchers expect of a cache."""

    cache_path = None

    def __init__(self, code: MachineCode, kernel: str) -> None:
        self.code, self.kernel = code, kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        content, storage = self.code.read(f"{self.kernel}{signature}"), Storage()
        if content is None and storage.frozen:
            made_for = ", ".join(f"{part} {value}" for part, value in target().items())
            raise CacheMiss(
                f"S2SAD_CACHE=frozen, but {self.code.title} would be compiled: the cache has no sound machine code "
                f"for {made_for} and the argument types {signature}.\n{FROZEN_ADVICE.format(storage.root)}"
            )
        if content is None:
            return None
        # Numba would load all its typing and lowering rules here, which compiled code has no use for.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.lifted and not result.library.has_dynamic_globals:
            # The annotation is a listing for people, with the paths of this machine in it.
            self.code.write(f"{self.kernel}{signature}", serialize.dumps(result._replace(type_annotation="")._reduce()))

    def flush(self) -> None:
        """Entries are found by content, so none is ever out of date."""
