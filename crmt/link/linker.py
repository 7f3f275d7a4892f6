"""What a linker does, and the mentions that it chooses."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from crmt.detect.spans import SPAN, Lesson
from crmt.kernels import Array
from crmt.link.places import PLACE
from crmt.link.selection import without_overlaps
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch
from crmt.workshop import Workshop

_LEAST_FIRM_PROBABILITY = 0.3


class Chosen(NamedTuple):
    """One set's mentions in a batch."""

    places: Array
    concepts: Array
    """Their numbers in the set's index."""
    scores: Array

    @classmethod
    def at(cls, spans: Array, concepts: Array, scores: Array, least: float | None) -> "Chosen":
        """A mention at each span whose concept is not -1, and whose score is high enough."""
        scores = np.asarray(scores, np.float64).round(4)
        kept = (concepts >= 0) & (scores >= (least or 0))
        return cls(places_of(spans[kept]), concepts[kept].astype(np.int32), scores[kept])


def places_of(spans: Array) -> Array:
    places = np.zeros(len(spans), PLACE)
    for field in SPAN.names or ():
        places[field] = spans[field]
    return places


def firm_spans(batch: Batch, spans: Array) -> Array:
    """For a linker that does not doubt its spans: the likely ones, the likelier of any rivals."""
    likely = spans[spans["probability"] >= _LEAST_FIRM_PROBABILITY]
    best_first = np.argsort(-likely["probability"], kind="stable")
    accepted = without_overlaps(len(batch.tokens), places_of(likely[best_first]))
    firm: Array = likely[np.sort(best_first[accepted])]
    return firm


class Linker(Protocol):
    @classmethod
    def fit(cls, lesson: Lesson, settings: Any, workshop: Workshop) -> Self: ...

    def link(
        self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> Chosen:
        """The mentions among a detector's spans."""

    def identify(self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons) -> list[str]:
        """The best id for each span, taken to be a true mention; "" where it has no answer."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path, settings: Any, index: Index) -> Self:
        """`index` may be of a newer release than the linker was trained on."""
