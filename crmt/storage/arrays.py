"""Arrays on disk: memory-mapped, so that the workers of a node share them, and never pickled."""

from pathlib import Path

import numpy as np

from crmt.jit.tables import Table, open_table
from crmt.jit.types import Array


def save_array(folder: Path, name: str, array: Array) -> None:
    np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_array(folder: Path, name: str) -> Array:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def save_table(folder: Path, name: str, table: Table) -> None:
    save_array(folder, f"{name}.entries", table.entries)
    save_array(folder, f"{name}.buckets", table.buckets)


def load_table(folder: Path, name: str) -> Table:
    return open_table(load_array(folder, f"{name}.entries"), load_array(folder, f"{name}.buckets"))
