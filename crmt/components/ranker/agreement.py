"""Mentions that stand or fall together: a short form and its long form, and a list's items."""

import numpy as np

from crmt.components.ranker.candidates import CASED, LOOSE, NAME
from crmt.jit.compiler import kernel, step
from crmt.jit.types import Floats, Ints, Record, Records
from crmt.ontology.lexicon import DERIVED
from crmt.text.abbreviations import LONG, SHORT
from crmt.text.tokens import Tokens
from crmt.text.words import COMMA, CONJUNCTION, HYPHEN, LOWER, NUMBER, SLASH

_NONE = -1


@step
def long_form_at(arrays: Tokens, forms: Records, span: Record) -> int:
    """Where the long form starts that the span is, or -1.

    The span may lack a first word that the short form has as a prefix: "human ... (hESCs)".
    """
    for start in range(span["start"], max(span["start"] - 2, -1), -1):
        form = forms[start]
        if form["role"] == LONG and form["end"] == span["end"] == span["gap_start"]:
            first = arrays.words[arrays.tokens[form["other_start"]]["word"]]
            if first["length"] == 1 and form["other_end"] - form["other_start"] == 1:
                break  # One letter has too many other uses.
            if start == span["start"] or (first["case"] == LOWER and first["length"] == 1):
                return start
    return _NONE


@kernel
def follow_definitions(
    arrays: Tokens, forms: Records, spans: Records, candidates: Records, scores: Floats, sure: float
) -> None:
    """A short form takes its long form's concept and score, and no other if that is `sure`."""
    best = np.full(len(forms), _NONE, np.int32)
    for c in range(len(candidates)):
        long = long_form_at(arrays, forms, spans[candidates[c]["span"]])
        if long != _NONE and (best[long] == _NONE or scores[c] > scores[best[long]]):
            best[long] = c
    for c in range(len(candidates)):
        span = spans[candidates[c]["span"]]
        form = forms[span["start"]]
        is_short = form["role"] == SHORT and form["end"] == span["end"] == span["gap_start"]
        long = best[form["other_start"]]
        if is_short and long != _NONE:
            if candidates[long]["concept"] == candidates[c]["concept"]:
                scores[c] = max(scores[c], scores[long])
            elif scores[long] >= sure:
                scores[c] = 0


def follow_full_names(tokens: Records, spans: Records, candidates: Records, scores: Floats) -> None:
    """Of the many taxa that are "S. aureus", it is the one that the document writes out."""
    is_short = (candidates["scope"] == DERIVED) & (candidates["fits"][:, NAME] == CASED)
    is_short &= spans["end"][candidates["span"]] - spans["start"][candidates["span"]] == 3
    if not is_short.any():
        return
    own = np.flatnonzero(np.isin(candidates["concept"], candidates["concept"][is_short]))
    documents = tokens["document"][spans["start"][candidates["span"][own]]].astype(np.int64)
    keys, numbers = np.unique(documents << 32 | candidates["concept"][own], return_inverse=True)
    best = np.zeros(len(keys))
    np.maximum.at(best, numbers, scores[own] * ~is_short[own])
    scores[own] = np.maximum(scores[own], best[numbers] * is_short[own])


@step
def _is_mark(word: Record) -> bool:
    return bool(word["kind"] == NUMBER or word["length"] == 1)


@step
def _is_list_of_marks(arrays: Tokens, start: int, end: int) -> bool:
    """Whether the tokens are numbers alone or letters alone, with what joins a list: "4/6"."""
    first, is_list = arrays.words[arrays.tokens[start]["word"]], False
    for i in range(start, end):
        word = arrays.words[arrays.tokens[i]["word"]]
        joins = word["kind"] in (COMMA, CONJUNCTION, SLASH)
        is_list |= joins
        is_alike = _is_mark(word) and (word["kind"], word["case"]) == (first["kind"], first["case"])
        if not (is_alike or (start < i < end - 1 and (joins or word["kind"] == HYPHEN))):
            return False
    return is_list and first["kind"] <= NUMBER


def follow_lists(arrays: Tokens, spans: Records, candidates: Records, scores: Floats) -> None:
    """The names of "CDK4/6" and of "B and T cells" are as likely as the one that is written out."""
    items = _listed(arrays, spans, candidates)
    if not len(items):
        return
    own = spans.take(candidates["span"])
    is_item = np.isin(own["start"], items[:, 1], kind="table")
    whole = np.flatnonzero(is_item & (own["gap_start"] == own["end"]))
    whole = whole[np.argsort(scores[whole])]
    best = dict(zip(own[whole][["start", "end"]].tolist(), scores[whole], strict=True))
    # Of an item's concepts, only the likeliest gains.
    items = items[np.argsort(-scores[items[:, 0]], kind="stable")]
    firsts = np.unique(candidates["span"][items[:, 0]], return_index=True)[1]
    for c, start, end in items[firsts].tolist():
        scores[c] = max(scores[c], best.get((start, end), 0))


@kernel
def _listed(arrays: Tokens, spans: Records, candidates: Records) -> Ints:
    """Each candidate that is a shortened item of a list, with the bounds of the whole item."""
    pairs, count = np.empty((len(candidates), 3), np.int32), 0
    for c in range(len(candidates)):
        span = spans[candidates[c]["span"]]
        start, gap_start, gap_end = span["start"], span["gap_start"], span["gap_end"]
        if gap_start == span["end"] or candidates[c]["fit"] < LOOSE:
            continue
        while gap_start < gap_end and arrays.tokens[gap_start]["kind"] == HYPHEN:
            gap_start += 1
        if _is_list_of_marks(arrays, gap_start, span["end"]):
            pairs[count, 0], pairs[count, 1], pairs[count, 2] = c, start, gap_start + 1
            count += 1
        elif _is_list_of_marks(arrays, start, gap_end):
            pairs[count, 0], pairs[count, 1], pairs[count, 2] = c, gap_end - 1, span["end"]
            count += 1
    return pairs[:count]
