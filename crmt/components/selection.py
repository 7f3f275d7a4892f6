"""Choosing among scored candidates that compete for the same tokens."""

import numpy as np

from crmt.components.spans import candidate_spans
from crmt.jit.compiler import kernel, step
from crmt.jit.types import Floats, Ints, Mask, Records
from crmt.text.batch import Batch


def select(
    token_count: int, spans: Records, candidates: Records, scores: Floats, least: float
) -> Ints:
    """The numbers of the winning candidates. A lower `least` only adds to them."""
    eligible = np.flatnonzero(scores >= least)
    best_first = eligible[np.argsort(-scores[eligible], kind="stable")]
    winners = best_first[without_overlaps(token_count, spans.take(candidates["span"][best_first]))]
    own = candidates.take(winners)
    kept: Ints = winners[~_repeats(token_count, spans.take(own["span"]), own["concept"])]
    return kept


def select_nested(spans: Records, candidates: Records, scores: Floats, least: float) -> Ints:
    """The same where mentions may overlap: the best concept of each span, and the best span of a
    concept among those that overlap."""
    eligible = np.flatnonzero(scores >= least)
    best_first = eligible[np.argsort(-scores[eligible], kind="stable")]
    own = spans.take(candidates["span"][best_first])
    bounds = own[["start", "gap_start", "gap_end", "end"]].tolist()
    concepts = candidates["concept"][best_first].tolist()
    winners, taken = [], set[object]()
    for number, bound, concept in zip(best_first.tolist(), bounds, concepts, strict=True):
        claims = {bound, *((concept, token) for token in range(bound[0], bound[-1]))}
        if taken.isdisjoint(claims):
            taken |= claims
            winners.append(number)
    return np.array(winners, np.int64)


def with_second_concepts(candidates: Records, scores: Floats, winners: Ints, least: float) -> Ints:
    """The winners, and their spans' likely runners-up: "hemorrhagic cystitis" is two diseases."""
    is_open = (scores >= least) & np.isin(candidates["span"], candidates["span"][winners])
    is_open[winners] = False
    others = np.flatnonzero(is_open)
    others = others[np.argsort(-scores[others], kind="stable")]
    seconds = others[np.unique(candidates["span"][others], return_index=True)[1]]
    return np.concatenate([winners, seconds])


@kernel
def _repeats(token_count: int, spans: Records, concepts: Ints) -> Mask:
    """Which mentions with a gap hold a better one of their concept: "[rod] and cone [cells]" says
    nothing new after "[rod]"."""
    starting_at = np.full(token_count, -1, np.int32)
    repeats = np.zeros(len(spans), np.bool_)
    for k in range(len(spans)):
        span = spans[k]
        if span["gap_start"] == span["end"]:
            starting_at[span["start"]] = k
            continue
        for start, end in ((span["start"], span["gap_start"]), (span["gap_end"], span["end"])):
            for other in starting_at[start:end]:
                if other >= 0 and spans[other]["end"] <= end and concepts[other] == concepts[k]:
                    repeats[k] = True
    return repeats


@step
def _count(marks: Ints | Mask, start: int, end: int) -> int:
    count = 0
    for i in range(start, end):
        count += marks[i] != 0
    return count


@kernel
def without_overlaps(token_count: int, spans: Records) -> Mask:
    """Which spans are accepted, each in turn.

    Mentions overlap only where one has a gap, as in "[red] and [white [blood cells]]". Such a
    mention needs a piece that no other with a gap has, and may not lie within one with no gap.
    One with no gap needs a token to itself.
    """
    in_piece = np.zeros(token_count, np.bool_)
    whole_end = np.zeros(token_count, np.int32)
    accepted = np.zeros(len(spans), np.bool_)
    for k in range(len(spans)):
        start, gap_start = spans[k]["start"], spans[k]["gap_start"]
        gap_end, end = spans[k]["gap_end"], spans[k]["end"]
        shared = _count(in_piece, start, gap_start)
        if gap_start == end:
            if shared < end - start and not _count(whole_end, start, end):
                accepted[k] = True
                for i in range(start, end):
                    whole_end[i] = end
        elif whole_end[start] < end and not (shared and _count(in_piece, gap_end, end)):
            accepted[k] = True
            for i in range(start, end):
                in_piece[i] |= not gap_start <= i < gap_end
    return accepted


_LEAST_FIRM_PROBABILITY = 0.3


def firm_spans(batch: Batch, spans: Records) -> Records:
    """For a linker that does not doubt its spans: the likely ones, the likelier of any rivals."""
    likely = spans[spans["probability"] >= _LEAST_FIRM_PROBABILITY]
    best_first = np.argsort(-likely["probability"], kind="stable")
    accepted = without_overlaps(len(batch.tokens), candidate_spans(likely[best_first]))
    firm: Records = likely[np.sort(best_first[accepted])]
    return firm
