"""Array routines that several of the networks and the papers' CRF use."""

import hashlib
from collections.abc import Iterable

import numpy as np

from crmt.jit.types import Array, Ints, Keys

ABSENT = 0
"""The embedding row of a feature that is lacking, dropped out or unknown. It is all zeros."""


def embedding_rows(keys: Keys, known: Keys) -> Ints:
    """Each key's position in `known`, which is sorted and starts with 0; else ABSENT."""
    rows = known.searchsorted(keys).clip(max=len(known) - 1)
    return np.where(known[rows] == keys, rows, ABSENT).astype(np.int32)


def ranges(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The numbers of all the ranges in a row, and beside each the range that it is from."""
    owners = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(owners)) + (starts + sizes - sizes.cumsum())[owners], owners


def digest_arrays(arrays: Iterable[Array | None]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        if array is not None:
            digest.update(array.tobytes())
    return digest.hexdigest()
