"""One set's detector and linker, with the ontology that they work on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crmt.detect.fast_crf import FastCrf
from crmt.detect.lookup import Lookup
from crmt.detect.spans import Detector, Lesson
from crmt.link.ranker import Links, Ranker
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons, load_memory, save_memory
from crmt.recipes.recipe import Recipe
from crmt.text.batch import Batch

DETECTORS: dict[str, type[Detector]] = {"fast-crf": FastCrf, "lookup": Lookup}


@dataclass(frozen=True)
class Recogniser:
    index: Index
    lexicons: Lexicons
    detector: Detector
    linker: Ranker

    @classmethod
    def fit(cls, lesson: Lesson, recipe: Recipe) -> Self:
        detector, spans = DETECTORS[recipe.detector.name].fit(lesson, recipe.detector, recipe.seed)
        linker = Ranker.fit(lesson, spans, recipe.linker, recipe.seed)
        return cls(lesson.index, lesson.lexicons._replace(cross_fit=False), detector, linker)

    def predict(self, batch: Batch, min_score: float | None = None) -> Links:
        spans = self.detector.predict(batch, self.lexicons)
        return self.linker.predict(batch, spans, self.index, self.lexicons, min_score)

    def save(self, folder: Path) -> None:
        """Save what was learned. The index is a part of its own."""
        save_memory(folder, self.lexicons.memory, self.index)
        self.detector.save(folder)
        self.linker.save(folder)

    @classmethod
    def load(cls, folder: Path, index: Index, recipe: Recipe) -> Self:
        lexicons = Lexicons(index.names, load_memory(folder, index))
        detector = DETECTORS[recipe.detector.name].load(folder)
        return cls(index, lexicons, detector, Ranker.load(folder))
