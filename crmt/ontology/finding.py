"""Finding concepts by an id as a person types it, by a cross-reference, or in the hierarchy."""

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.ids import OBO_IRI, to_curie
from crmt.jit.hashing import key_of
from crmt.jit.types import Ints
from crmt.ontology.index import Index

Concepts: TypeAlias = Index | pa.Table
"""A set's index, or a table with its `id` and `label` columns and perhaps `xrefs`."""

# Other names that vocabularies have for a prefix.
_SAME_PREFIX = {"msh": "mesh", "mim": "omim", "umls_cui": "umls", "ncbi_gene": "ncbigene"}


@lru_cache(maxsize=2**16)
def split_id(typed: str) -> tuple[str, str]:
    """`("cl", "0000540")` for `CL:0000540`, `cl:0000540`, `CL_0000540` and its IRI."""
    typed = "".join(typed.split())
    curie = to_curie(typed if ":" in typed else OBO_IRI + typed)
    if "://" in curie:
        return "", typed
    name, _, local = curie.partition(":")
    return usual_prefix(name), local


def usual_prefix(name: str) -> str:
    return _SAME_PREFIX.get(name.lower(), name.lower())


def prefixes_of(ids: pa.Array) -> dict[str, list[str]]:
    """The prefixes that some ids have, each under its usual name in lower case."""
    parts = pc.split_pattern(ids, ":", max_splits=1)
    found: dict[str, list[str]] = {}
    for name in pc.unique(pc.list_element(parts.filter(pc.match_substring(ids, ":")), 0)):
        found.setdefault(usual_prefix(name.as_py()), []).append(name.as_py())
    return found


class Finder:
    def __init__(self, concepts: Concepts) -> None:
        self._index = concepts if isinstance(concepts, Index) else None
        self.table: pa.Table = pa.table(self._index.concepts) if self._index else concepts

    @cached_property
    def prefixes(self) -> dict[str, list[str]]:
        return prefixes_of(self.table["id"])

    def _spelled(self, typed: str) -> str:
        name, local = split_id(typed)
        return f"{self.prefixes[name][0]}:{local}" if name in self.prefixes else typed

    def find(self, typed: Collection[str]) -> dict[str, tuple[str, str, int]]:
        """The id, label and number of the concept that each id or former id names."""
        texts = list(typed)
        spelled = [self._spelled(text) for text in texts]
        if not self._index:
            found = pc.index_in(pa.array(spelled, pa.string()), self.table["id"].combine_chunks())
            numbers = found.fill_null(-1).to_numpy()
        elif len(entries := self._index.ids.entries):
            keys = np.array([*map(key_of, spelled)], np.uint64)
            entries = entries[entries["key"].searchsorted(keys).clip(max=len(entries) - 1)]
            numbers = np.where(entries["key"] == keys, entries["concept"], -1)
        else:
            return {}
        known = np.flatnonzero(numbers >= 0)
        ids, labels = (
            self.table[name].take(numbers[known]).to_pylist() for name in ("id", "label")
        )
        rows = zip(ids, labels, numbers[known].tolist(), strict=True)
        return {texts[at]: row for at, row in zip(known.tolist(), rows, strict=True)}

    def number_of(self, typed: str) -> int:
        """The number of the concept with this id or former id; -1 if there is none."""
        assert self._index
        number = self._index.number_of(to_curie(typed))
        return number if number >= 0 else self._index.number_of(self._spelled(typed))

    def references(self, column: str = "xrefs") -> pa.Table:
        """A row for each cross-reference, with the `number` and the `id` of its concept."""
        empty = pa.chunked_array([], pa.list_(pa.string()))
        lists = (
            self.table[column] if column in self.table.column_names else empty
        ).combine_chunks()
        numbers = pc.list_parent_indices(lists)
        ids = self.table["id"].take(numbers)
        return pa.table({"number": numbers, "id": ids, "xref": lists.flatten()})

    @cached_property
    def _sorted_references(self) -> tuple[pa.Table, dict[str, list[str]]]:
        table = self.references().sort_by("xref").combine_chunks()
        return table, prefixes_of(table["xref"])

    def referring_to(self, typed: str) -> int:
        """The number of the first concept that has this cross-reference; -1 if there is none."""
        (table, prefixes), (name, local) = self._sorted_references, split_id(typed)
        xrefs = table["xref"]
        for xref in (f"{spelling}:{local}" for spelling in prefixes.get(name, ())):
            row = bisect_left(xrefs, xref, key=lambda each: each.as_py())
            if row < len(xrefs) and xrefs[row].as_py() == xref:
                return int(table["number"][row].as_py())
        return -1

    def relatives(self, number: int, *, upwards: bool) -> list[int]:
        """The numbers of a concept's ancestors or descendants, the nearest first."""
        children, parents = self._edges
        sources, targets = (children, parents) if upwards else (parents, children)
        is_seen = np.zeros(len(self.table), bool)
        level, found = np.array([number]), []
        while len(level):
            is_seen[level] = True
            level = np.unique(targets[np.isin(sources, level)])
            level = level[~is_seen[level]]
            found += level.tolist()
        return found

    @cached_property
    def _edges(self) -> tuple[Ints, Ints]:
        edges = self.references("parents")
        parents = pc.index_in(edges["xref"], self.table["id"].combine_chunks()).fill_null(-1)
        children, numbers = edges["number"].to_numpy(), parents.to_numpy()
        return children[numbers >= 0], numbers[numbers >= 0]
