"""Candidate spans: those that were detected, and two kinds that tags cannot express."""

import numpy as np

from crmt.components.matches import known_words
from crmt.components.ranker.settings import Limits
from crmt.components.spans import CANDIDATE_SPAN, SPAN
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Key, Mask, Records
from crmt.ontology.lexicon import BAG, SHARED, is_visible
from crmt.ontology.memory import Lexicons
from crmt.text.tokens import GLUED, Tokens
from crmt.text.words import CLOSER, COMMA, CONJUNCTION, OPENER, SEMICOLON, SLASH, STOP


def propose_spans(arrays: Tokens, detected: Records, lexicons: Lexicons, limits: Limits) -> Records:
    """Each span; each again without its prefix ("post|natal"); and names with a gap in them."""
    whole = np.zeros(len(detected), CANDIDATE_SPAN)
    for field in SPAN.names or ():
        whole[field] = detected[field]
    trims = arrays.words["prefix_length"][arrays.tokens["word"][detected["start"]]]
    trimmed = whole[trims > 0]
    trimmed["trim"] = trims[trims > 0]
    known = known_words(arrays.words, lexicons.names) | known_words(arrays.words, lexicons.memory)
    gapped = _gapped_spans(arrays, detected, lexicons, limits, known)
    order = np.lexsort([gapped[field] for field in ("gap_end", "gap_start", "end", "start")])
    bounds = gapped[["start", "gap_start", "gap_end", "end"]][order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = bounds[1:] != bounds[:-1]
    return np.concatenate([whole, trimmed, gapped[order[is_new]]])


@tiny_step
def _has(lexicon: Table, key: Key, held_out: int) -> bool:
    first, last = find(lexicon, key)
    while first < last and not is_visible(lexicon.entries[first], held_out):
        first += 1
    return first < last


@tiny_step
def _is_name(lexicons: Lexicons, bag: Key, held_out: int) -> bool:
    key = combine(bag, BAG)
    return _has(lexicons.names, key, held_out) or _has(lexicons.memory, key, held_out)


@tiny_step
def _kind(arrays: Tokens, i: int) -> int:
    return int(arrays.tokens[i]["kind"])


@step
def _put(arrays: Tokens, bounds: tuple[int, int, int, int], spans: Records, count: int) -> int:
    start, gap_start, gap_end, end = bounds
    # A preposition belongs to the mention: "[surface of] the [bone]".
    if _kind(arrays, gap_start) == STOP:
        gap_start += 1
    elif (
        _kind(arrays, gap_end - 1) == STOP
        and arrays.words[arrays.tokens[gap_end - 1]["word"]]["length"] == 2
    ):
        gap_end -= 1
    if gap_start >= gap_end or count == len(spans):
        return count
    span = spans[count]
    span["start"], span["gap_start"], span["gap_end"] = start, gap_start, gap_end
    span["end"], span["trim"], span["probability"] = end, 0, 0
    return count + 1


@step
def _partners(
    arrays: Tokens,
    lexicons: Lexicons,
    limits: Limits,
    known: Mask,
    piece: tuple[int, int],
    way: int,
    spans: Records,
    count: int,
) -> int:
    """Find the pieces, after this one (`way` 1) or before it (-1), that complete a name with it."""
    tokens, words = arrays.tokens, arrays.words
    start, end = piece
    sentence = tokens[start]["sentence"]
    low, high = arrays.sentences[sentence], arrays.sentences[sentence + 1]
    held_out = tokens[start]["document"] if lexicons.cross_fit else SHARED
    own_bag = NO_KEY
    for i in range(start, end):
        own_bag += words[tokens[i]["word"]]["bag"]
    edge = end - 1 if way > 0 else start
    is_linked, spaces = False, 0
    for gap in range(1, limits.widest_gap + 1):
        near, bag = edge + way * (gap + 1), own_bag
        if not low <= near < high or _kind(arrays, near - way) == SEMICOLON:
            break
        kind = _kind(arrays, near - way)
        is_linked |= kind in (CONJUNCTION, COMMA, SLASH, OPENER, CLOSER, STOP)
        spaces += tokens[near + (way < 0)]["gap"] != GLUED
        if spaces > limits.most_spaces_unlinked and not is_linked:
            continue
        for size in range(limits.longest_piece):
            far = near + way * size
            if not low <= far < high:
                break
            w = tokens[far]["word"]
            if words[w]["bag"] == NO_KEY and size:
                continue
            if not known[w]:
                break
            bag += words[w]["bag"]
            if _is_name(lexicons, bag, held_out):
                bounds = (start, end, near, far + 1) if way > 0 else (far, near + 1, start, end)
                count = _put(arrays, bounds, spans, count)
    return count


@kernel
def _gapped_spans(
    arrays: Tokens, detected: Records, lexicons: Lexicons, limits: Limits, known: Mask
) -> Records:
    """One piece is a likely span, or its near or far end: "[red] and white [blood cells]"."""
    room = 4 * limits.longest_piece * limits.widest_gap * limits.longest_piece
    spans = np.empty(room + len(detected), CANDIDATE_SPAN)
    count = 0
    for span in detected:
        if span["probability"] < limits.least_anchor_probability or span["gap_start"] < span["end"]:
            continue
        if count + room > len(spans):
            spans = np.concatenate((spans, spans))
        start, end = span["start"], span["end"]
        for size in range(1, min(end - start, limits.longest_piece + 1) + 1):
            for way in (1, -1):
                first = start if way > 0 else end - size
                piece = (first, first + size)
                if (
                    known[arrays.tokens[piece[0]]["word"]]
                    and known[arrays.tokens[piece[1] - 1]["word"]]
                ):
                    count = _partners(arrays, lexicons, limits, known, piece, way, spans, count)
    return spans[:count]
