"""Candidate spans: those that were detected, and the kinds that tags cannot express."""

import numpy as np

from crmt.components.lookup import name_spans
from crmt.components.name_search import known_words
from crmt.components.ranker.agreement import long_form_at
from crmt.components.ranker.settings import Limits
from crmt.components.spans import CANDIDATE_SPAN, SPAN, candidate_spans
from crmt.jit.arrays import grown, joined
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Ints, Key, Mask, Records
from crmt.ontology.lexicon import BAG, SHARED, is_visible
from crmt.ontology.memory import Lexicons
from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED, Tokens
from crmt.text.word_store import WordMemo
from crmt.text.words import CLOSER, COMMA, CONJUNCTION, OPENER, SEMICOLON, SLASH, STOP


def propose_spans(
    batch: Batch, detected: Records, lexicons: Lexicons, limits: Limits, memo: WordMemo
) -> tuple[Records, Mask]:
    """The candidate spans, and which of them are items of a detected list.

    The detected spans come first. Then come the items, the short forms of detected long forms,
    each span again without its prefix ("post|natal"), and names with a gap in them.
    """
    arrays = batch.arrays
    if limits.closes_brackets:
        detected = _closed(arrays, detected)
    items = _unseen(_items(arrays, detected, limits.least_probability_to_split), detected)
    first_item, detected = len(detected), joined([detected, items])
    if limits.follows_definitions:
        likely = detected.compress(detected["probability"] >= limits.least_anchor_probability)
        short = _unseen(_short_forms(arrays, batch.forms, batch.short_forms, likely), likely)
        detected = joined([detected, short])
    if limits.every_name:
        names = _unseen(name_spans(batch, lexicons, limits.name_probability), detected)
        detected = joined([detected, names])
    whole = candidate_spans(detected)
    trims = arrays.words["prefix_length"][batch.word_numbers[detected["start"]]]
    trimmed = whole.compress(trims > 0)
    trimmed["trim"] = trims[trims > 0]
    known = memo(batch.stored, _in_either, lexicons)
    gapped = _gapped_spans(arrays, detected, lexicons, limits, known)
    spans = joined([whole, trimmed, _distinct(gapped)])
    is_item = np.zeros(len(spans), bool)
    is_item[first_item : first_item + len(items)] = True
    return spans, is_item


def _distinct(spans: Records) -> Records:
    """Sorted by their bounds."""
    bounds = np.array([spans[field] for field in ("gap_end", "gap_start", "end", "start")])
    order = np.lexsort(bounds)
    return spans.take(order[np.diff(bounds[:, order], prepend=-1).any(0)])


def _in_either(words: Records, lexicons: Lexicons) -> Mask:
    return known_words(words, lexicons.names) | known_words(words, lexicons.memory)


def _unseen(spans: Records, seen: Records) -> Records:
    """Of each span that is not among those seen, the likeliest."""
    if not len(spans):
        return spans
    both = joined([seen, spans.take(np.argsort(-spans["probability"], kind="stable"))])
    firsts = np.unique(both["start"].astype(np.int64) << 32 | both["end"], return_index=True)[1]
    unseen: Records = both.take(firsts[firsts >= len(seen)])
    return unseen


@kernel
def _closed(arrays: Tokens, detected: Records) -> Records:
    """Each span with the bracket that it stops just short of: "iron(III)", "(R)-limonene"."""
    closed = detected.copy()
    for k in range(len(closed)):
        span, depth = closed[k], 0
        for i in range(span["start"], span["end"]):
            depth += int(_kind(arrays, i) == OPENER) - int(_kind(arrays, i) == CLOSER)
        start, end = span["start"], span["end"]
        if depth > 0 and end < len(arrays.tokens) and _kind(arrays, end) == CLOSER:
            following = closed[min(k + 1, len(closed) - 1)]
            if following["start"] == start and following["end"] == end + 1:
                following["probability"] += span["probability"]
                span["probability"] = 0
            elif span["gap_start"] == end and arrays.tokens[end]["gap"] == GLUED:
                span["gap_start"] = span["gap_end"] = span["end"] = end + 1
        elif depth < 0 and start and _kind(arrays, start - 1) == OPENER:
            span["start"] -= arrays.tokens[start]["gap"] == GLUED
    return closed


@kernel
def _short_forms(arrays: Tokens, forms: Records, starts: Ints, likely: Records) -> Records:
    """Every use of an abbreviation that is likely once, in either form, with that probability."""
    likeliest = np.zeros(len(forms), np.float32)
    for span in likely:
        long, form = long_form_at(arrays, forms, span), forms[span["start"]]
        if form["role"] == SHORT and form["end"] == span["end"]:
            long = form["other_start"]
        if long >= 0:
            likeliest[long] = max(likeliest[long], span["probability"])
    spans, count = np.empty(len(starts), SPAN), 0
    for i in starts:
        if likeliest[forms[i]["other_start"]]:
            span = spans[count]
            span["start"], span["probability"] = i, likeliest[forms[i]["other_start"]]
            span["gap_start"] = span["gap_end"] = span["end"] = forms[i]["end"]
            count += 1
    return spans[:count]


@kernel
def _items(arrays: Tokens, detected: Records, least: float) -> Records:
    """The first and last item of each likely list: "[BRCA1]/2", "breast and [ovarian cancer]"."""
    items = np.empty(2 * len(detected), SPAN)
    count = 0
    for span in detected:
        start, end = int(np.int64(span["start"])), int(np.int64(span["end"]))
        first, last = end, start
        for i in range(start + 1, end - 1 if span["probability"] >= least else 0):
            if _kind(arrays, i) in (CONJUNCTION, COMMA, SLASH):
                first, last = min(first, i), i + 1
        if first < last and span["gap_start"] == span["end"]:
            for opening, closing in ((start, first), (last, end)):
                item = items[count]
                item["start"], item["probability"] = opening, span["probability"]
                item["gap_start"] = item["gap_end"] = item["end"] = closing
                count += 1
    return items[:count]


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


@tiny_step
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
            spans = grown(spans, 0)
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
