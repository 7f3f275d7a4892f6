"""The lexical linker: the ranker's candidates and trees, for spans that it takes as given.

It learns from gold spans, so a slow detector need not be trained once more for each fold.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from crmt.components.context import TrainingContext
from crmt.components.ranker.linker import Ranker
from crmt.components.ranker.settings import RankerSettings
from crmt.components.selection import firm_spans
from crmt.components.spans import LinkedSpans, gold_spans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch


class LexicalSettings(ComponentSettings):
    name: Literal["lexical"]
    trees: int = Field(default=60, ge=1)
    threshold: float = Field(default=0.03, gt=0, lt=1)


@dataclass(frozen=True)
class Lexical:
    ranker: Ranker

    @classmethod
    def fit(cls, data: TrainingSet, settings: LexicalSettings, context: TrainingContext) -> Self:
        own = RankerSettings(name="ranker", trees=settings.trees, threshold=settings.threshold)
        spans, _ = gold_spans(data.batch, data.documents)
        return cls(Ranker.fit(replace(data, detected=spans), own, context))

    def link(
        self,
        batch: Batch,
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
    ) -> LinkedSpans:
        spans = firm_spans(batch, spans)
        concepts, scores = self.ranker.best_concepts(batch, spans, index, lexicons)
        if min_score is None:
            concepts[scores < self.ranker.calibration.threshold] = -1
        return LinkedSpans.at(spans, concepts, scores * spans["probability"], min_score)

    def identify(self, batch: Batch, spans: Records, index: Index, lexicons: Lexicons) -> list[str]:
        return self.ranker.identify(batch, spans, index, lexicons)

    def save(self, folder: Path) -> None:
        self.ranker.save(folder)

    @classmethod
    def load(cls, part: StoredPart, settings: LexicalSettings) -> Self:
        return cls(Ranker.load(part))
