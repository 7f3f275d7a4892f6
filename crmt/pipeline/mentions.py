"""A batch's links as a table of mentions, and such a table as objects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from crmt.components.spans import LinkedSpans, character_bounds
from crmt.document import GAP, Document, Mention
from crmt.formats.parquet import MENTION
from crmt.jit.types import Ints
from crmt.ontology.index import Index
from crmt.pipeline.windows import Window
from crmt.text.batch import Batch

MENTION_SCHEMA = pa.schema([pa.field("document", pa.int32()), *MENTION])
_FIELDS = (*MENTION_SCHEMA.names, "negated", "mapped")


def mention_table(
    batch: Batch, found: Mapping[str, tuple[Index, LinkedSpans]], windows: Sequence[Window]
) -> tuple[pa.Table, Ints]:
    """The winners of all sets in text order, and where each row stood among them, set by set."""
    spans = [chosen.spans for _, chosen in found.values()]
    scores = [chosen.scores for _, chosen in found.values()]
    concepts = [
        index.concepts.select(["id", "label"]).take(chosen.concepts)
        for index, chosen in found.values()
    ]
    sets = np.arange(len(found)).repeat([len(each) for each in spans])
    documents, bounds = character_bounds(batch, np.concatenate(spans))
    starts = batch.offsets[documents] + bounds[:, 0]
    order = np.lexsort((sets, bounds[:, 3], starts))
    documents, bounds = documents[order], bounds[order]
    named = pa.Table.from_batches(concepts).combine_chunks().take(order)
    origins = np.array([(window.document, window.offset) for window in windows])
    columns = [
        pa.array(origins[documents, 0], pa.int32()),
        pa.array(list(found), pa.string()).take(sets[order]),
        named["id"],
        named["label"],
        _spans(bounds + origins[documents, 1:]),
        _texts(batch.text, bounds + batch.offsets[documents, None]),
        pa.array(np.concatenate(scores)[order]),
    ]
    return pa.table(columns, schema=MENTION_SCHEMA), order


def _spans(bounds: Ints) -> pa.ListArray:
    is_gapped = bounds[:, 1] < bounds[:, 3]
    kept = np.stack([np.ones_like(is_gapped), is_gapped], axis=1)
    offsets = bounds.reshape(-1, 2, 2)[kept].astype(np.int32).ravel()
    pairs = pa.ListArray.from_arrays(np.arange(0, len(offsets) + 1, 2, dtype=np.int32), offsets)
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(1 + is_gapped)).astype(np.int32), pairs)


def _texts(text: str, bounds: Ints) -> pa.Array:
    texts = [text[a:b] for a, b in zip(bounds[:, 0].tolist(), bounds[:, 1].tolist(), strict=True)]
    for row in np.flatnonzero(bounds[:, 1] < bounds[:, 3]).tolist():
        texts[row] += GAP + text[bounds[row, 2] : bounds[row, 3]]
    return pa.array(texts, pa.string())


def mentions_in(table: pa.Table) -> Iterator[tuple[int, Mention]]:
    """Each row's document and mention."""
    absent = [None] * len(table)
    columns = [
        table[name].to_pylist() if name in table.column_names else absent for name in _FIELDS
    ]
    for document, name, concept, label, spans, text, score, negated, ids in zip(
        *columns, strict=True
    ):
        spans, ids = tuple(map(tuple, spans)), None if ids is None else tuple(ids)
        yield document, Mention(name, concept, label, spans, text, score, negated, ids)


def with_mentions(documents: Sequence[Document], table: pa.Table) -> list[Document]:
    mentions: list[list[Mention]] = [[] for _ in documents]
    for number, mention in mentions_in(table):
        mentions[number].append(mention)
    pairs = zip(documents, mentions, strict=True)
    return [replace(document, mentions=tuple(own)) for document, own in pairs]
