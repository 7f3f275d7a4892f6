"""The texts that a name may stand for, apart from corrections of its spelling."""

import re
from collections.abc import Iterator

from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch

_BRACKETED = re.compile(r"(.+?)\s+[(\[]([^()[\]]+)[)\]]")
_UNSPECIFIED = re.compile(r"(.+?),? (?:NOS|unspecified|not otherwise specified)", re.IGNORECASE)
_CONJUNCTION = re.compile(r",? (?:and/or|and|or) |, (?=.* (?:and|or) )")
_CLAUSE = re.compile(r"[.,;:] ")
_LONGEST_GLOSS = 6
_GLOSS = 0.65
_PART, _PART_BY_SHARE, _BEGINNING = 0.2, 0.35, 0.05
_MARKER = re.compile(r"(?<=\w)(\+|-(?= )|−)|\(([+-])\)")


def readings(name: str) -> Iterator[tuple[str, float]]:
    """Each with a weight for how surely it means the same."""
    if match := _BRACKETED.fullmatch(name):
        yield match[1], 0.92
        yield match[2], 0.8
    if match := _UNSPECIFIED.fullmatch(name):
        yield match[1], 0.95
    spelled = _MARKER.sub(lambda sign: "-positive " if "+" in sign[0] else "-negative ", name)
    if spelled != name:
        yield spelled, 0.95
    *firsts, last = _CONJUNCTION.split(name)
    if firsts:
        # "breast and ovarian cancer" shares its last words, and "types 1 and 2" its first.
        words = last.split()
        for size in range(min(len(words), 3)):
            yield " ".join([firsts[0], *words[len(words) - size :]]), 0.8 if size else 0.5
        yield last, 0.8


def long_form(batch: Batch, start: int, end: int) -> str | None:
    """The tokens' text with each abbreviation that their document defines spelled out."""
    tokens, forms = batch.tokens, batch.forms
    if not (forms["role"][start:end] == SHORT).any():
        return None
    words, at = [], start
    while at < end:
        limit, first, last, role = forms[at].tolist()
        if role != SHORT or limit > end:
            limit, first, last = at + 1, at, at + 1
        words.append(batch.text[tokens["start"][first] : tokens["end"][last - 1]])
        at = limit
    return " ".join(words)


def glosses(name: str, context: str) -> Iterator[tuple[str, float]]:
    """What the context puts beside the name with brackets, as in "cisplatin (CDDP)"."""
    if (at := context.find(f"({name})")) < 0:
        at = max(context.find(f"({name};"), context.find(f"({name},"))
    if at >= 0:
        words = _CLAUSE.split(context[max(at - 200, 0) : at])[-1].split()
        for size in range(1, min(len(words), _LONGEST_GLOSS) + 1):
            yield " ".join(words[-size:]), _GLOSS + 0.02 * size
    if (at := context.find(f"{name} (")) >= 0 and (end := context.find(")", at + len(name))) >= 0:
        yield _CLAUSE.split(context[at + len(name) + 2 : end][:200])[0], _GLOSS


def parts(name: str) -> Iterator[tuple[str, float]]:
    """The name without some words at its ends, as "sporadic bilateral aniridia" may be."""
    words = name.split()
    for size in range(max(-(-len(words) // 3), 1), len(words) if len(words) <= 8 else 0):
        weight = _PART + _PART_BY_SHARE * size / len(words)
        yield " ".join(words[-size:]), weight
        if 2 * size >= len(words):
            yield " ".join(words[:size]), weight - _BEGINNING
