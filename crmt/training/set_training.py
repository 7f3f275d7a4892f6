"""Training one set: its index, and then its recogniser."""

import time
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crmt.components.context import TrainingContext
from crmt.components.training_set import TrainingSet
from crmt.components.transformer.runs import join_folds
from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.executor import peak_memory
from crmt.jit.types import Array
from crmt.model.folder import Packed
from crmt.model.manifest import SetEntry
from crmt.ontology.hierarchy import Hierarchy
from crmt.ontology.index import Index
from crmt.ontology.lexicon import SHARED
from crmt.ontology.terms import Ontology
from crmt.ontology.vocabulary import Release
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.recipe import Recipe
from crmt.training.parts import pack_learned, pack_ontology


class Cost(NamedTuple):
    name: str
    seconds: float
    cpu_seconds: float
    peak_memory: int
    """Of the process that trained the set, in bytes."""


class Trained(NamedTuple):
    entry: SetEntry
    parts: tuple[Packed, ...]
    cost: Cost


@dataclass(frozen=True)
class SetTraining:
    """Call it with a set's name, in any process."""

    corpus: Corpus
    ids: tuple[str, ...]
    recipe: Recipe
    context: TrainingContext
    trained_concepts_only: bool = False
    readings: Mapping[str, Mapping[int, Array]] = field(default_factory=dict)
    """For each set, the held-out folds as an encoder read them."""

    def __call__(self, name: str) -> Trained:
        started, cpu_started = time.monotonic(), time.process_time()
        documents = self.corpus.documents(name, self.ids)
        vocabulary = self.corpus.vocabulary(name)
        if self.trained_concepts_only:
            ontology = vocabulary.concepts()
            index = _index_of_mentioned(ontology, documents)
            release = Release(ontology.version, ontology.checksum)
        else:
            index, release = vocabulary.index()
        ontology_part, indexed = pack_ontology(name, index, release, vocabulary.selection)
        ontology_part.trained_concepts_only = self.trained_concepts_only
        recogniser = self.fit(name, documents, index)
        learned_part, learned = pack_learned(name, recogniser, self.recipe, self.ids)
        seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
        return Trained(
            SetEntry(learned=learned_part, ontology=ontology_part),
            (learned, indexed),
            Cost(name, seconds, cpu_seconds, peak_memory()),
        )

    def fit(self, name: str, documents: Sequence[Document], index: Index) -> Recogniser:
        require_annotations(name, documents)
        data = TrainingSet.of(name, documents, index)
        data = replace(data, treebank=self.corpus.treebank(each.id for each in documents))
        if self.recipe.encoder:
            reading = join_folds(self.readings[name], data.batch)
            data = replace(data, head=lambda batch: reading)
        try:
            return Recogniser.fit(data, self.recipe, self.context)
        except CrmtError as error:
            raise CrmtError(f"{name}: {error}") from error


def require_annotations(name: str, documents: Sequence[Document]) -> None:
    if not any(document.mentions for document in documents):
        raise CrmtError(f"the training documents have no {name} annotation. Choose others.")


def _index_of_mentioned(ontology: Ontology, documents: Sequence[Document]) -> Index:
    """This concept list comes from the labels, so a document is blind to what it alone adds."""
    mentioned_in: dict[str, set[int]] = defaultdict(set)
    for number, document in enumerate(documents):
        for mention in document.mentions:
            mentioned_in[mention.concept].add(number)
    sources = {concept: min(s) if len(s) == 1 else SHARED for concept, s in mentioned_in.items()}
    hierarchy = Hierarchy(ontology)
    terms = {
        concept: replace(term, parents=_kept_ancestors(hierarchy, concept, sources))
        for concept, term in ontology.terms.items()
        if concept in sources
    }
    return Index.build(replace(ontology, terms=terms), sources)


def _kept_ancestors(hierarchy: Hierarchy, concept: str, kept: Container[str]) -> tuple[str, ...]:
    """The nearest ancestors that are kept, which stand in for the parents."""
    above = [one for one in hierarchy.ancestors(concept) if one in kept and one != concept]
    further = {far for one in above for far in hierarchy.ancestors(one) if far != one}
    return tuple(one for one in above if one not in further)
