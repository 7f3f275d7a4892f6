"""IOBES tags: Outside a mention, its Beginning, Inside and End, or a Single token."""

import numpy as np

from crmt.components.spans import whole_spans
from crmt.jit.types import Array

TAGS = ("O", "B", "I", "E", "S")
OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(len(TAGS))


def simplify(spans: Array) -> tuple[Array, Array]:
    """Spans that tags can hold, in text order, and the number that each had in `spans`.

    As in Furrer et al.: a span with a gap keeps its first piece, and of spans that overlap the
    longer stays, or else the earlier.
    """
    starts, ends = spans["start"], spans["gap_start"]
    is_taken = np.zeros(ends.max(initial=0), bool)
    is_kept = np.zeros(len(spans), bool)
    # Between equals, a whole mention goes before the piece of one.
    for number in np.lexsort((spans["end"], starts, starts - ends)).tolist():
        tokens = is_taken[starts[number] : ends[number]]
        if not tokens.any():
            tokens[:] = is_kept[number] = True
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(starts[kept])]
    return whole_spans(starts[kept], ends[kept], spans["probability"][kept]), kept


def covered_tokens(spans: Array) -> tuple[Array, Array]:
    """Every token from each span's start to its end, and beside it the number of that span."""
    lengths = spans["end"] - spans["start"]
    numbers = np.arange(len(spans)).repeat(lengths)
    return np.arange(len(numbers)) + (spans["end"] - lengths.cumsum())[numbers], numbers


def spans_to_tags(token_count: int, spans: Array) -> Array:
    """Each token's place in TAGS, given simplified spans."""
    starts, lasts = spans["start"], spans["end"] - 1
    tags = np.full(token_count, OUTSIDE, np.int64)
    tags[covered_tokens(spans)[0]] = INSIDE
    tags[starts] = BEGIN
    tags[lasts] = np.where(starts == lasts, SINGLE, END)
    return tags


def tags_to_spans(tags: Array, sentences: Array, confidence: Array | None = None) -> Array:
    """SPAN records, each with its tokens' mean confidence. `sentences` is a batch's.

    Every token that is not O gets into a span, even where the tags are out of order.
    """
    return runs_to_spans(tags != OUTSIDE, cuts_of(tags), sentences, confidence)


def cuts_of(tags: Array) -> Array:
    """Whether the tags part each token from the one before."""
    cuts: Array = (tags == BEGIN) | (tags == SINGLE)
    cuts[1:] |= (tags[:-1] == END) | (tags[:-1] == SINGLE)
    return cuts


def runs_to_spans(inside: Array, cuts: Array, sentences: Array, confidence: Array | None) -> Array:
    """A span for each run of tokens that are inside, broken at cuts and between sentences."""
    is_joined = np.zeros(len(inside) + 1, bool)
    is_joined[1:-1] = inside[:-1] & inside[1:] & ~cuts[1:]
    is_joined[sentences] = False
    starts = np.flatnonzero(inside & ~is_joined[:-1])
    ends = np.flatnonzero(inside & ~is_joined[1:]) + 1
    if confidence is None:
        return whole_spans(starts, ends)
    # Summed span by span, so that a score does not depend on what else is in the batch.
    totals = np.add.reduceat(np.where(inside, confidence, 0), starts, dtype=np.float64)
    return whole_spans(starts, ends, totals / (ends - starts))
