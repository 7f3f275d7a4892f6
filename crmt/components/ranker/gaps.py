"""The features of a span with a gap, such as "[red] and white [blood cells]"."""

import numpy as np

from crmt.components.ranker.candidates import STEMS
from crmt.components.ranker.settings import Limits
from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.types import Floats, Ints, Key, Mask, Record, Records
from crmt.text.tokens import Tokens
from crmt.text.words import CLOSER, COMMA, CONJUNCTION, NUMBER, OPENER, SLASH, STOP

_CONJUNCTION_LINK = 3


@step
def describe_gap(arrays: Tokens, span: Record, coverage: Floats, row: Record) -> None:
    row["first_size"] = span["gap_start"] - span["start"]
    row["gap_size"] = span["gap_end"] - span["gap_start"]
    row["gap_first_coverage"] = coverage[span["gap_start"]]
    row["gap_last_coverage"] = coverage[span["gap_end"] - 1]
    if arrays.words[arrays.tokens[span["gap_start"] - 1]["word"]]["kind"] == STOP:
        row["gap_link"] = 1
    depth = 0
    for i in range(span["gap_start"], span["gap_end"]):
        kind = arrays.words[arrays.tokens[i]["word"]]["kind"]
        depth += int(kind == OPENER) - int(kind == CLOSER)
        row["gap_words"] += kind < CONJUNCTION and depth == 0
        if kind == STOP and i > span["gap_start"]:
            row["gap_link"] = -1
        elif kind in (CONJUNCTION, COMMA, SLASH) and row["gap_link"] >= 0:
            row["gap_link"] = max(row["gap_link"], 2 if kind == COMMA else _CONJUNCTION_LINK)
        row["gap_brackets"] = -1 if depth else max(abs(row["gap_brackets"]), kind == CLOSER)


@step
def gap_pattern(arrays: Tokens, span: Record) -> Key:
    """A key for the gap and the token on either side, with other words blanked: "_ and _ _"."""
    key, is_in_run = NO_KEY, False
    for i in range(span["gap_start"] - 1, span["gap_end"] + 1):
        word = arrays.words[arrays.tokens[i]["word"]]
        is_plain = word["kind"] <= NUMBER
        if not (is_plain and is_in_run):
            key = combine(key, np.uint64(1) if is_plain else word["stem"])
        is_in_run = is_plain and span["gap_start"] <= i < span["gap_end"] - 1
    return key


def in_list(features: Records) -> Mask:
    """Which spans share their end with the last item of a list: "[palmar] and plantar [pits]"."""
    is_listed: Mask = (features["gap_link"] == _CONJUNCTION_LINK) & (features["last_shared"] > 0)
    return is_listed


def describe_neighbours(
    spans: Records, candidates: Records, features: Records, limits: Limits
) -> None:
    """For each span with a gap, the features of the unbroken names that overlap it."""
    is_gapped = features["gap_size"] > 0
    named = np.flatnonzero(~is_gapped & (candidates["fit"] >= STEMS))
    starts = spans["start"][candidates["span"][named]]
    order = np.argsort(starts, kind="stable")
    gapped = np.flatnonzero(is_gapped)
    own = candidates["span"][gapped]
    reach = (spans["start"][own] - limits.farthest_neighbour, spans["end"][own])
    firsts, lasts = np.searchsorted(starts[order], reach)
    _describe_neighbours(spans, candidates, gapped, named[order], firsts, lasts, features)


@kernel
def _describe_neighbours(
    spans: Records,
    candidates: Records,
    gapped: Ints,
    named: Ints,
    firsts: Ints,
    lasts: Ints,
    features: Records,
) -> None:
    for k in range(len(gapped)):
        candidate, row = candidates[gapped[k]], features[gapped[k]]
        span = spans[candidate["span"]]
        for n in range(firsts[k], lasts[k]):
            rival = candidates[named[n]]
            other = spans[rival["span"]]
            start, end, probability = other["start"], other["end"], other["probability"]
            if end <= span["start"] or (start >= span["gap_start"] and end <= span["gap_end"]):
                continue
            if rival["concept"] == candidate["concept"]:
                row["same_concept"] = max(row["same_concept"], probability)
            if start < span["start"] or end > span["end"]:
                row["name_beyond"] = max(row["name_beyond"], probability)
            elif start == span["start"] and end == span["gap_start"]:
                row["first_alone"] = max(row["first_alone"], probability)
            elif start == span["gap_end"] and end == span["end"]:
                row["last_alone"] = max(row["last_alone"], probability)
            elif span["gap_start"] <= start < span["gap_end"] and end == span["end"]:
                row["last_shared"] = max(row["last_shared"], probability)
