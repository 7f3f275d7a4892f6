"""The settings of the paper's CRF."""

from typing import Literal

from pydantic import Field

from crmt.settings import ComponentSettings


class CrfSettings(ComponentSettings):
    name: Literal["crf"]
    features: Literal["rich", "paper"] = "rich"
    l1: float = Field(default=0.1, ge=0)
    l2: float = Field(default=0.1, ge=0)
    iterations: int = Field(default=50, ge=1)
    background: float = Field(default=0.1, gt=0, le=1)
    """The share to train on of the sentences that have nothing like a mention."""
