"""The base of every section of a recipe."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Settings are read without torch, so their modules never import it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
