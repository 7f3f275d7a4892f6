"""Arrays on disk: memory-mapped, so that the workers of a node share them, and never pickled."""

from pathlib import Path

import numpy as np

from crmt.jit.tables import Table, open_table, read_only
from crmt.jit.types import Array


def save_array(folder: Path, name: str, array: Array) -> None:
    np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_array(folder: Path, name: str) -> Array:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def save_table(folder: Path, name: str, table: Table) -> None:
    for field, array in table._asdict().items():
        save_array(folder, f"{name}.{field}", array)


def load_table(folder: Path, name: str) -> Table:
    entries, buckets = load_array(folder, f"{name}.entries"), load_array(folder, f"{name}.buckets")
    if not (folder / f"{name}.sieve.npy").is_file():
        return open_table(entries, buckets)
    # A copy gets large pages, which suit its scattered reads.
    return Table(entries, buckets, read_only(load_array(folder, f"{name}.sieve").copy()))
