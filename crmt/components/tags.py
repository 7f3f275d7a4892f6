"""The tag scheme of Boguslav et al.: B, I, O, and `O-` in the gap of a discontinuous mention."""

import numpy as np

from crmt.components.spans import SPAN
from crmt.jit.types import Floats, Ints, Mask, Records

TAGS = ("O", "B", "I", "O-")
OUTSIDE, BEGIN, INSIDE, GAP = range(4)


def spans_to_tags(token_count: int, spans: Records) -> Ints:
    """Where spans overlap, a beginning wins over an inside, and an inside over a gap."""
    tags = np.zeros(token_count, np.uint8)
    for tag, first, limit in (
        (GAP, "gap_start", "gap_end"),
        (INSIDE, "start", "gap_start"),
        (INSIDE, "gap_end", "end"),
    ):
        opened = np.bincount(spans[first], minlength=token_count + 1)
        closed = np.bincount(spans[limit], minlength=token_count + 1)
        tags[np.cumsum(opened - closed)[:-1] > 0] = tag
    tags[spans["start"]] = BEGIN
    return tags


def tags_to_spans(tags: Ints, sentences: Ints, confidence: Floats | None = None) -> Records:
    """SPAN records, each within one sentence. Any sequence of tags is accepted.

    `sentences` is the first token of each sentence, then the number of tokens. A span's
    probability is the mean `confidence` of its tokens. An I that follows no mention begins one, a
    gap that leads nowhere is dropped, and of three or more pieces the outer two stay.
    """
    worded = np.flatnonzero((tags == BEGIN) | (tags == INSIDE))
    if not len(worded):
        return np.empty(0, SPAN)
    breaks = tags == OUTSIDE
    breaks[sentences[sentences < len(tags)]] = True
    stretches = np.cumsum(breaks)[worded]
    is_joined = np.diff(stretches, prepend=-1) == 0
    opens = ~is_joined | (tags[worded] == BEGIN)
    follows_gap = is_joined & (np.diff(worded, prepend=-1) > 1)

    spans = np.empty(opens.sum(), SPAN)
    spans["start"] = worded[opens]
    spans["gap_start"] = spans["end"] = worded[np.roll(opens, -1)] + 1
    spans["gap_end"] = 0
    resumes = np.flatnonzero(follows_gap & ~opens)
    owners = np.cumsum(opens)[resumes] - 1
    np.minimum.at(spans["gap_start"], owners, worded[resumes - 1] + 1)
    np.maximum.at(spans["gap_end"], owners, worded[resumes])
    spans["gap_end"] = np.where(spans["gap_end"], spans["gap_end"], spans["end"])
    _share_tails(spans, np.roll(follows_gap[opens], -1))
    spans["probability"] = 1 if confidence is None else _means(spans, confidence)
    return spans


def _share_tails(spans: Records, is_cut_off: Mask) -> None:
    """Complete each span whose gap runs into the next one, from that one's words after its first.

    "red and white blood cells" is B O- B I I, and gives "red ... blood cells" too.
    """
    complete, cut_off = np.flatnonzero(~is_cut_off), np.flatnonzero(is_cut_off)
    donors = spans[complete[np.searchsorted(complete, cut_off)]]
    tails = np.where(donors["gap_end"] < donors["end"], donors["gap_end"], donors["start"] + 1)
    has_tail = tails < donors["end"]
    spans["gap_end"][cut_off[has_tail]] = tails[has_tail]
    spans["end"][cut_off[has_tail]] = donors["end"][has_tail]


def _means(spans: Records, values: Floats) -> Floats:
    sums = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    start, gap_start, gap_end, end = (spans[f] for f in ("start", "gap_start", "gap_end", "end"))
    total = sums[gap_start] - sums[start] + sums[end] - sums[gap_end]
    means: Floats = total / (gap_start - start + end - gap_end)
    return means


def informative_tokens(words: Ints, tags: Ints, is_training: Mask, share: float) -> Mask:
    """The training tokens in mentions, and all uses of a word that is in one more than `share`."""
    in_mention = is_training & ((tags == BEGIN) | (tags == INSIDE))
    is_common = np.bincount(words, in_mention) > share * np.bincount(words, is_training)
    informative: Mask = in_mention | is_common[words]
    return informative
