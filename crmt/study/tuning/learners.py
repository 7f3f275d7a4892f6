"""What a set's trials share, and how a trial learns from a part of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.tags import tags_to_spans
from crmt.components.training_set import TrainingSet
from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.jit.types import Ints, Mask
from crmt.ontology.index import Index
from crmt.ontology.terms import Ontology
from crmt.pipeline.annotator import Annotator
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.components import COMPONENTS, component_class
from crmt.recipes.recipe import Recipe
from crmt.storage.checksums import fingerprint
from crmt.study.tuning.scores import Tagging
from crmt.text.batch import Batch


class TunableDetector(Protocol):
    """The class of a detector that a search tries without its linker."""

    def feature_settings(self, settings: Any) -> dict[str, Any]:
        """The settings that shape its features. With `names`, it needs the vocabulary."""

    def prepare(self, data: TrainingSet, settings: Any, context: TrainingContext) -> Any:
        """The features of all the documents."""

    def trial(
        self, prepared: Any, settings: Any, training: Mask, seed: int, watch: bool
    ) -> Iterator[tuple[Ints, int, bool]]:
        """Learn from the marked sentences. Yield tags, the epoch, and whether it is the last."""


class Prediction(NamedTuple):
    found: Tagging
    epoch: int = 1
    is_final: bool = True


@dataclass(frozen=True)
class Shared:
    """One set's features, worked out once. A trial reads no file."""

    features: Any
    gold: Tagging
    documents: Ints
    """Each token's document."""
    sentences: Ints


def _tunable(recipe: Recipe) -> TunableDetector | None:
    name = recipe.sections[0].name
    return component_class(name) if COMPONENTS[name].tuned == "alone" else None


def feature_kind(recipe: Recipe) -> str:
    """A key that is equal for the recipes of one search that can share their features."""
    detector = _tunable(recipe)
    return fingerprint(detector.feature_settings(recipe.detector)) if detector else ""


def share(corpus: Corpus, name: str, documents: Sequence[Document], recipe: Recipe) -> Shared:
    detector = _tunable(recipe)
    # The largest ontologies take longer to index than several trials take to run.
    if detector and not detector.feature_settings(recipe.detector).get("names"):
        index = Index.build(Ontology({}))
    else:
        index = corpus.vocabulary(name).index()[0]
    data = TrainingSet.of(name, documents, index)
    # With a linker, features draw on the training mentions and so differ by fold.
    features: Any = name, documents, index, corpus.rules(name)
    if detector:
        data = replace(data, treebank=corpus.treebank(each.id for each in documents))
        features = detector.prepare(data, recipe.detector, TrainingContext(recipe.seed))
    batch = data.batch
    gold = Tagging.of(batch, documents)
    return Shared(features, gold, batch.tokens["document"].copy(), batch.arrays.sentences)


def learn(shared: Shared, recipe: Recipe, held_out: Mask, *, watch: bool) -> Iterator[Prediction]:
    """Train on the other documents, and tag those held out: after each epoch, if watched."""
    if detector := _tunable(recipe):
        is_training = ~held_out[shared.documents[shared.sentences[:-1]]]
        steps = detector.trial(shared.features, recipe.detector, is_training, recipe.seed, watch)
        for tags, epoch, is_final in steps:
            yield Prediction(Tagging(tags, tags_to_spans(tags, shared.sentences)), epoch, is_final)
        return
    name, documents, index, rules = shared.features
    data = TrainingSet.of(name, [documents[n] for n in np.flatnonzero(~held_out)], index)
    recogniser = Recogniser.fit(replace(data, rules=rules), recipe, TrainingContext(recipe.seed))
    annotated = list(Annotator((name,), {name: recogniser}, {}).annotate_many(documents))
    yield Prediction(Tagging.of(Batch([each.text for each in documents]), annotated))
