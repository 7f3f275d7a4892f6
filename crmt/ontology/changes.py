"""An index cut down to some of its concepts, or extended by another's."""

from collections.abc import Container, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from crmt.jit.tables import read_only, sorted_table
from crmt.jit.types import Ints, Records
from crmt.ontology import lexicon
from crmt.ontology.index import DETAILS, Index


def only_concepts(index: Index, concepts: Iterable[str]) -> Index:
    """The index with these concepts alone, each as the ranker knew it in the whole.

    Their nearest kept ancestors stand in for their parents.
    """
    kept = np.setdiff1d([index.number_of(concept) for concept in concepts], [-1]).astype(np.int32)
    rows = index.concepts.take(kept).to_pylist()
    ids = {row["id"] for row in rows}
    for row in rows:
        row["parents"] = _kept_ancestors(index, row["id"], ids)
    texts = [text for row in rows for text in (row["label"], *row["synonyms"])]
    own = lexicon.build_lexicon(texts, np.zeros(len(texts), lexicon.NAME)).entries
    numbers = np.full(len(index.traits), -1, np.int32)
    numbers[kept] = range(len(kept))
    entries = index.names.entries
    is_word = entries["concept"] == lexicon.NO_CONCEPT
    is_kept = ~is_word & (numbers[entries["concept"]] >= 0)
    is_kept[is_word] = np.isin(entries["key"][is_word], own["key"])
    # Definitions are the vocabulary's running text.
    columns = [name for name in index.concepts.schema.names if name != "definition"]
    part = Index.of(
        pa.RecordBatch.from_pylist(rows, index.concepts.schema).select(columns),
        sorted_table(_renumbered(entries[is_kept], numbers)),
    )
    traits = part.traits.copy()
    traits["has_children"] = index.traits["has_children"][kept]
    return replace(part, traits=read_only(traits), is_partial=True)


def extended(index: Index, more: Index) -> Index:
    """The concepts of both. One that both have gains the other's names, parents and ids."""
    rows = _all_columns(more).to_pylist()
    numbers = np.array([index.number_of(row["id"]) for row in rows], np.int32)
    old = _all_columns(index)
    order = np.arange(len(old) + np.count_nonzero(numbers < 0))
    for row, number in zip(rows, numbers.tolist(), strict=True):
        if number >= 0:
            known = old.slice(number, 1).to_pylist()[0]
            row["synonyms"] += [row["label"]] if row["label"] != known["label"] else []
            for name, value in known.items():
                is_list = isinstance(value, list)
                row[name] = (
                    list(dict.fromkeys(value + row[name])) if is_list else value or row[name]
                )
    numbers[numbers < 0] = order[len(old) :]
    order[numbers] = len(old) + np.arange(len(rows))
    both = pa.concat_tables([old, pa.Table.from_pylist(rows, old.schema)]).take(order)
    entries = [index.names.entries, _renumbered(more.names.entries, numbers)]
    return Index.of(both.combine_chunks().to_batches()[0], lexicon.merge_lexicons(entries))


def _all_columns(index: Index) -> pa.Table:
    columns = {name: index.concepts[name] for name in ("id", "label", "synonyms", "parents")}
    return pa.table(columns | {name: index.column(name) for name in DETAILS})


def _renumbered(entries: Records, numbers: Ints) -> Records:
    entries, named = entries.copy(), entries["concept"] != lexicon.NO_CONCEPT
    entries["concept"][named] = numbers[entries["concept"][named]]
    return entries


def _kept_ancestors(index: Index, concept: str, kept: Container[str]) -> list[str]:
    above = [one for one in _ancestors(index, concept) if one in kept]
    further = {far for one in above for far in _ancestors(index, one)}
    return [one for one in above if one not in further]


def _ancestors(index: Index, concept: str) -> list[str]:
    found = [concept]
    for child in found:
        if (number := index.number_of(child)) >= 0:
            found += [one for one in index.concepts["parents"][number].as_py() if one not in found]
    return found[1:]
