"""The transformer span detector: the likeliest tags of the encoder's head."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from crmt.components.context import TrainingContext
from crmt.components.stored import StoredPart
from crmt.components.tags import tags_to_spans
from crmt.components.training_set import TrainingSet
from crmt.components.transformer.readings import Head
from crmt.jit.types import Records
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch


class TransformerSettings(ComponentSettings):
    name: Literal["transformer"]


@dataclass(frozen=True)
class Transformer:
    """A detector whose weights are all in the encoder's part of the model."""

    head: Head

    @classmethod
    def fit(
        cls, data: TrainingSet, settings: TransformerSettings, context: TrainingContext
    ) -> Self:
        assert data.head
        return cls(data.head)

    def predict(self, batch: Batch, lexicons: Lexicons) -> Records:
        tags = self.head(batch)["tags"]
        return tags_to_spans(tags.argmax(1), batch.arrays.sentences, tags.max(1))

    def save(self, folder: Path) -> None:
        pass

    @classmethod
    def load(cls, part: StoredPart, settings: TransformerSettings) -> Self:
        assert part.head
        return cls(part.head)
