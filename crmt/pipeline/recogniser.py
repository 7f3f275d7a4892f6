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
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons, load_memory, save_memory
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.recipes.components import component_class
from crmt.recipes.recipe import Recipe
from crmt.text.batch import MARK, Batch


@dataclass(frozen=True)
class Recogniser:
    index: Index
    lexicons: Lexicons
    tagger: Tagger

    @classmethod
    def fit(cls, data: TrainingSet, recipe: Recipe, context: TrainingContext) -> Self:
        if recipe.tagger:
            tagger = component_class(recipe.tagger.name).fit(data, recipe.tagger, context)
        else:
            tagger = DetectAndLink.fit(data, recipe, context)
        return cls(data.index, data.lexicons._replace(cross_fit=False), tagger)

    def predict(self, batch: Batch, min_score: float | None = None) -> LinkedSpans:
        return self.tagger.tag(batch, self.index, self.lexicons, min_score)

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

    @classmethod
    def load(cls, part: StoredPart, recipe: Recipe) -> Self:
        if recipe.tagger:
            tagger = component_class(recipe.tagger.name).load(part, recipe.tagger)
        else:
            tagger = DetectAndLink.load(part, recipe)
        return cls(
            part.index, Lexicons(part.index.names, load_memory(part.folder, part.index)), tagger
        )
