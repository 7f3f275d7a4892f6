"""What a set can learn from unlabelled text: the abbreviations that its documents define."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from crmt.jit.tables import sorted_table
from crmt.ontology import lexicon
from crmt.ontology.changes import extended
from crmt.ontology.index import Index
from crmt.ontology.terms import Ontology, Synonym, Term
from crmt.pipeline.recogniser import Recogniser
from crmt.pipeline.windows import batches, windows
from crmt.text.abbreviations import LONG
from crmt.text.batch import Batch

MOST_TEXTS = 200_000
_FEWEST_DEFINITIONS = 2
_CLEAR_SHARE = 0.75
_SHORTEST_FORM = 3
_NO_CONCEPT = -1


class Definition(NamedTuple):
    short: str
    long: str
    concept: int


class Teaching(NamedTuple):
    taught: Index
    added: int
    dropped: int
    """The numbers of names."""


def teach(recogniser: Recogniser, texts: Iterable[str]) -> Teaching:
    """The set's index, with what the texts mean by their short forms.

    A short form that they mostly define as one concept becomes its name, and so do its other long
    forms that are much like a known one. A name that they mostly define otherwise is dropped.
    """
    index, by_short = recogniser.index, defaultdict(list)
    for definition in _definitions(recogniser, islice(texts, MOST_TEXTS)):
        by_short[definition.short].append(definition)
    added: dict[int, set[str]] = defaultdict(set)
    dropped = []
    for short, own in by_short.items():
        if len(own) < _FEWEST_DEFINITIONS:
            continue
        own = _with_variants(own)
        concept, count = Counter(each.concept for each in own).most_common(1)[0]
        if count < _CLEAR_SHARE * len(own):
            continue
        if concept == _NO_CONCEPT:
            dropped += [short] if _concepts_named(index, short) else []
        else:
            names = {each.long for each in own if each.concept == concept}
            names |= {short} if len(short) >= _SHORTEST_FORM else set()
            added[concept] |= {n for n in names if concept not in _concepts_named(index, n)}
    taught = _without(_with(index, added), dropped)
    return Teaching(taught, sum(map(len, added.values())), len(dropped))


def _definitions(recogniser: Recogniser, texts: Iterable[str]) -> Iterator[Definition]:
    for group in batches(windows(texts), lambda window: len(window.text)):
        batch = Batch([window.text for window in group])
        found = recogniser.predict(batch)
        concepts = dict(zip(found.spans[["start", "end"]].tolist(), found.concepts, strict=True))
        starts, ends = batch.tokens["start"], batch.tokens["end"]
        for start in np.flatnonzero(batch.forms["role"] == LONG).tolist():
            end, short_start, short_end, _ = batch.forms[start].tolist()
            yield Definition(
                batch.text[starts[short_start] : ends[short_end - 1]],
                " ".join(batch.text[starts[start] : ends[end - 1]].split()),
                int(concepts.get((start, end), _NO_CONCEPT)),
            )


def _with_variants(definitions: list[Definition]) -> list[Definition]:
    """An unknown long form has the concept of a known one that has most of its words."""
    known = {frozenset(d.long.lower().split()): d.concept for d in definitions if d.concept >= 0}

    def concept_of(long: str) -> int:
        words = set(long.lower().split())
        alike = (c for own, c in known.items() if 2 * len(own & words) > len(own | words))
        return next(alike, _NO_CONCEPT)

    return [d if d.concept >= 0 else d._replace(concept=concept_of(d.long)) for d in definitions]


def _concepts_named(index: Index, name: str) -> set[int]:
    return {number for distance, number in index.search(name) if not distance}


def _with(index: Index, names: dict[int, set[str]]) -> Index:
    concepts = (index.concept(number, "") for number in names)
    terms = {
        concept.id: Term(concept.id, concept.label, tuple(map(Synonym, sorted(own))))
        for concept, own in zip(concepts, names.values(), strict=True)
        if own
    }
    return extended(index, Index.build(Ontology(terms))) if terms else index


def _without(index: Index, names: list[str]) -> Index:
    keys = [key for name in names for distance, key in lexicon.search_keys(name) if distance < 2]
    entries = index.names.entries
    # That "CAT" means something else says nothing of "cat".
    is_dropped = np.isin(entries["key"], np.array(keys, "u8")) & ~entries["is_lower"]
    return replace(index, names=sorted_table(entries[~is_dropped]))
