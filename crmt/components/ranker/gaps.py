"""What the ranker is told about a place with a gap, such as "[red] and white [blood cells]"."""

import numpy as np

from crmt.components.ranker.candidates import ROOTS
from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.types import Array, Key, Record
from crmt.text.tokens import Tokens
from crmt.text.words import CLOSER, COMMA, CONJUNCTION, NUMBER, OPENER, SLASH, STOP

_FARTHEST_NEIGHBOUR = 8


@step
def describe_gap(arrays: Tokens, place: Record, coverage: Array, row: Record) -> None:
    row["first_size"] = place["gap_start"] - place["start"]
    row["gap_size"] = place["gap_end"] - place["gap_start"]
    row["gap_first_coverage"] = coverage[place["gap_start"]]
    row["gap_last_coverage"] = coverage[place["gap_end"] - 1]
    if arrays.words[arrays.tokens[place["gap_start"] - 1]["word"]]["kind"] == STOP:
        row["gap_link"] = 1
    depth = 0
    for i in range(place["gap_start"], place["gap_end"]):
        kind = arrays.words[arrays.tokens[i]["word"]]["kind"]
        depth += int(kind == OPENER) - int(kind == CLOSER)
        row["gap_words"] += kind < CONJUNCTION and depth == 0
        if kind == STOP and i > place["gap_start"]:
            row["gap_link"] = -1
        elif kind in (CONJUNCTION, COMMA, SLASH) and row["gap_link"] >= 0:
            row["gap_link"] = max(row["gap_link"], 2 if kind == COMMA else 3)
        row["gap_brackets"] = -1 if depth else max(abs(row["gap_brackets"]), kind == CLOSER)


@step
def gap_pattern(arrays: Tokens, place: Record) -> Key:
    """A key for the gap and the token on either side, with other words blanked: "_ and _ _"."""
    key, is_in_run = NO_KEY, False
    for i in range(place["gap_start"] - 1, place["gap_end"] + 1):
        word = arrays.words[arrays.tokens[i]["word"]]
        is_plain = word["kind"] <= NUMBER
        if not (is_plain and is_in_run):
            key = combine(key, np.uint64(1) if is_plain else word["root"])
        is_in_run = is_plain and place["gap_start"] <= i < place["gap_end"] - 1
    return key


def describe_neighbours(places: Array, candidates: Array, evidence: Array) -> None:
    """How the likely names with no gap lie around each place that has one."""
    is_gapped = evidence["gap_size"] > 0
    named = np.flatnonzero(~is_gapped & (candidates["fit"] >= ROOTS))
    starts = places["start"][candidates["place"][named]]
    order = np.argsort(starts, kind="stable")
    gapped = np.flatnonzero(is_gapped)
    own = candidates["place"][gapped]
    reach = (places["start"][own] - _FARTHEST_NEIGHBOUR, places["end"][own])
    firsts, lasts = np.searchsorted(starts[order], reach)
    _describe_neighbours(places, candidates, gapped, named[order], firsts, lasts, evidence)


@kernel
def _describe_neighbours(
    places: Array,
    candidates: Array,
    gapped: Array,
    named: Array,
    firsts: Array,
    lasts: Array,
    evidence: Array,
) -> None:
    for k in range(len(gapped)):
        candidate, row = candidates[gapped[k]], evidence[gapped[k]]
        place = places[candidate["place"]]
        for n in range(firsts[k], lasts[k]):
            rival = candidates[named[n]]
            other = places[rival["place"]]
            start, end, probability = other["start"], other["end"], other["probability"]
            if end <= place["start"] or (start >= place["gap_start"] and end <= place["gap_end"]):
                continue
            if rival["concept"] == candidate["concept"]:
                row["same_concept"] = max(row["same_concept"], probability)
            if start < place["start"] or end > place["end"]:
                row["name_beyond"] = max(row["name_beyond"], probability)
            elif start == place["start"] and end == place["gap_start"]:
                row["first_alone"] = max(row["first_alone"], probability)
            elif start == place["gap_end"] and end == place["end"]:
                row["last_alone"] = max(row["last_alone"], probability)
            elif place["gap_start"] <= start < place["gap_end"] and end == place["end"]:
                row["last_shared"] = max(row["last_shared"], probability)
