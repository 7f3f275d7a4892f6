"""Local files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def scratch_path(target: Path) -> Path:
    """A hidden, unique sibling of `target`: on the same file system, so that renaming is atomic."""
    return target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `target` if the block succeeds, and is removed if not."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_path(target)
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill. It becomes `target`, which must be absent or empty, on success."""
    scratch = scratch_path(target)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for path in scratch.rglob("*"):
            if path.is_file():
                _flush(path)
        if target.is_dir():
            target.rmdir()
        scratch.rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _flush(path: Path) -> None:
    # Otherwise a power cut can leave the new name on an empty file.
    with path.open("rb+") as file:
        os.fsync(file.fileno())
