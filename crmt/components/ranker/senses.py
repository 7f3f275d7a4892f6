"""Whether a mention has the ontology's sense or an everyday one, as in "expressed concern".

A corpus on one subject has almost no everyday senses, so this check learns from mentions all over
PubMed. It compares the text's subject with the concept's gloss: its names and its parents'.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.components.frequencies import PACKAGED
from crmt.components.ranker.candidates import CASED, LOOSE, MISSING, STEMS
from crmt.components.ranker.counts import read_counts
from crmt.components.ranker.features import CandidatePool, stem_at
from crmt.components.ranker.forest import add_forest, renumbered
from crmt.components.stored import StoredPart, positions, save_record
from crmt.components.subjects import DIMENSIONS, Subjects
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine, key_of
from crmt.jit.tables import Table, make_table
from crmt.jit.types import Floats, Ints, Key, Keys, Mask, Records
from crmt.ontology.index import Index
from crmt.storage.arrays import load_array, save_array
from crmt.storage.checksums import sha256_of
from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch
from crmt.text.tokens import Tokens
from crmt.text.words import LOWER

# Of the ranker's features, those that mean the same whatever it was trained on.
_BORROWED = {
    **dict.fromkeys(("frequency", "own_frequency", "first_case", "letters", "words", "role"), 0),
    **dict.fromkeys(("name_fit", "memory_fit", "scope", "name_is_lower", "glue"), 0),
    **dict.fromkeys(("other_form_name_fit", "concept_elsewhere", "wording_mean"), 1),
    **dict.fromkeys(("spelling_weight", "other_form_coverage", "wording_count"), 0),
}
_AXES = 4
_AXIS_LENGTH = np.float32(100)
# How often labelled mentions were right that share: the concept and wording; those and the word
# before; those and the word after; the concept; the word before; the word after.
LABEL_COUNTS = ("sense", "sense_before", "sense_after", "concept", "any_before", "any_after")
FEATURES = {
    **_BORROWED,
    # Cosines. The mention's own words are left out of its text, its window and its gloss.
    "text_gloss": 1,
    "window_gloss": 1,
    "wording_gloss": 1,  # whether PubMed uses these words where it uses the gloss's
    "text_ontology": 1,
    "window_ontology": 1,
    "wording_ontology": 1,
    "text_wording": 0,  # whether this text is a usual place for these words
    **{f"{what}_axis_{n}": 0 for what in ("text", "window", "wording") for n in range(_AXES)},
    **{
        f"{name}_{part}": s
        for name in LABEL_COUNTS
        for part, s in (("labelled_rate", 1), ("labels", 0))
    },
}
FOLDER = PACKAGED / "senses"
_LONGEST_SYMBOL = 6
_MOST_GLOSSES = 50_000


class SenseLimits(NamedTuple):
    window: int = 8
    """In tokens, on either side."""
    gloss_synonyms: int = 6
    sampled_concepts: int = 200
    """Their glosses give the ontology's subject."""
    prior_rate: float = 0.7
    sure: float = 0.72
    steepness: float = 6
    """Below the probability `sure`, a score falls by this power of the shortfall."""


class Gloss(NamedTuple):
    label: Key
    vector: Floats


@dataclass(frozen=True)
class SenseCheck:
    vectors: Table
    counts: Table
    trees: Records
    limits: SenseLimits = field(default_factory=SenseLimits)
    checksum: str = ""
    """Of the vectors. Sets that have the same ones read a batch's subjects once."""
    _glosses: dict[int, Gloss] = field(default_factory=dict, init=False, compare=False)
    """By concept number, so each check serves one index."""

    def __call__(
        self, batch: Batch, index: Index, pool: CandidatePool, numbers: Ints, scores: Floats
    ) -> None:
        """Lower the scores of those among the numbered candidates that have another sense."""
        if not len(numbers := may_be_everyday(pool, numbers)):
            return
        rightness = self.rightness(*self.describe(batch, index, pool, numbers))
        shortfall = np.minimum(rightness / self.limits.sure, 1) ** self.limits.steepness
        scores[numbers] = (scores[numbers] * shortfall).round(4)

    def rightness(self, described: Floats, keys: Keys) -> Floats:
        """The probability that each has the ontology's sense."""
        rows = with_counts(described, read_counts(self.counts, keys), self.limits)
        sums = np.zeros(len(rows), np.float32)
        add_forest(self.trees, rows, np.arange(len(rows)), sums)
        probabilities: Floats = 1 / (1 + np.exp(-sums))
        return probabilities

    def describe(
        self, batch: Batch, index: Index, pool: CandidatePool, numbers: Ints
    ) -> tuple[Floats, Keys]:
        """The candidates' features up to the counts, and the keys of those."""
        subjects = batch.shared(f"subjects {self.checksum}", lambda: Subjects(batch, self.vectors))
        candidates = pool.candidates.take(numbers)
        concepts, places = np.unique(candidates["concept"], return_inverse=True)
        labels, glosses = map(np.array, zip(*self._glosses_of(index, concepts), strict=True))
        spans, features = pool.spans.take(candidates["span"]), pool.features.take(numbers)
        cosines = _compare(
            batch.arrays,
            spans,
            (subjects.words, subjects.texts),
            (glosses[places], self._subject_of(index)),
            features["name_fit"] >= STEMS,
            self.limits.window,
        )
        rows = np.column_stack([*(features[name] for name in _BORROWED), cosines])
        return rows, _count_keys(batch.arrays, spans, labels[places])

    def _subject_of(self, index: Index) -> Floats:
        if -1 not in self._glosses:
            sample = np.linspace(0, len(index.traits) - 1, self.limits.sampled_concepts, dtype=int)
            total = sum(each.vector for each in self._glosses_of(index, sample))
            self._glosses[-1] = Gloss(NO_KEY, np.asarray(total))
        return self._glosses[-1].vector

    def _glosses_of(self, index: Index, concepts: Ints) -> list[Gloss]:
        known = self._glosses if len(self._glosses) < _MOST_GLOSSES else dict(self._glosses)
        if new := [number for number in concepts.tolist() if number not in known]:
            parents = index.traits["parent"][new]
            names = index.concepts.select(["label", "synonyms"])
            own = names.take(new).to_pylist()
            above = names.take(np.where(parents < 0, new, parents)).to_pylist()
            most = self.limits.gloss_synonyms
            texts = [
                " ".join(name for one in pair for name in (one["label"], *one["synonyms"][:most]))
                for pair in zip(own, above, strict=True)
            ]
            vectors = Subjects(Batch(texts), self.vectors).texts
            for number, row, vector in zip(new, own, vectors, strict=True):
                known[number] = Gloss(key_of(row["label"]), vector)
        return [known[number] for number in concepts.tolist()]

    def save(self, folder: Path) -> None:
        save_array(folder, "vectors", self.vectors.entries)
        save_array(folder, "sense_counts", self.counts.entries)
        save_array(folder, "sense_trees", self.trees)
        save_record(folder, "senses", {"features": [*FEATURES], "limits": self.limits._asdict()})

    @classmethod
    def packaged(cls, index: Index) -> Self | None:
        return cls.load(StoredPart(FOLDER, index))

    @classmethod
    def load(cls, part: StoredPart) -> Self | None:
        if not (record := part.record("senses")):
            return None
        part.require(record["features"], FEATURES)
        part.require(record["limits"], SenseLimits._fields)
        columns = positions(record["features"], [*FEATURES])
        checksum = sha256_of(part.folder / "vectors.npy")
        if checksum not in _VECTORS:
            _VECTORS[checksum] = make_table(load_array(part.folder, "vectors"))
        return cls(
            _VECTORS[checksum],
            make_table(load_array(part.folder, "sense_counts")),
            renumbered(load_array(part.folder, "sense_trees"), columns),
            SenseLimits(**record["limits"]),
            checksum,
        )


_VECTORS: dict[str, Table] = {}


def may_be_everyday(pool: CandidatePool, numbers: Ints) -> Ints:
    """All but the candidates that are a rare word's name, or that the text itself defines."""
    features = pool.features.take(numbers)
    is_word = (features["name_is_lower"] > 0) & (features["first_case"] == LOWER)
    is_rare = (features["frequency"] == 0) & (is_word | (features["letters"] > _LONGEST_SYMBOL))
    is_defined = (features["role"] == SHORT) & (features["name_fit"] == CASED)
    is_defined &= features["other_form_name_fit"] == MISSING
    doubtful: Ints = numbers[~(is_rare | is_defined) | (pool.candidates["fit"][numbers] < LOOSE)]
    return doubtful


def with_counts(described: Floats, counts: Floats, limits: SenseLimits) -> Floats:
    hits, weights = counts[..., 0], counts[..., 1]
    rates = (hits + limits.prior_rate) / (weights + 1)
    # Coarse, or the trees could tell which example was taken out of a count.
    columns = np.stack([np.rint(8 * rates), np.minimum(np.ceil(weights), 4)], axis=2)
    return np.column_stack([described, columns.reshape(len(counts), -1)]).astype(np.float32)


@step
def _dot(first: Floats, second: Floats) -> np.float32:
    """Four sums at once, so that none waits for the last."""
    a = b = c = d = np.float32(0)
    for k in range(0, DIMENSIONS, 4):
        a, b = a + first[k] * second[k], b + first[k + 1] * second[k + 1]
        c, d = c + first[k + 2] * second[k + 2], d + first[k + 3] * second[k + 3]
    return (a + b) + (c + d)


@tiny_step
def _cosine(product: np.float32, first_square: np.float32, second_square: np.float32) -> float:
    return float(product / (np.sqrt(first_square * second_square) + 1))


@step
def _add_words(arrays: Tokens, vectors: Floats, start: int, end: int, total: Floats) -> None:
    for i in range(start, end):
        vector = vectors[arrays.tokens[i]["word"]]
        for d in range(DIMENSIONS):
            total[d] += vector[d]


@kernel
def _compare(
    arrays: Tokens,
    spans: Records,
    subjects: tuple[Floats, Floats],
    concepts: tuple[Floats, Floats],
    is_named: Mask,
    reach: int,
) -> Floats:
    """The cosines and axes, in the order of FEATURES."""
    (words, texts), (glosses, ontology) = subjects, concepts
    rows = np.empty((len(spans), 7 + 3 * _AXES), np.float32)
    vectors = np.empty((3, DIMENSIONS), np.float32)
    text, window, wording = vectors[0], vectors[1], vectors[2]
    ontology_square = _dot(ontology, ontology)
    for s in range(len(spans)):
        start, end, gloss = spans[s]["start"], spans[s]["end"], glosses[s]
        token = arrays.tokens[start]
        low, high = arrays.sentences[token["sentence"]], arrays.sentences[token["sentence"] + 1]
        vectors.fill(0)
        _add_words(arrays, words, start, end, wording)
        _add_words(arrays, words, max(start - reach, low), start, window)
        _add_words(arrays, words, end, min(end + reach, high), window)
        for d in range(DIMENSIONS):
            text[d] = texts[token["document"], d] - wording[d]
            gloss[d] -= is_named[s] * wording[d]
        gloss_square = _dot(gloss, gloss)
        for k in range(3):
            own = vectors[k]
            square = _dot(own, own)
            rows[s, k] = _cosine(_dot(own, gloss), square, gloss_square)
            rows[s, 3 + k] = _cosine(_dot(own, ontology), square, ontology_square)
            for axis in range(_AXES):
                along = own[axis] * _AXIS_LENGTH
                rows[s, 7 + k * _AXES + axis] = _cosine(along, square, _AXIS_LENGTH * _AXIS_LENGTH)
        rows[s, 6] = _cosine(_dot(text, wording), _dot(text, text), _dot(wording, wording))
    return rows


@kernel
def _count_keys(arrays: Tokens, spans: Records, labels: Keys) -> Keys:
    keys = np.empty((len(spans), len(LABEL_COUNTS)), np.uint64)
    for s in range(len(spans)):
        start, end, sense = spans[s]["start"], spans[s]["end"], labels[s]
        sentence = arrays.tokens[start]["sentence"]
        for i in range(start, end):
            sense += arrays.words[arrays.tokens[i]["word"]]["loose"]
        before, after = stem_at(arrays, start - 1, sentence), stem_at(arrays, end, sentence)
        own = (sense, combine(sense, before), combine(sense, after), labels[s], before, after)
        for t in range(len(LABEL_COUNTS)):
            keys[s, t] = combine(own[t], np.uint64(t + 1))
    return keys
