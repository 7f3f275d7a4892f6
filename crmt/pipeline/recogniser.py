"""One set's tagger, with the ontology that it works on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.protocols import Tagger
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Ints
from crmt.ontology.index import Index
from crmt.ontology.memory import Dormant, Lexicons, load_memory, save_memory
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.recipes.components import component_class
from crmt.recipes.recipe import Recipe
from crmt.stages.species import SpeciesStage
from crmt.text.batch import MARK, Batch


@dataclass(frozen=True)
class Recogniser:
    index: Index
    lexicons: Lexicons
    tagger: Tagger
    species: SpeciesStage | None = None
    dormant: Dormant | None = None
    """Only between training and saving."""

    @classmethod
    def fit(cls, data: TrainingSet, recipe: Recipe, context: TrainingContext) -> Self:
        if recipe.tagger:
            tagger = component_class(recipe.tagger.name).fit(data, recipe.tagger, context)
        else:
            tagger = DetectAndLink.fit(data, recipe, context)
        species = SpeciesStage.fit(data, context.seed) if data.rules.species else None
        lexicons = data.lexicons._replace(cross_fit=False)
        return cls(data.index, lexicons, tagger, species, Dormant.of(data.documents, data.index))

    def predict(self, batch: Batch, min_score: float | None = None) -> LinkedSpans:
        found = self.tagger.tag(batch, self.index, self.lexicons, min_score)
        return self.settle(batch, found, min_score)[0]

    def settle(
        self, batch: Batch, found: LinkedSpans, min_score: float | None
    ) -> tuple[LinkedSpans, Ints]:
        """The tagger's mentions after the set's own stage, and the position that each had."""
        if not self.species or not len(found.spans):
            return found, np.arange(len(found.spans))
        spans, genes, scores = self.species.choose(batch, found, self.index, self.lexicons)
        least = self.species.threshold if min_score is None else min_score
        kept = np.flatnonzero((genes >= 0) & (scores >= least))
        return LinkedSpans(spans[kept], genes[kept], scores[kept]), kept

    def mark(self, batch: Batch, set_name: str) -> LinkedSpans:
        """Predict, and leave the mentions in the batch for the sets that read this one."""
        found = self.predict(batch)
        keys = self.index.traits["key"][found.concepts]
        columns = [found.spans["start"], found.spans["end"], keys, found.scores]
        batch.mentions[set_name] = np.rec.fromarrays(columns, MARK)
        return found

    def save(self, folder: Path) -> None:
        """Save what was learned. The index is a part of its own."""
        save_memory(folder, self.lexicons.memory, self.index)
        self.tagger.save(folder)
        for part in (self.species, self.dormant):
            if part:
                part.save(folder)

    @classmethod
    def load(cls, part: StoredPart, recipe: Recipe) -> Self:
        if recipe.tagger:
            tagger = component_class(recipe.tagger.name).load(part, recipe.tagger)
        else:
            tagger = DetectAndLink.load(part, recipe)
        return cls(
            part.index,
            Lexicons(part.index.names, load_memory(part.folder, part.index)),
            tagger,
            SpeciesStage.load(part),
        )
