"""The two kinds of evidence for a name's concepts: its fit to their names, and a ranker's score."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from crmt.components.ranker.candidates import STEMS
from crmt.components.ranker.lexical import Lexical
from crmt.components.ranker.linker import Ranker
from crmt.components.spans import LinkedSpans, whole_spans
from crmt.jit.types import Floats, Ints, Records
from crmt.pipeline.grounding.lookup import Queries
from crmt.pipeline.recogniser import Recogniser
from crmt.text.batch import Batch

# Raises a ranker's low scores, which include the doubt that a span is a mention at all.
_LEARNED_POWER = 0.4
_GUESSED = 0.9
"""For a name with a word added, dropped or swapped."""
_WORD_CHARACTER = re.compile(r"[^\W_]")


class Scores(NamedTuple):
    """A row for each pair of a name, or a reading of one, and a concept. A pair may recur."""

    names: Ints
    concepts: Ints
    scores: Floats

    @property
    def pairs(self) -> Ints:
        """A key for each row's name and concept."""
        return self.names.astype(np.int64) << 32 | self.concepts

    @classmethod
    def joined(cls, parts: Iterable["Scores"]) -> Self:
        nothing = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Reading(NamedTuple):
    """A text that a name may stand for, and how surely."""

    name: int
    text: str
    weight: float


class Readings:
    def __init__(self, rows: Sequence[Reading]) -> None:
        self.rows, self.texts = rows, [row.text for row in rows]
        self._names = np.array([row.name for row in rows], np.int64)
        self._weights = np.array([row.weight for row in rows])
        self._queries = Queries(self.texts)

    def fits(self, recogniser: Recogniser) -> Scores:
        """By reading: its fit to the vocabulary's names and to the wordings of training."""
        lexicons = recogniser.lexicons.names, recogniser.lexicons.memory
        return Scores.joined(Scores(*self._queries.look_up(lexicon)) for lexicon in lexicons)

    def by_name(self, found: Scores) -> Scores:
        rows = found.names
        return Scores(self._names[rows], found.concepts, found.scores * self._weights[rows])


class InContext:
    """Names, each in a text of its own: at its first use in its context, or else after that."""

    def __init__(self, names: Sequence[str], contexts: Sequence[str]) -> None:
        texts, places = [], []
        for name, context in zip(names, contexts, strict=True):
            if (start := _position(name, context)) < 0:
                start, context = len(context) + 2, f"{context}\n\n{name}"
            texts.append(context)
            places.append((start, start + len(name)))
        self.batch = Batch(texts, mended=False)
        tokens = self.batch.tokens
        bounds = np.array(places, np.int64).reshape(-1, 2) + self.batch.offsets[:-1, None]
        starts = tokens["end"].searchsorted(bounds[:, 0], "right")
        self.spans: Records = whole_spans(starts, tokens["start"].searchsorted(bounds[:, 1]))

    def learned(self, recogniser: Recogniser) -> Scores:
        """The ranker's scores, with each name taken to be a mention. Other linkers give none."""
        linker = getattr(recogniser.tagger, "linker", None)
        ranker = linker.ranker if isinstance(linker, Lexical) else linker
        numbers = np.flatnonzero(self.spans["start"] < self.spans["end"])
        if not isinstance(ranker, Ranker) or not len(numbers):
            return Scores.joined([])
        spans, index = self.spans[numbers], recogniser.index
        pool, scores = ranker.weigh(self.batch, spans, index, recogniser.lexicons)
        # The given spans come first in the pool.
        is_own = pool.candidates["span"] < len(numbers)
        own = pool.candidates[is_own]
        found = LinkedSpans(pool.spans[own["span"]], own["concept"], scores[is_own])
        trust = np.where(own["fit"] >= STEMS, 1, _GUESSED)
        found, kept = recogniser.settle(self.batch, found, 0)
        scores = trust[kept] * found.scores**_LEARNED_POWER
        return Scores(numbers[own["span"][kept]], found.concepts, scores)


def _position(name: str, context: str) -> int:
    """Where the context first has the name as whole words; -1 if it has not."""
    start = context.find(name)
    while start >= 0:
        neighbours = context[start - 1 : start] + context[start + len(name) :][:1]
        if not _WORD_CHARACTER.search(neighbours):
            break
        start = context.find(name, start + 1)
    return start
