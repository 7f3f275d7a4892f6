"""The settings of a fine-tuning."""

from pydantic import Field

from crmt.settings import Settings


class EncoderSettings(Settings):
    name: str = Field(default="dmis-lab/biobert-base-cased-v1.2", min_length=1)
    """On the Hugging Face hub, or a folder."""
    shared: bool = True
    epochs: int = Field(default=30, ge=1)
    batch_size: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    head_learning_rate: float = Field(default=2e-3, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """In the encoder and before the heads. 0 is much faster on a CPU."""
    window: int = Field(default=128, ge=16)
    """In word pieces, with the encoder's special ones."""
