"""Training one set: its index, and then its recogniser."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crmt.components.context import TrainingContext
from crmt.components.ranker.settings import RankerSettings
from crmt.components.training_set import TrainingSet
from crmt.components.transformer.runs import join_folds
from crmt.corpora.corpus import Corpus
from crmt.document import NO_ID, Document
from crmt.errors import CrmtError
from crmt.executor import peak_memory
from crmt.jit.types import Array, Records
from crmt.model.folder import Packed
from crmt.model.manifest import SetEntry
from crmt.ontology.changes import only_concepts
from crmt.ontology.index import Index
from crmt.ontology.memory import remembered_concepts
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.recipe import Recipe
from crmt.sets import SetRules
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
    marks: Mapping[str, Mapping[str, Records]] = field(default_factory=dict)
    """For each set, the mentions in its documents of the sets that it reads."""

    def recipe_of(self, name: str) -> Recipe:
        return self.recipe.with_defaults(self.corpus.rules(name).settings)

    def rules_of(self, name: str) -> SetRules:
        """With an encoder, sets that waited for each other could not share it. So there, and in
        recipes that have no use for other sets' mentions, only genes read any."""
        rules, linker = self.corpus.rules(name), self.recipe.linker
        can_read = isinstance(linker, RankerSettings) and not self.recipe.encoder
        return rules if can_read or rules.species else rules.model_copy(update={"reads": ()})

    def __call__(self, name: str) -> Trained:
        started, cpu_started = time.monotonic(), time.process_time()
        documents = self.corpus.documents(name, self.ids)
        vocabulary = self.corpus.vocabulary(name)
        index, release = vocabulary.index()
        recogniser = self.fit(name, documents, index)
        ids = [document.id for document in documents]
        learned_part, learned = pack_learned(name, recogniser, self.recipe_of(name), ids)
        learned_part.reads = self.rules_of(name).reads
        if self.trained_concepts_only:
            index = only_concepts(index, remembered_concepts(recogniser.lexicons.memory, index))
        ontology_part, indexed = pack_ontology(name, index, release, vocabulary.selection)
        seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
        return Trained(
            SetEntry(learned=learned_part, ontology=ontology_part),
            (learned, indexed),
            Cost(name, seconds, cpu_seconds, peak_memory()),
        )

    def fit(self, name: str, documents: Sequence[Document], index: Index) -> Recogniser:
        require_annotations(name, documents)
        rules = self.rules_of(name)
        if rules.other_release and not rules.species:
            documents = with_current_ids(documents, index)
        data = TrainingSet.of(name, documents, index)
        data = replace(
            data,
            treebank=self.corpus.treebank(each.id for each in documents),
            rules=rules,
        )
        data.batch.mentions.update(self.marks.get(name, {}))
        if self.recipe.encoder:
            reading = join_folds(self.readings[name], data.batch)
            data = replace(data, head=lambda batch: reading)
        try:
            return Recogniser.fit(data, self.recipe_of(name), self.context)
        except CrmtError as error:
            raise CrmtError(f"{name}: {error}") from error


def with_current_ids(documents: Sequence[Document], index: Index) -> list[Document]:
    """An id that the vocabulary has replaced, as MeSH does when a supplementary record becomes a
    descriptor, gives way to the one concept that its mentions name."""
    named: dict[str, set[int]] = defaultdict(set)
    for text, concept in {(m.text, m.concept) for each in documents for m in each.mentions}:
        if concept != NO_ID and index.number_of(concept) < 0 and not text.isupper():
            named[concept] |= {number for distance, number in index.search(text) if not distance}
    ids = index.concepts["id"]
    current = {old: ids[min(new)].as_py() for old, new in named.items() if len(new) == 1}
    return [
        replace(
            document,
            mentions=tuple(
                replace(each, concept=current.get(each.concept, each.concept))
                for each in document.mentions
            ),
        )
        for document in documents
    ]


def require_annotations(name: str, documents: Sequence[Document]) -> None:
    if not any(document.mentions for document in documents):
        raise CrmtError(f"the training documents have no {name} annotation. Choose others.")
