"""What a detector, a linker and a tagger each do."""

from pathlib import Path
from typing import Any, Protocol, Self

from crmt.components.context import TrainingContext
from crmt.components.spans import LinkedSpans
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Array
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch


class Linker(Protocol):
    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, context: TrainingContext) -> Self: ...

    def link(
        self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        """The mentions among a detector's spans."""

    def identify(self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons) -> list[str]:
        """The best id for each span, taken to be a true mention; "" where it has no answer."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path, settings: Any, index: Index) -> Self:
        """`index` may be of a newer release than the linker was trained on."""


class Detector(Protocol):
    """The class also has `load(folder, settings)`, with the `head` too if it reads an encoder."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, context: TrainingContext) -> Self: ...

    def predict(self, batch: Batch, lexicons: Lexicons) -> Array:
        """SPAN records."""

    def save(self, folder: Path) -> None:
        """Into a flat folder that the linker's files share."""


class Tagger(Protocol):
    """The class also has `load(folder, settings, index)`, with the `head` too if it reads an
    encoder. That index may be of a newer release than the tagger was trained on."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, context: TrainingContext) -> Self: ...

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        """The batch's mentions."""

    def save(self, folder: Path) -> None: ...
