"""IOBES tags: Outside a mention, its Beginning, Inside and End, or a Single token."""

import numpy as np

from crmt.components.neural.arrays import ranges
from crmt.components.spans import LinkedSpans, whole_spans
from crmt.jit.types import Floats, Ints, Mask, Records
from crmt.text.batch import Batch

TAGS = ("O", "B", "I", "E", "S")
OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(len(TAGS))


def simplify(spans: Records) -> tuple[Records, Ints]:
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


def covered_tokens(spans: Records) -> tuple[Ints, Ints]:
    """Every token from each span's start to its end, and beside it the number of that span."""
    return ranges(spans["start"], spans["end"] - spans["start"])


def spans_to_tags(token_count: int, spans: Records) -> Ints:
    """Each token's position in TAGS, given simplified spans."""
    starts, lasts = spans["start"], spans["end"] - 1
    tags = np.full(token_count, OUTSIDE, np.int64)
    tags[covered_tokens(spans)[0]] = INSIDE
    tags[starts] = BEGIN
    tags[lasts] = np.where(starts == lasts, SINGLE, END)
    return tags


def tags_to_spans(tags: Ints, sentences: Ints, confidence: Floats | None = None) -> Records:
    """SPAN records, each with its tokens' mean confidence. `sentences` is a batch's.

    Every token that is not O gets into a span, even where the tags are out of order.
    """
    return runs_to_spans(tags != OUTSIDE, cuts_of(tags), sentences, confidence)


def cuts_of(tags: Ints) -> Mask:
    """Whether the tags part each token from the one before."""
    cuts: Mask = (tags == BEGIN) | (tags == SINGLE)
    cuts[1:] |= (tags[:-1] == END) | (tags[:-1] == SINGLE)
    return cuts


def runs_to_spans(inside: Mask, cuts: Mask, sentences: Ints, confidence: Floats | None) -> Records:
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


def mentions_from_ids(
    batch: Batch,
    concepts: Ints,
    scores: Floats,
    min_score: float | None,
    tags: Ints | None = None,
) -> LinkedSpans:
    """A mention for each run of one concept in a sentence, with its tokens' mean score.

    A token with the concept -1 is in no mention. IOBES tags can only split a run further.
    """
    cuts = np.diff(concepts, prepend=-1) != 0
    if tags is not None:
        cuts |= cuts_of(tags)
    spans = runs_to_spans(concepts >= 0, cuts, batch.arrays.sentences, scores)
    return LinkedSpans.at(spans, concepts[spans["start"]], spans["probability"], min_score)
