"""The usual tagger: a detector finds spans, and a linker gives them concepts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.crf.detector import FastCrf, FastCrfSettings
from crmt.components.protocols import Detector, Linker
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.components.transformer.readings import FOLDS
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.recipes.components import component_class
from crmt.recipes.recipe import Recipe
from crmt.text.batch import Batch


@dataclass(frozen=True)
class DetectAndLink:
    detector: Detector
    linker: Linker

    @classmethod
    def fit(cls, data: TrainingSet, recipe: Recipe, context: TrainingContext) -> Self:
        assert recipe.detector
        assert recipe.linker
        linker = component_class(recipe.linker.name)
        if getattr(linker, "learns_from_detector", False):
            detector, spans = _cross_fit(data, recipe.detector, context)
            data = replace(data, detected=spans)
        else:
            detector = component_class(recipe.detector.name).fit(data, recipe.detector, context)
        return cls(detector, linker.fit(data, recipe.linker, context))

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        spans = self.detector.predict(batch, lexicons)
        return self.linker.link(batch, spans, index, lexicons, min_score)

    def save(self, folder: Path) -> None:
        self.detector.save(folder)
        self.linker.save(folder)

    @classmethod
    def load(cls, part: StoredPart, recipe: Recipe) -> Self:
        assert recipe.detector
        assert recipe.linker
        return cls(
            component_class(recipe.detector.name).load(part, recipe.detector),
            component_class(recipe.linker.name).load(part, recipe.linker),
        )


def _cross_fit(
    data: TrainingSet, settings: Any, context: TrainingContext
) -> tuple[Detector, Records]:
    """The detector, and spans for each training document from one that did not see it."""
    if isinstance(settings, FastCrfSettings):
        return FastCrf.cross_fit(data, settings, context.seed)
    kind = component_class(settings.name)
    detector = kind.fit(data, settings, context)
    if data.head:
        return detector, detector.predict(data.batch, data.lexicons)
    held_out = []
    for fold in range(min(FOLDS, len(data.documents))):
        others = [each for n, each in enumerate(data.documents) if n % FOLDS != fold]
        can_hold_out = any(each.mentions for each in others)
        blind = kind.fit(data.only(others), settings, context) if can_hold_out else detector
        spans = blind.predict(data.batch, data.lexicons)
        held_out.append(spans[data.batch.tokens["document"][spans["start"]] % FOLDS == fold])
    return detector, np.sort(np.concatenate(held_out), order=["start", "end"])
