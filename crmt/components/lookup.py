"""A detector that needs no labels: every name of the ontology is a span."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.matches import MatchLimits, word_codes
from crmt.components.name_search import hopeful_runs, known_words, longer_names
from crmt.components.spans import SPAN, whole_spans
from crmt.components.stored import StoredPart, save_record
from crmt.components.training_set import TrainingSet
from crmt.jit.arrays import joined
from crmt.jit.compiler import kernel
from crmt.jit.hashing import NO_KEY
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Ints, Records
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch
from crmt.text.tokens import Tokens

_SHARE = np.dtype([("key", "u8"), ("share", "f4")])
_FEWEST_DOCUMENTS = 4
# They shape a name's code, but not whether it has one.
_ANY_LIMITS = MatchLimits()
_LONGEST_NAME = _ANY_LIMITS.longest_name


class LookupSettings(ComponentSettings):
    name: Literal["lookup"]


@dataclass(frozen=True)
class Lookup:
    """A span's "probability" is how rare its rarest word is: common words match by chance."""

    shares: Table
    """The share of documents that use each common stem."""
    least_probability: float = 0.1
    longest_name: int = _LONGEST_NAME

    @classmethod
    def fit(cls, data: TrainingSet, settings: LookupSettings, context: TrainingContext) -> Self:
        return cls.count_words(data.batch)

    @classmethod
    def count_words(cls, batch: Batch) -> Self:
        once_a_document = np.unique(batch.terms, return_index=True)[1]
        stems = batch.words["stem"][batch.tokens["word"][once_a_document]]
        keys, counts = np.unique(stems, return_counts=True)
        common = counts >= _FEWEST_DOCUMENTS
        shares = np.empty(common.sum(), _SHARE)
        shares["key"], shares["share"] = keys[common], counts[common] / len(batch)
        return cls(make_table(shares))

    def predict(self, batch: Batch, lexicons: Lexicons) -> Records:
        known = known_words(batch.words, lexicons.names)
        runs = hopeful_runs(batch, lexicons.names, known)
        longer = longer_names(batch.arrays, runs, lexicons.names, known, False, self.longest_name)
        alone = word_codes(batch.words, lexicons.names, _ANY_LIMITS)
        return _name_spans(batch.arrays, alone, longer, self.shares, self.least_probability)

    def save(self, folder: Path) -> None:
        save_array(folder, "shares", self.shares.entries)
        save_record(
            folder,
            "lookup",
            {"least_probability": self.least_probability, "longest_name": self.longest_name},
        )

    @classmethod
    def load(cls, part: StoredPart, settings: LookupSettings) -> Self:
        return cls(make_table(load_array(part.folder, "shares")), **part.record("lookup"))


@cache
def _no_shares() -> Table:
    return make_table(np.empty(0, _SHARE))


def name_spans(batch: Batch, lexicons: Lexicons, probability: float) -> Records:
    """Every name and remembered wording in the batch, also one that starts another."""
    arrays, found = batch.arrays, []
    for lexicon in (lexicons.names, lexicons.memory):
        known = known_words(batch.words, lexicon)
        runs = hopeful_runs(batch, lexicon, known)
        while len(runs):
            longer = longer_names(arrays, runs, lexicon, known, lexicons.cross_fit, _LONGEST_NAME)
            found.append(whole_spans(longer[:, 0], longer[:, 1]))
            runs = runs.take(np.searchsorted(runs["start"], longer[:, 0]))
            runs["limit"] = longer[:, 1] - 1
        alone = word_codes(batch.words, lexicon, _ANY_LIMITS)
        found.append(_name_spans(arrays, alone, np.empty((0, 3), np.int32), _no_shares(), 0.0))
    spans = joined(found)
    spans["probability"] = probability
    return spans


@kernel
def _name_spans(arrays: Tokens, alone: Ints, longer: Ints, shares: Table, floor: float) -> Records:
    tokens, words = arrays.tokens, arrays.words
    rarity = np.zeros(len(words), np.float32)
    for w in range(len(words)):
        first, last = find(shares, words[w]["stem"])
        if words[w]["bag"] != NO_KEY:
            rarity[w] = 1 - shares.entries[first]["share"] if first < last else 1
    ends = np.zeros(len(tokens), np.int32)
    for n in range(len(longer)):
        ends[longer[n, 0]] = longer[n, 1]
    spans = np.empty(len(tokens) + len(longer), SPAN)
    count = 0
    for start in range(len(tokens)):
        for end in (start + (alone[tokens[start]["word"]] > 0), np.int64(ends[start])):
            if end > start:
                span, probability = spans[count], floor
                for i in range(start, end):
                    probability = max(probability, rarity[tokens[i]["word"]])
                span["start"], span["end"], span["probability"] = start, end, probability
                span["gap_start"] = span["gap_end"] = end
                count += 1
    return spans[:count].copy()
