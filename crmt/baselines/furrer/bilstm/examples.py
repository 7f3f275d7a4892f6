"""A training set as arrays, small enough to send to the processes that train the members."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crmt.baselines.furrer.bilstm.expansion import Expansion
from crmt.baselines.furrer.bilstm.features import (
    CONCEPT,
    Text,
    TokenKeys,
    Vocabulary,
    pretrained_vectors,
)
from crmt.baselines.furrer.bilstm.pretraining import frequent_concepts, names_of
from crmt.baselines.furrer.bilstm.settings import JointBiLstmSettings
from crmt.baselines.furrer.dictionary import Dictionary
from crmt.components.iobes import covered_tokens, simplify, spans_to_tags
from crmt.components.neural.arrays import digest_arrays
from crmt.components.neural.batching import pieces
from crmt.components.spans import gold_spans, whole_spans
from crmt.components.training_set import TrainingSet
from crmt.errors import CrmtError
from crmt.jit.hashing import NO_KEY
from crmt.jit.types import Floats, Ints, Mask, Records
from crmt.text.batch import Batch

NAMES_FOLD = -1
# A sentence, or a part of a very long one. It is notable if it has a mention or a match.
PIECE = np.dtype([("start", "i8"), ("length", "i8"), ("fold", "i4"), ("is_notable", "?")])

_LEAST_DROPOUT, _DROPOUT_OF_RARE = 0.05, 0.45


@dataclass(frozen=True)
class Examples:
    text: Text
    """The documents, and then the names to pretrain on."""
    first_name: int
    """The token at which the names start."""
    pieces: Records
    tags: Ints
    concepts: Ints
    """The number of each token's concept in the index, or -1."""
    labels: Ints
    """The same, as its position in `label_concepts`."""
    label_concepts: Ints
    dropout_rates: Floats
    """For each row of the embedding table, how often training hides it."""

    @classmethod
    def prepare(
        cls, data: TrainingSet, settings: JointBiLstmSettings, dictionary: Dictionary
    ) -> tuple[Self, Vocabulary]:
        index, names = data.index, []
        if settings.pretrains(data.name):
            frequent = frequent_concepts(settings.frequent_concepts, data, dictionary)
            names = names_of(frequent, index)
        expansion = Expansion.of(data.batch, enabled=settings.abbreviations)
        batch = Batch([*expansion.texts, *(name for name, _ in names)])
        extra = len(batch.tokens) - len(expansion.groups)
        keyed = TokenKeys.of(batch, np.pad(expansion.is_inserted, (0, extra)), dictionary, index)
        tags, concepts = _targets(data, expansion, batch, [concept for _, concept in names])
        in_mention = concepts >= 0
        keys, firsts, positions = np.unique(
            index.traits["key"][concepts[in_mention]], return_index=True, return_inverse=True
        )
        labels = np.full(len(concepts), -1, np.int64)
        labels[in_mention] = positions
        # A word that is used once, and in no mention, teaches nothing.
        seen, uses = np.unique(keyed.keys, return_counts=True)
        kept = [np.array([NO_KEY]), seen[uses > 1], keyed.keys[in_mention].ravel()]
        vectors = pretrained_vectors(settings.word_vectors, batch)
        vocabulary = Vocabulary(np.unique(np.concatenate(kept)), keys, *vectors)
        groups = np.append(expansion.groups, len(data.batch.tokens) + np.arange(extra))
        text = vocabulary.encode(keyed, groups)
        documents = batch.tokens["document"]
        return cls(
            text,
            len(expansion.groups),
            _pieces(text, documents, in_mention, len(data.batch), settings.folds),
            tags,
            concepts,
            labels,
            concepts[in_mention][firsts],
            _dropout_rates(text.features, documents.clip(max=len(data.batch)), vocabulary),
        ), vocabulary

    def fingerprint(self) -> str:
        targets = (self.tags, self.concepts, self.labels)
        return digest_arrays([*vars(self.text).values(), self.pieces, *targets])


def _targets(
    data: TrainingSet, expansion: Expansion, batch: Batch, name_concepts: list[int]
) -> tuple[Ints, Ints]:
    """Each token's tag and concept. A mention whose concept the index lacks is left out."""
    gold, ids = gold_spans(data.batch, data.documents)
    numbers = np.array([*map(data.index.number_of, ids), *name_concepts], np.int32)
    if (numbers[: len(ids)] < 0).all():
        raise CrmtError("no annotation has a concept of the ontology. Check --ontology.")
    bounds = batch.tokens["document"].searchsorted(np.arange(len(data.batch), len(batch) + 1))
    spans = np.concatenate([expansion.move(gold), whole_spans(bounds[:-1], bounds[1:])])
    usable = (numbers >= 0) & (spans["start"] < spans["end"])
    spans, kept = simplify(spans[usable])
    tokens, owners = covered_tokens(spans)
    concepts = np.full(len(batch.tokens), -1, np.int32)
    concepts[tokens] = numbers[usable][kept[owners]]
    return spans_to_tags(len(concepts), spans), concepts


def _pieces(text: Text, documents: Ints, in_mention: Mask, count: int, folds: int) -> Records:
    """The `count` documents are dealt to the folds in turn; if they are too few, the sentences."""
    starts, lengths = pieces(text.sentences)
    is_name = documents[starts] >= count
    if (~is_name).sum() < folds:
        raise CrmtError(f"there are too few sentences for {folds} folds. Give more documents.")
    owners, turns = np.unique(documents[starts], return_inverse=True)
    if (owners < count).sum() < folds:
        turns = np.arange(len(starts))
    records = np.empty(len(starts), PIECE)
    records["start"], records["length"] = starts, lengths
    records["fold"] = np.where(is_name, NAMES_FOLD, turns % folds)
    records["is_notable"] = np.logical_or.reduceat(in_mention | (text.matched >= 0), starts)
    return records


def _dropout_rates(features: Ints, documents: Ints, vocabulary: Vocabulary) -> Floats:
    """A rate for each feature. Rare ones are dropped most, as new documents have many such."""
    size = len(vocabulary.features)
    naming = features[:, : CONCEPT + 1]
    pairs = np.unique(documents[:, None].astype(np.int64) * size + naming)
    spread = np.bincount(pairs % size, minlength=size)
    return np.where(spread, _LEAST_DROPOUT + _DROPOUT_OF_RARE / spread.clip(1), 0)
