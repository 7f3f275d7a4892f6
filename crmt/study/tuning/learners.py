"""For each detector: what its trials share, and how one learns from a part of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.baselines.boguslav.crf.detector import Material, PaperCrf
from crmt.baselines.boguslav.crf.settings import CrfSettings
from crmt.components.context import TrainingContext
from crmt.components.tags import tags_to_spans
from crmt.components.training_set import TrainingSet
from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.jit.types import Array
from crmt.ontology.index import Index
from crmt.ontology.terms import Ontology
from crmt.pipeline.annotator import Annotator
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.recipe import Recipe
from crmt.storage.checksums import fingerprint
from crmt.study.tuning.scores import Marks
from crmt.text.batch import Batch


class Attempt(NamedTuple):
    found: Marks
    epoch: int = 1
    is_final: bool = True


@dataclass(frozen=True)
class Shared:
    """One set's features, worked out once. A trial reads no file."""

    features: Any
    gold: Marks
    documents: Array
    """Each token's."""
    sentences: Array

    def sentences_in(self, documents: Array) -> Array:
        is_inside: Array = documents[self.documents[self.sentences[:-1]]]
        return is_inside


def feature_kind(recipe: Recipe) -> str:
    """Equal for the recipes of one search that can share their features."""
    if not isinstance(recipe.detector, BiLstmSettings):
        return ""
    from crmt.baselines.boguslav.bilstm.training import PREPARED_FOR

    return fingerprint([getattr(recipe.detector, name) for name in PREPARED_FOR])


def share(corpus: Corpus, name: str, documents: Sequence[Document], recipe: Recipe) -> Shared:
    settings = recipe.detector
    # The largest ontologies take longer to index than several trials take to run.
    if isinstance(settings, CrfSettings) or not getattr(settings, "names", True):
        index = Index.build(Ontology({}))
    else:
        index = corpus.vocabulary(name).index()[0]
    data = TrainingSet.of(name, documents, index)
    features: Any = name, documents, index
    if isinstance(settings, CrfSettings):
        data = replace(data, treebank=corpus.treebank(each.id for each in documents))
        features = Material.of(data, TrainingContext(recipe.seed))
    elif isinstance(settings, BiLstmSettings):
        from crmt.baselines.boguslav.bilstm.training import prepare

        features = prepare(data, settings)
    batch = data.batch
    gold = Marks.of(batch, documents)
    return Shared(features, gold, batch.tokens["document"].copy(), batch.arrays.sentences)


def learn(shared: Shared, recipe: Recipe, held_out: Array, *, watch: bool) -> Iterator[Attempt]:
    """Train on the other documents, and mark those held out: after each epoch, if watched."""
    settings = recipe.detector
    if isinstance(settings, BiLstmSettings):
        yield from _learn_bilstm(shared, settings, recipe.seed, held_out, watch)
    elif isinstance(settings, CrfSettings):
        allowed = shared.sentences_in(~held_out)
        crf = PaperCrf.fit_to(shared.features, allowed, settings, recipe.seed)
        tags, _ = crf.tag(shared.features.features)
        yield Attempt(Marks(tags, tags_to_spans(tags, shared.sentences)))
    else:
        yield Attempt(_learn_whole(shared, recipe, held_out))


def _learn_bilstm(
    shared: Shared, settings: BiLstmSettings, seed: int, held_out: Array, watch: bool
) -> Iterator[Attempt]:
    from crmt.baselines.boguslav.bilstm.training import count_epochs, epochs, predict_tags

    is_held_out = shared.sentences_in(held_out)
    taught = np.flatnonzero(~is_held_out)
    last = count_epochs(shared.features, settings, taught)
    for epoch, network in epochs(shared.features, settings, taught, seed, None):
        if watch or epoch == last:
            tags = predict_tags(network, shared.features, np.flatnonzero(is_held_out))
            marks = Marks(tags, tags_to_spans(tags, shared.sentences))
            yield Attempt(marks, epoch, is_final=epoch == last)


def _learn_whole(shared: Shared, recipe: Recipe, held_out: Array) -> Marks:
    """Features that draw on the training mentions differ by fold, so only the index is shared."""
    name, documents, index = shared.features
    taught = [documents[number] for number in np.flatnonzero(~held_out)]
    recogniser = Recogniser.fit(
        TrainingSet.of(name, taught, index), recipe, TrainingContext(recipe.seed)
    )
    annotated = list(Annotator((name,), {name: recogniser}, {}).annotate_many(documents))
    return Marks.of(Batch([each.text for each in documents]), annotated)
