"""Choosing among scored candidates that compete for the same tokens."""

import numpy as np

from crmt.kernels import Array, kernel, step


def select(
    token_count: int, places: Array, candidates: Array, scores: Array, least: float
) -> Array:
    """The numbers of the winning candidates. A lower `least` only adds to them."""
    eligible = np.flatnonzero(scores >= least)
    best_first = eligible[np.argsort(-scores[eligible], kind="stable")]
    return best_first[_accept(token_count, places[candidates["place"][best_first]])]


_FREE, _IN_PIECE, _IN_WHOLE = range(3)


@step
def _count(owners: Array, start: int, end: int, owner: int) -> int:
    count = 0
    for i in range(start, end):
        count += owners[i] == owner
    return count


@kernel
def _accept(token_count: int, places: Array) -> Array:
    """Mentions overlap only where one has a gap, as in "[red] and [white [blood cells]]".

    Such a mention needs one piece to itself, and the other needs one token to itself.
    """
    owners = np.zeros(token_count, np.uint8)
    accepted = np.zeros(len(places), np.bool_)
    for k in range(len(places)):
        start, gap_start = places[k]["start"], places[k]["gap_start"]
        gap_end, end = places[k]["gap_end"], places[k]["end"]
        free = _count(owners, start, gap_start, _FREE)
        if gap_start == end:
            accepted[k] = free and not _count(owners, start, end, _IN_WHOLE)
        else:
            last_is_free = _count(owners, gap_end, end, _FREE) == end - gap_end
            accepted[k] = free == gap_start - start or last_is_free
        for i in range(start, end if accepted[k] else start):
            if not gap_start <= i < gap_end:
                owners[i] = max(owners[i], _IN_WHOLE if gap_start == end else _IN_PIECE)
    return accepted
