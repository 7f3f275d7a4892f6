"""The strings that a translation may be, each leading to a concept. Three flat arrays hold them."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.baselines.boguslav.translation.strings import END_BYTE, bytes_of
from crmt.components.neural.arrays import ranges
from crmt.jit.types import Ints
from crmt.storage.arrays import load_array, save_array

ROOT = 0
NOWHERE = -1


@dataclass(frozen=True)
class Trie:
    """Nodes are numbered level by level, so a node's children are a run of numbers."""

    letters: Ints
    """The byte that leads to each node."""
    links: Ints
    """A node's first child; or its concept, if END_BYTE leads to it."""
    sizes: Ints
    """How many children it has."""

    @classmethod
    def build(cls, strings: pa.Array, concepts: Ints) -> Self:
        """Of equal strings, the first gives the concept. None may hold END_BYTE."""
        order = pc.sort_indices(strings).to_numpy()
        content, starts, lengths = bytes_of(strings)
        content = content if len(content) else np.zeros(1, np.uint8)
        positions, ends, concepts = starts[order], (starts + lengths)[order], concepts[order]
        parents = np.zeros(len(order), np.int64)
        letters, links = [np.zeros(1, np.uint8)], [np.zeros(1, np.int32)]
        sizes, count = [], 1
        while len(parents):
            letter = np.where(positions < ends, content.take(positions, mode="clip"), END_BYTE)
            is_new = np.diff(parents * 256 + letter, prepend=-1) != 0
            size = np.bincount(parents[is_new], minlength=len(letters[-1]))
            links[-1][size > 0] = (count + np.cumsum(size) - size)[size > 0]
            sizes.append(size.astype(np.uint8))
            letters.append(letter[is_new].astype(np.uint8))
            links.append(concepts[is_new].astype(np.int32))
            count += len(letters[-1])
            going = letter != END_BYTE
            parents = (np.cumsum(is_new) - 1)[going]
            positions, ends, concepts = positions[going] + 1, ends[going], concepts[going]
        sizes.append(np.zeros(len(letters[-1]), np.uint8))
        return cls(np.concatenate(letters), np.concatenate(links), np.concatenate(sizes))

    def children(self, nodes: Ints) -> tuple[Ints, Ints]:
        """For each child of these nodes, its parent's position and its number. NOWHERE has none."""
        sizes = np.where(nodes == NOWHERE, 0, self.sizes[nodes]).astype(np.int64)
        children, parents = ranges(self.links[nodes], sizes)
        return parents, children

    def concepts_at(self, ends: Ints) -> Ints:
        """The concepts of nodes that close a string; -1 for NOWHERE."""
        return np.where(ends == NOWHERE, -1, self.links[ends])

    def save(self, folder: Path) -> None:
        for field in fields(self):
            save_array(folder, f"translation.{field.name}", getattr(self, field.name))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder, f"translation.{field.name}") for field in fields(cls)))
