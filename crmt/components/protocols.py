"""What a detector, a linker and a tagger each do."""

from pathlib import Path
from typing import Any, Protocol, Self

from crmt.components.context import TrainingContext
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch


class Component(Protocol):
    """`settings` is the component's own section of the recipe."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, context: TrainingContext) -> Self: ...

    def save(self, folder: Path) -> None:
        """Write into a flat folder that the set's other components share."""

    @classmethod
    def load(cls, part: StoredPart, settings: Any) -> Self: ...


class Detector(Component, Protocol):
    def predict(self, batch: Batch, lexicons: Lexicons) -> Records:
        """SPAN records of where a mention may be."""


class Linker(Component, Protocol):
    def link(
        self,
        batch: Batch,
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
    ) -> LinkedSpans:
        """The mentions among a detector's spans."""

    def identify(self, batch: Batch, spans: Records, index: Index, lexicons: Lexicons) -> list[str]:
        """The best id for each span, taken to be a true mention; "" where it has no answer."""


class Tagger(Component, Protocol):
    """A detector and a linker in one."""

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans: ...
