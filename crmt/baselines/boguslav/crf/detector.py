"""The CRF of Boguslav et al.: four tags from words and parts of speech, with no dictionary."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from crmt.baselines.boguslav.crf.decoding import decode
from crmt.baselines.boguslav.crf.features import Features, Template, Weights, templates
from crmt.baselines.boguslav.crf.pos import PosTagger
from crmt.baselines.boguslav.crf.settings import CrfSettings
from crmt.components.context import TrainingContext
from crmt.components.spans import gold_spans
from crmt.components.stored import StoredPart
from crmt.components.tags import spans_to_tags, tags_to_spans
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Floats, Ints, Mask, Records
from crmt.ontology.memory import Lexicons
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)

_TEMPLATES = {
    "paper": templates(word=(-3, -2, -1, 0), case=(0,), pos=(0, 1, 2)),
    "rich": templates(
        root=(-2, -1, 0, 1, 2),
        cased=(0,),
        core=(0,),
        shape=(-1, 0, 1),
        last_two=(0,),
        last_three=(0,),
        last_five=(0,),
        first_four=(0,),
        spacing=(0, 1),
        pos=(0, 1),
    ),
}
_features_by_tagger: WeakKeyDictionary[Batch, dict[str, Features]] = WeakKeyDictionary()


def features_of(batch: Batch, tagger: PosTagger | None) -> Features:
    """The batch's features, worked out once for all the sets that hold the same tagger."""
    known = _features_by_tagger.setdefault(batch, {})
    name = tagger.digest if tagger else ""
    if name not in known:
        features = Features(batch.arrays)
        if tagger:
            features.add_views(tagger.tag(features), pos=np.arange(tagger.tag_count))
        known[name] = features
    return known[name]


class Prepared(NamedTuple):
    """A training set as arrays, which serve a CRF of any settings."""

    tagger: PosTagger | None
    features: Features
    words: Ints
    tags: Ints


@dataclass(frozen=True)
class Crf:
    settings: CrfSettings
    tagger: PosTagger | None
    weights: Weights
    transitions: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: CrfSettings, context: TrainingContext) -> Self:
        prepared = cls.prepare(data, settings, context)
        every = np.ones(len(prepared.features.sentences) - 1, bool)
        return cls.fit_to(prepared, every, settings, context.seed)

    @classmethod
    def fit_to(cls, prepared: Prepared, allowed: Mask, settings: CrfSettings, seed: int) -> Self:
        """Learn from the sentences that `allowed` marks."""
        from crmt.baselines.boguslav.crf import training

        tagger, features, words, tags = prepared
        kept = training.draw_sentences(
            words, features.sentences, tags, allowed, settings.background, seed
        )
        examples = training.spell(features, templates_of(settings, tagger), tags, kept)
        crf = training.train_crf(examples, settings)
        return cls(settings, tagger, *training.compile_crf(crf, examples.keys))

    @staticmethod
    def feature_settings(settings: CrfSettings) -> dict[str, Any]:
        return {}

    @staticmethod
    def prepare(data: TrainingSet, settings: CrfSettings, context: TrainingContext) -> Prepared:
        batch, tagger = data.batch, PosTagger.of(data.treebank, context)
        if not tagger:
            logger.warning(
                "%s: the corpus has no CoNLL-U treebank, so the CRF goes without parts of speech",
                data.name,
            )
        tags = spans_to_tags(len(batch.tokens), gold_spans(batch, data.documents)[0])
        return Prepared(tagger, features_of(batch, tagger), batch.tokens["word"].copy(), tags)

    @classmethod
    def trial(
        cls, prepared: Prepared, settings: CrfSettings, training: Mask, seed: int, watch: bool
    ) -> Iterator[tuple[Ints, int, bool]]:
        yield cls.fit_to(prepared, training, settings, seed).tag(prepared.features)[0], 1, True

    def predict(self, batch: Batch, lexicons: Lexicons) -> Records:
        tags, confidence = self.tag(features_of(batch, self.tagger))
        return tags_to_spans(tags, batch.arrays.sentences, confidence)

    def tag(self, features: Features) -> tuple[Ints, Floats]:
        """Each token's tag, and the probability that it is right."""
        scores = features.scores(templates_of(self.settings, self.tagger), self.weights)
        return decode(scores, self.transitions, features.sentences)

    def save(self, folder: Path) -> None:
        self.weights.save(folder, "crf")
        save_array(folder, "crf.transitions", self.transitions)
        if self.tagger:
            self.tagger.save(folder)

    @classmethod
    def load(cls, part: StoredPart, settings: CrfSettings) -> Self:
        weights = Weights.load(part.folder, "crf")
        transitions = load_array(part.folder, "crf.transitions")
        return cls(settings, PosTagger.load(part.folder), weights, transitions)


def templates_of(settings: CrfSettings, tagger: PosTagger | None) -> list[Template]:
    return [each for each in _TEMPLATES[settings.features] if tagger or each.view != "pos"]
