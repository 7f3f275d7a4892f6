"""Checksums of local files, and fingerprints of settings."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_jsonable_python

from crmt.storage.cache import cache_folder

_LEAST_REMEMBERED_BYTES = 1 << 20
# A file that changes twice within its file system's tick keeps its times.
_COARSEST_TICK_SECONDS = 2


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_sha256(path: Path, checksum: str) -> bool:
    """A large file that passes is noted in the cache, and read again only once it has changed."""
    status = path.stat()
    stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    note = cache_folder() / "checked" / fingerprint(checksum, stamp)
    is_large = status.st_size >= _LEAST_REMEMBERED_BYTES
    with suppress(OSError):
        if is_large and note.exists():
            return True
    is_settled = time.time() - status.st_ctime > _COARSEST_TICK_SECONDS
    if sha256_of(path) != checksum:
        return False
    if is_large and is_settled:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
    return True


def fingerprint(*ingredients: object) -> str:
    """A digest of settings and of whatever JSON can hold."""
    text = json.dumps(to_jsonable_python(ingredients), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
