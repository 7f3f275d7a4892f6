"""The settings of the translation linker."""

from typing import Any, Literal

from pydantic import Field, model_validator

from crmt.settings import ComponentSettings

# The paper kept OpenNMT's defaults. The compact preset is the defaults below.
_PAPER = {
    "target": "id",
    "layers": 2,
    "hidden": 500,
    "embedding": 500,
    "dropout": 0.3,
    "steps": 100_000,
    "learning_rate": 1.0,
    "mention_share": None,
    "threshold": 0.0,
}
_FOR_DECODING = {"beam", "constrained", "threshold"}

# Torch, and 650 MiB that a process gains over many shapes of batch unless it has few names.
_LIBRARIES, _GROWTH, _NAMES_FOR_ALL_SHAPES = 450 * 2**20, 650 * 2**20, 4000
_BYTES_A_NAME = 470
# Weights, gradients, the optimiser's two moments, and a checkpoint's copy of three of those.
_BYTES_A_WEIGHT = 4 * 7
_BYTES_AN_ACTIVATION, _LONGEST_PAIR = 80, 160


class TranslationSettings(ComponentSettings):
    name: Literal["translation"]
    preset: Literal["compact", "paper"] = "compact"
    """It gives the other settings their defaults, and decides the kind of network and optimiser."""
    target: Literal["name", "id"] = "name"
    """What the network spells: one of the concept's names, or its id."""
    layers: int = Field(default=1, ge=1)
    hidden: int = Field(default=192, ge=2, multiple_of=2)
    embedding: int = Field(default=48, ge=1)
    dropout: float = Field(default=0.0, ge=0, lt=1)
    steps: int | None = Field(default=None, ge=1)
    """None: by the amount of data."""
    batch_size: int = Field(default=64, ge=1)
    learning_rate: float = Field(default=0.006, gt=0)
    mention_share: float | None = Field(default=0.4, gt=0, le=1)
    """The corpus's share of each batch. None: every mention and every name is as likely."""
    beam: int = Field(default=5, ge=1)
    constrained: bool = True
    """Whether the search is held to what the ontology has."""
    threshold: float = Field(default=0.03, ge=0, lt=1)
    """A span gets no concept if its best translation is less likely than this."""

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        is_paper = isinstance(given, dict) and given.get("preset") == "paper"
        return _PAPER | given if is_paper else given

    def for_training(self) -> dict[str, Any]:
        """The settings that the weights depend on."""
        return self.model_dump(exclude=_FOR_DECODING)

    @property
    def learns_ids(self) -> bool:
        return self.target == "id"

    def training_memory(self, names: int) -> int:
        weights = self.hidden * (8 * self.embedding + (16 * self.layers - 1) * self.hidden)
        activations = self.batch_size * _LONGEST_PAIR * self.hidden * self.layers
        network = weights * _BYTES_A_WEIGHT + activations * _BYTES_AN_ACTIVATION
        growth = _GROWTH * min(names, _NAMES_FOR_ALL_SHAPES) // _NAMES_FOR_ALL_SHAPES
        return _LIBRARIES + growth + network + names * _BYTES_A_NAME
