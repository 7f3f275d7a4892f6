"""The settings of the BiLSTM detectors."""

from typing import Literal

from pydantic import Field

from crmt.settings import ComponentSettings, Settings


class ElmoFiles(Settings):
    options: str
    weights: str


class BiLstmSettings(ComponentSettings):
    name: Literal["bilstm"]
    batch_size: int = Field(default=64, ge=1)
    epochs: int | None = Field(default=None, ge=1)
    """Default: as many as make about 1,200 steps."""
    units: int = Field(default=64, ge=1)
    optimiser: Literal["adam", "rmsprop"] = "adam"
    learning_rate: float = Field(default=0.01, gt=0)
    embedding_size: int = Field(default=64, ge=1)
    crf: bool = False
    characters: bool = False
    elmo: ElmoFiles | None = None

    # The paper has none of these. Its settings are: false, false, 0, 1 and false.
    word_features: bool = True
    """Whether a token's stem, ending, shape and spacing are embedded beside its word."""
    names: bool = True
    """Whether matches of the ontology's names are."""
    dropout: float = Field(default=0.25, ge=0, lt=1)
    """Of whole words, and of what enters and leaves the LSTMs."""
    background: float = Field(default=0.2, gt=0, le=1)
    """The share that an epoch draws of the sentences with no word of a mention."""
    decay: bool = True
    """Whether the learning rate warms up, and then falls to zero."""
