"""Numba compilation, with a cache on disk."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from crmt.jit.cache import KernelCache

logger = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (crmt[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def source_digest(path: Path, root: Path = Path(__file__).parents[2]) -> str:
    """A digest of a module and of all that it imports from crmt, however indirectly."""
    source = path.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for module, names in _IMPORT.findall(source):
        folder = root / module.replace(".", "/")
        inside = (folder / name for name in re.findall(r"\w+", names))
        for imported in inside if folder.is_dir() else [folder]:
            if (file := imported.with_suffix(".py")).is_file():
                digest.update(source_digest(file, root).encode())
    return digest.hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk for later runs."""
    digest = source_digest(Path(function.__code__.co_filename))
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = KernelCache(function, digest)
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing.

    Such code needs no reference counts, which would cost more than a table look-up does.
    """
    # Unlike `njit`, this compiles one version for all constant arguments of a type.
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


def tiny_step(function: Function) -> Function:
    """A step of an inner loop, where a call would cost more than the work."""
    compile_inline = register_jitable(error_model="numpy", _nrt=False, forceinline=True)
    return cast(Function, compile_inline(function))


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Tells someone who waits at a terminal why the first run is slow."""

    is_due = True

    def on_start(self, _: object) -> None:
        if self.is_due and sys.stderr and sys.stderr.isatty():
            logger.info("compiling for this machine, once; it takes most of a minute")
        self.is_due = False

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
