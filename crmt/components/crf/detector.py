"""The default detector: a CRF over word, shape and dictionary features."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from crmt.components.context import TrainingContext
from crmt.components.crf.chain import (
    BEGIN,
    INSIDE,
    TAGS,
    WORD_FEATURE_NAMES,
    WORD_FEATURES,
    Chain,
    word_features,
)
from crmt.components.frequencies import load_frequencies, packaged_frequencies, save_frequencies
from crmt.components.matches import (
    CHANNEL_NAMES,
    MEMORY,
    NAMES,
    MatchLimits,
    familiarity,
    token_codes,
    with_long_names,
    word_matches,
)
from crmt.components.stored import StoredPart, positions, save_record
from crmt.components.training_set import TrainingSet
from crmt.jit.tables import Table
from crmt.jit.types import Floats, Ints, Keys, Mask, Records
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch
from crmt.text.word_store import WordMemo

_SAMPLED_STRETCH = 8


class FastCrfSettings(ComponentSettings):
    name: Literal["fast-crf"]
    l1: float = Field(default=0.2, ge=0)
    l2: float = Field(default=0.5, ge=0)
    iterations: int = Field(default=60, ge=1)
    folds: int = Field(default=4, ge=2)
    background: float = Field(default=0.2, gt=0, le=1)


@dataclass(frozen=True)
class Encoding:
    """How text becomes a CRF's features."""

    limits: MatchLimits = MatchLimits()
    salts: tuple[int, ...] = tuple(range(WORD_FEATURES))
    """Each word feature's position in the list that the CRF was trained with."""
    frequencies: Table = field(default_factory=packaged_frequencies)

    def __call__(self, batch: Batch, lexicons: Lexicons) -> tuple[Keys, Ints]:
        """The features of each word, and the codes of each token."""
        return self.of_words(batch.words, lexicons), token_codes(batch, lexicons, self.limits)

    def of_words(self, words: Records, lexicons: Lexicons) -> Keys:
        familiar = familiarity(words, lexicons.names, self.limits)
        return word_features(words, familiar, self.frequencies, np.array(self.salts))


class SpanLimits(NamedTuple):
    least_probability: float = 0.01
    """Doubtful spans are passed on too: the linker knows things that the CRF does not."""
    longest_span: int = 24
    name_probability: float = 0.005
    """What a long name is given that the CRF passes over, as it may one unlike any it has met."""


@dataclass(frozen=True)
class FastCrf:
    chain: Chain
    encoding: Encoding = field(default_factory=Encoding)
    limits: SpanLimits = SpanLimits()
    _scores: WordMemo = field(default_factory=WordMemo, init=False, compare=False)
    _matches: WordMemo = field(default_factory=WordMemo, init=False, compare=False)

    @classmethod
    def fit(cls, data: TrainingSet, settings: FastCrfSettings, context: TrainingContext) -> Self:
        from crmt.components.crf.crfsuite import train_chain

        return cls(train_chain(_trainer(data, settings, context.seed)))

    @classmethod
    def cross_fit(
        cls, data: TrainingSet, settings: FastCrfSettings, seed: int
    ) -> tuple[Self, Records]:
        """The detector, and spans for each training document from a CRF that lacked it."""
        from crmt.components.crf.crfsuite import train_chain

        arrays = data.batch.arrays
        features, codes = Encoding()(data.batch, data.lexicons)
        tags = gold_tags(data)
        folds = arrays.tokens["document"] % settings.folds
        trainer = _trainer(data, settings, seed)
        detector = cls(train_chain(trainer))
        held_out = []
        for fold in np.unique(folds).tolist():
            can_hold_out = tags[folds != fold].any()
            chain = train_chain(trainer, without_group=fold) if can_hold_out else detector.chain
            spans = cls(chain).spans(data.batch, chain.word_scores(features), codes)
            held_out.append(spans[folds[spans["start"]] == fold])
        return detector, np.sort(np.concatenate(held_out), order=["start", "end"])

    def predict(self, batch: Batch, lexicons: Lexicons) -> Records:
        limits = self.encoding.limits
        scores = self._scores(batch.stored, self._word_scores, lexicons)
        matches = self._matches(batch.stored, word_matches, lexicons, limits)
        return self.spans(batch, scores, token_codes(batch, lexicons, limits, matches))

    def _word_scores(self, words: Records, lexicons: Lexicons) -> Floats:
        return self.chain.word_scores(self.encoding.of_words(words, lexicons))

    def spans(self, batch: Batch, word_scores: Floats, codes: Ints) -> Records:
        least, longest, name_probability = self.limits
        spans = self.chain.spans(batch, word_scores, codes, least, longest)
        return with_long_names(spans, codes[NAMES], name_probability) if name_probability else spans

    def save(self, folder: Path) -> None:
        self.chain.save(folder)
        self.encoding.limits.save(folder)
        save_frequencies(folder, self.encoding.frequencies)
        names = {"features": WORD_FEATURE_NAMES, "channels": CHANNEL_NAMES}
        save_record(folder, "chain", names | {"limits": self.limits._asdict()})

    @classmethod
    def load(cls, part: StoredPart, settings: FastCrfSettings) -> Self:
        record = part.record("chain")
        part.require(record["features"], WORD_FEATURE_NAMES)
        part.require(record["channels"], CHANNEL_NAMES)
        part.require(record["limits"], SpanLimits._fields)
        return cls(
            Chain.load(part.folder, record["channels"]),
            Encoding(
                MatchLimits.load(part),
                positions(WORD_FEATURE_NAMES, record["features"]),
                load_frequencies(part),
            ),
            SpanLimits(**record["limits"]),
        )


def _trainer(data: TrainingSet, settings: FastCrfSettings, seed: int) -> Any:
    """CRFsuite's trainer, holding the training set in a group for each fold."""
    import pycrfsuite

    from crmt.components.crf.crfsuite import Attributes, stretches

    arrays = data.batch.arrays
    features, codes = Encoding()(data.batch, data.lexicons)
    attributes = Attributes(arrays, features, codes)
    tags = gold_tags(data)
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params(
        {
            "c1": settings.l1,
            "c2": settings.l2,
            "max_iterations": settings.iterations,
            "feature.possible_transitions": True,
        }
    )
    for start, end in stretches(arrays, _sample(tags, codes, settings.background, seed)):
        fold = int(arrays.tokens[start]["document"]) % settings.folds
        trainer.append(attributes.of(start, end), [TAGS[tag] for tag in tags[start:end]], fold)
    return trainer


def gold_tags(data: TrainingSet) -> Ints:
    """Each piece of a discontinuous mention is tagged by itself, where no other mention lies."""
    pieces = [
        (len(mention.spans), *data.batch.token_range(number, span))
        for number, document in enumerate(data.documents)
        for mention in document.mentions
        for span in mention.spans
    ]
    tags = np.zeros(len(data.batch.tokens), np.uint8)
    for _, start, end in sorted(pieces, key=lambda piece: (piece[0], piece[1] - piece[2])):
        if start < end and not tags[start:end].any():
            tags[start], tags[start + 1 : end] = BEGIN, INSIDE
    return tags


def _sample(tags: Ints, codes: Ints, background: float, seed: int) -> Mask:
    """The tokens to train on: those near a mention or a name, and a share of the rest."""
    notable = (tags | codes[NAMES] | codes[MEMORY]) > 0
    near = notable | np.roll(notable, 1) | np.roll(notable, -1)
    drawn = np.random.default_rng(seed).random(len(tags) // _SAMPLED_STRETCH + 1) < background
    kept: Mask = near | drawn.repeat(_SAMPLED_STRETCH)[: len(tags)]
    return kept
