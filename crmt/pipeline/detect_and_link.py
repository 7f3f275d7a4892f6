"""The usual tagger: a detector finds spans, and a linker gives them concepts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from crmt.components.context import Workshop
from crmt.components.crf.detector import FastCrf, FastCrfSettings
from crmt.components.protocols import Detector, Linker
from crmt.components.ranker.linker import Ranker, RankerSettings
from crmt.components.spans import Chosen
from crmt.components.training_set import Lesson
from crmt.components.transformer.readings import FOLDS, Head
from crmt.jit.types import Array
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.recipes.components import component_class
from crmt.recipes.recipe import Recipe
from crmt.text.batch import Batch


@dataclass(frozen=True)
class TwoSteps:
    detector: Detector
    linker: Linker | Ranker

    @classmethod
    def fit(cls, lesson: Lesson, recipe: Recipe, workshop: Workshop) -> Self:
        assert recipe.detector
        assert recipe.linker
        if isinstance(recipe.linker, RankerSettings):
            detector, spans = _cross_fit(lesson, recipe.detector, workshop)
            return cls(detector, Ranker.fit_to(lesson, spans, recipe.linker, workshop.seed))
        return cls(
            component_class(recipe.detector.name).fit(lesson, recipe.detector, workshop),
            component_class(recipe.linker.name).fit(lesson, recipe.linker, workshop),
        )

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> Chosen:
        spans = self.detector.predict(batch, lexicons)
        return self.linker.link(batch, spans, index, lexicons, min_score)

    def save(self, folder: Path) -> None:
        self.detector.save(folder)
        self.linker.save(folder)

    @classmethod
    def load(cls, folder: Path, recipe: Recipe, index: Index, *head: Head) -> Self:
        assert recipe.detector
        assert recipe.linker
        return cls(
            component_class(recipe.detector.name).load(folder, recipe.detector, *head),
            component_class(recipe.linker.name).load(folder, recipe.linker, index),
        )


def _cross_fit(lesson: Lesson, settings: Any, workshop: Workshop) -> tuple[Detector, Array]:
    """The detector, and spans for each training document from one that did not see it."""
    if isinstance(settings, FastCrfSettings):
        return FastCrf.cross_fit(lesson, settings, workshop.seed)
    kind = component_class(settings.name)
    detector = kind.fit(lesson, settings, workshop)
    if lesson.head:
        return detector, detector.predict(lesson.batch, lesson.lexicons)
    held_out = []
    for fold in range(min(FOLDS, len(lesson.documents))):
        others = [each for n, each in enumerate(lesson.documents) if n % FOLDS != fold]
        can_hold_out = any(each.mentions for each in others)
        blind = kind.fit(lesson.only(others), settings, workshop) if can_hold_out else detector
        spans = blind.predict(lesson.batch, lesson.lexicons)
        held_out.append(spans[lesson.batch.tokens["document"][spans["start"]] % FOLDS == fold])
    return detector, np.sort(np.concatenate(held_out), order=["start", "end"])
