"""Where the mentions of a table lie: their outer bounds, and those of their sentences."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.jit.types import Ints

SENTENCE_FIELDS = [pa.field("sentence_start", pa.int32()), pa.field("sentence_end", pa.int32())]


def outer_bounds(mentions: pa.Table) -> tuple[Ints, Ints]:
    """Each mention's first offset and its last."""
    offsets = pc.list_flatten(mentions["spans"], recursive=True).to_numpy()
    sizes = 2 * pc.list_value_length(mentions["spans"]).to_numpy()
    ends = np.cumsum(sizes)
    return offsets[ends - sizes], offsets[ends - 1]


def with_sentences(mentions: pa.Table, texts: Sequence[str], owners: Ints) -> pa.Table:
    """Add SENTENCE_FIELDS. `owners` says in which of the texts each mention is."""
    from crmt.pipeline.windows import batches, windows
    from crmt.text.tokens import tokenise

    needed, owners = np.unique(owners, return_inverse=True)
    texts = [texts[number] for number in needed.tolist()]
    # Offsets count through all the texts.
    origins = np.cumsum([0, *map(len, texts)])
    sentences = [np.zeros((2, 0), np.int64)]
    for group in batches(windows(texts), lambda window: len(window.text)):
        tokenised = tokenise([window.text for window in group])
        tokens, _, firsts = tokenised.arrays
        shifts = [origins[w.document] + w.offset for w in group] - tokenised.offsets[:-1]
        first, last = tokens[firsts[:-1]], tokens[firsts[1:] - 1]
        sentences.append(np.stack([first["start"], last["end"]]) + shifts[first["document"]])
    bounds = np.concatenate(sentences, axis=1)
    places = np.searchsorted(bounds[0], origins[owners] + outer_bounds(mentions)[0], "right") - 1
    for field, offsets in zip(SENTENCE_FIELDS, bounds[:, places] - origins[owners], strict=True):
        mentions = mentions.append_column(field, pa.array(offsets, field.type))
    return mentions
