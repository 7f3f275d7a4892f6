"""Local files and folders that appear whole or not at all."""

import glob
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def scratch_path(target: Path) -> Path:
    """A hidden, unique sibling of `target`: on the same file system, so that renaming is atomic."""
    return target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def scratch_beside(target: Path, *, folder: bool = False, sweep: bool = True) -> Iterator[Path]:
    """Yield a new file or folder at `scratch_path`, and remove it at the end.

    It is locked while in use, so `sweep` can tell those that killed writers of the same target
    left, and removes them.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    pattern = f".{glob.escape(target.name[:100])}.{'?' * 12}.partial"
    for other in target.parent.glob(pattern) if sweep else ():
        with suppress(OSError), _locked(other):
            _remove(other)
    scratch = scratch_path(target)
    with ExitStack() as stack:
        stack.callback(_remove, scratch)
        scratch.mkdir() if folder else scratch.touch()
        with suppress(OSError):  # Where there are no locks, nothing is swept either.
            stack.enter_context(_locked(scratch))
        yield scratch


@contextmanager
def atomic_file(target: Path, *, sweep: bool = True) -> Iterator[Path]:
    """Yield a path to write. It replaces `target` if the block succeeds, and is removed if not."""
    with scratch_beside(target, sweep=sweep) as scratch:
        yield scratch
        _flush(scratch)
        scratch.replace(target)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill. It becomes `target`, which must be absent or empty, on success."""
    with scratch_beside(target, folder=True) as scratch:
        yield scratch
        for path in scratch.rglob("*"):
            if path.is_file():
                _flush(path)
        if target.is_dir():
            target.rmdir()
        scratch.rename(target)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Raises `OSError` if another holds the lock. The system frees it when its process dies."""
    if sys.platform == "win32":
        raise OSError("no advisory locks")
    import fcntl

    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    # Otherwise a power cut can leave the new name on an empty file.
    with path.open("rb+") as file:
        os.fsync(file.fileno())
