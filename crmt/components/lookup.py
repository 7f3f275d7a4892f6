"""A detector that needs no labels: every name of the ontology is a span."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.matches import MatchLimits, known_words, longer_names, word_code
from crmt.components.spans import SPAN
from crmt.components.stored import StoredPart, save_record
from crmt.components.training_set import TrainingSet
from crmt.jit.compiler import kernel
from crmt.jit.hashing import NO_KEY
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Ints, Records
from crmt.ontology.lexicon import SHARED
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch
from crmt.text.tokens import Tokens

_SHARE = np.dtype([("key", "u8"), ("share", "f4")])
_FEWEST_DOCUMENTS = 4
# They shape a name's code, but not whether it has one.
_ANY_LIMITS = MatchLimits()


class LookupSettings(ComponentSettings):
    name: Literal["lookup"]


@dataclass(frozen=True)
class Lookup:
    """A span's "probability" is how rare its rarest word is: common words match by chance."""

    shares: Table
    """The share of documents that use each common stem."""
    least_probability: float = 0.1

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
        longer = longer_names(batch.arrays, batch.runs, lexicons.names, known, False)
        return _name_spans(
            batch.arrays, lexicons.names, longer, self.shares, self.least_probability
        )

    def save(self, folder: Path) -> None:
        save_array(folder, "shares", self.shares.entries)
        save_record(folder, "lookup", {"least_probability": self.least_probability})

    @classmethod
    def load(cls, part: StoredPart, settings: LookupSettings) -> Self:
        return cls(make_table(load_array(part.folder, "shares")), **part.record("lookup"))


@kernel
def _name_spans(arrays: Tokens, names: Table, longer: Ints, shares: Table, floor: float) -> Records:
    tokens, words = arrays.tokens, arrays.words
    is_name = np.empty(len(words), np.bool_)
    rarity = np.zeros(len(words), np.float32)
    for w in range(len(words)):
        is_name[w] = word_code(words, w, names, SHARED, _ANY_LIMITS) > 0
        first, last = find(shares, words[w]["stem"])
        if words[w]["bag"] != NO_KEY:
            rarity[w] = 1 - shares.entries[first]["share"] if first < last else 1
    ends = np.zeros(len(tokens), np.int32)
    for n in range(len(longer)):
        ends[longer[n, 0]] = longer[n, 1]
    spans = np.empty(len(tokens) + len(longer), SPAN)
    count = 0
    for start in range(len(tokens)):
        for end in (start + is_name[tokens[start]["word"]], np.int64(ends[start])):
            if end > start:
                span, probability = spans[count], floor
                for i in range(start, end):
                    probability = max(probability, rarity[tokens[i]["word"]])
                span["start"], span["end"], span["probability"] = start, end, probability
                span["gap_start"] = span["gap_end"] = end
                count += 1
    return spans[:count].copy()
