"""Checksums of local files, and fingerprints of settings."""

import hashlib
import json
from pathlib import Path

from pydantic_core import to_jsonable_python


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*ingredients: object) -> str:
    """A digest of settings and of whatever JSON can hold."""
    text = json.dumps(to_jsonable_python(ingredients), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
