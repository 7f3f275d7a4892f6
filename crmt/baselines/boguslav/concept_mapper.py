"""The paper's baseline linker, after ConceptMapper: the ontology's names, and no labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.selection import firm_spans
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch

_PART_OF_A_NAME = 2
"""The distance at which `Index.search` leaves whole names behind."""


class ConceptMapperSettings(ComponentSettings):
    name: Literal["concept-mapper"]


@dataclass(frozen=True)
class ConceptMapper:
    """A span must be a whole name or synonym: by spelling, or else by its stems in any order."""

    @classmethod
    def fit(
        cls, data: TrainingSet, settings: ConceptMapperSettings, context: TrainingContext
    ) -> Self:
        return cls()

    def link(
        self,
        batch: Batch,
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
    ) -> LinkedSpans:
        spans = firm_spans(batch, spans)
        matches = _matches(batch, spans, index)
        concepts = np.array([each[0] if each else -1 for each in matches], np.int32)
        rivals = np.array([len(each) or 1 for each in matches])
        return LinkedSpans.at(spans, concepts, spans["probability"] / rivals, min_score)

    def identify(self, batch: Batch, spans: Records, index: Index, lexicons: Lexicons) -> list[str]:
        ids = index.concepts["id"]
        return [ids[each[0]].as_py() if each else "" for each in _matches(batch, spans, index)]

    def save(self, folder: Path) -> None:
        """It has learned nothing."""

    @classmethod
    def load(cls, part: StoredPart, settings: ConceptMapperSettings) -> Self:
        return cls()


def span_texts(batch: Batch, spans: Records, gap: str) -> list[str]:
    """Each span's text, with `gap` between its pieces."""
    starts, ends = batch.tokens["start"], batch.tokens["end"]
    return [
        gap.join(batch.text[starts[a] : ends[b - 1]] for a, b in (row[:2], row[2:4]) if a < b)
        for row in spans.tolist()
    ]


def _matches(batch: Batch, spans: Records, index: Index) -> list[list[int]]:
    """The concepts that fit each span equally well. Those that it names come before synonyms."""
    texts = span_texts(batch, spans, " ")
    found = {text: _nearest(index.search(text)) for text in set(texts)}
    return [found[text] for text in texts]


def _nearest(hits: list[tuple[int, int]]) -> list[int]:
    return [number for distance, number in hits if distance == hits[0][0] < _PART_OF_A_NAME]
