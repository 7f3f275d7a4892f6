"""Compiled kernels on disk. No fault of this cache stops a run: the kernel is compiled again.

Numba's own cache needs a writable folder even to read, trusts damaged files, and numbers its files
through a shared index, so that nodes with different CPUs can take each other's code. Here each file
is named for all that its code depends on, carries a checksum and appears whole.
"""

import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

logger = logging.getLogger(__name__)

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel_folders() -> list[Path]:
    """All of them are read, and the first that can be written gets new files."""
    named = os.environ.get("NUMBA_CACHE_DIR")
    users = os.environ.get("CRMT_CACHE") or platformdirs.user_cache_dir("crmt")
    beside = Path(__file__).parent / "__pycache__"
    return [Path(folder, "kernels") for folder in (named, beside, users) if folder]


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], source_digest: str) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        versions = numba.__version__, np.__version__, sys.implementation.cache_tag
        self._key = source_digest, function.__code__.co_firstlineno, cells, versions

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Not `context.refresh()`, which imports the whole compiler and SciPy.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in kernel_folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if hashlib.sha256(code).digest() == checksum:
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Its code holds addresses of this process.
            return
        name = self._file_name(signature, compiled.codegen)
        code = serialize.dumps(compiled._reduce())
        for folder in kernel_folders():
            scratch = folder / f".{uuid.uuid4().hex}.partial"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                scratch.write_bytes(hashlib.sha256(code).digest() + code)
                scratch.replace(folder / name)
                return
            except OSError as error:
                problem = f"{folder}: {error.strerror}"
                with suppress(OSError):
                    scratch.unlink()
        _warn_once(problem)

    def _file_name(self, signature: Any, generator: Any) -> str:
        # The tuple names the platform, the CPU and its features.
        key = repr((self._key, signature, generator.magic_tuple()))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"


@cache
def _warn_once(problem: str) -> None:
    logger.warning(
        "compiled code cannot be kept (%s), so every run will compile it again. Set "
        "NUMBA_CACHE_DIR to a folder that can be written.",
        problem,
    )
