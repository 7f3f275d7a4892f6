"""Spans of tokens: as a detector finds them, as a linker weighs them, and as mentions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crmt.document import Document, Mention, Span
from crmt.jit.types import Floats, Ints, Records
from crmt.text.batch import Batch

# Tokens of a batch that may be a mention, less those in the gap. A span with no gap has it empty,
# at `end`. Spans are sorted by start and then end, and may overlap.
SPAN = np.dtype(
    [("start", "i4"), ("gap_start", "i4"), ("gap_end", "i4"), ("end", "i4"), ("probability", "f4")]
)


def whole_spans(starts: Ints, ends: Ints, probabilities: Floats | float = 1.0) -> Records:
    spans = np.empty(len(starts), SPAN)
    spans["start"], spans["probability"] = starts, probabilities
    spans["gap_start"] = spans["gap_end"] = spans["end"] = ends
    return spans


def gold_spans(batch: Batch, documents: Sequence[Document]) -> tuple[Records, list[str]]:
    """The spans of the documents' mentions, and their concepts."""
    spans, mentions = mention_spans(batch, documents)
    return spans, [mention.concept for mention in mentions]


def mention_spans(batch: Batch, documents: Sequence[Document]) -> tuple[Records, list[Mention]]:
    """The mentions as spans, and in that order. Of three or more pieces, the outer two stay."""
    rows = []
    for number, document in enumerate(documents):
        for mention in document.mentions:
            start, gap_start = batch.token_range(number, mention.spans[0])
            gap_end, end = batch.token_range(number, mention.spans[-1])
            if not start < gap_start < gap_end < end:
                gap_start = gap_end = end
            if start < end:
                rows.append((start, end, gap_start, gap_end, mention))
    rows.sort(key=lambda row: (*row[:4], row[4].concept))
    spans = np.array([(start, a, b, end, 1) for start, end, a, b, _ in rows], SPAN)
    return spans, [row[-1] for row in rows]


class LinkedSpans(NamedTuple):
    """One set's mentions in a batch."""

    spans: Records
    concepts: Ints
    """Their numbers in the set's index."""
    scores: Floats

    @classmethod
    def at(
        cls, spans: Records, concepts: Ints, scores: Floats, least: float | None
    ) -> "LinkedSpans":
        """A mention at each span whose concept is not -1, and whose score is high enough."""
        scores = np.asarray(scores, np.float64).round(4)
        kept = (concepts >= 0) & (scores >= (least or 0))
        return cls(candidate_spans(spans[kept]), concepts[kept].astype(np.int32), scores[kept])


def candidate_spans(spans: Records) -> Records:
    untrimmed = np.zeros(len(spans), CANDIDATE_SPAN)
    for field in SPAN.names or ():
        untrimmed[field] = spans[field]
    return untrimmed


# Tokens from `start` to `end`, less those in the gap. A span with no gap has it empty, at `end`.
CANDIDATE_SPAN = np.dtype(
    [
        ("start", "i4"),
        ("gap_start", "i4"),
        ("gap_end", "i4"),
        ("end", "i4"),
        ("trim", "i4"),  # letters of a prefix that are left out of the first token
        ("probability", "f4"),
    ]
)


def character_bounds(batch: Batch, spans: Records) -> tuple[Ints, Ints]:
    """Each span's document, and its start, gap start, gap end and end in that one's text."""
    tokens = batch.tokens
    documents = tokens["document"][spans["start"]]
    is_gapped = spans["gap_start"] < spans["end"]
    end = tokens["end"][spans["end"] - 1]
    bounds = (
        tokens["start"][spans["start"]] + spans["trim"],
        tokens["end"][spans["gap_start"] - 1],
        np.where(is_gapped, tokens["start"][spans["gap_end"] * is_gapped], end),
        end,
    )
    return documents, np.stack(bounds, axis=1) - batch.offsets[documents, None]


def spans_of(start: int, gap_start: int, gap_end: int, end: int) -> tuple[Span, ...]:
    return ((start, gap_start), (gap_end, end)) if gap_start < end else ((start, end),)
