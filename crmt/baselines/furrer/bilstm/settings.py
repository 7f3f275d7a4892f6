"""The settings of the joint BiLSTM. docs/joint.md explains each."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from crmt.baselines.furrer.dictionary import DictionarySettings
from crmt.baselines.furrer.rules import SET_DEFAULTS
from crmt.sets import value_for
from crmt.settings import ComponentSettings

_PRETRAINING: dict[str, bool] = SET_DEFAULTS["pretraining"]


class JointBiLstmSettings(ComponentSettings):
    name: Literal["joint-bilstm"]
    folds: int = Field(default=6, ge=2)
    members: int | None = Field(default=None, ge=1)
    tries: int = Field(default=1, ge=1)
    patience: int = Field(default=5, ge=1)
    epochs: int = Field(default=12, ge=1)
    batch_size: int = Field(default=64, ge=1)
    learning_rate: float = Field(default=0.006, gt=0)
    units: int = Field(default=100, ge=1)
    pretraining: bool | dict[str, bool] = Field(default=_PRETRAINING)
    frequent_concepts: str | tuple[str, ...] | None = None
    word_vectors: str | None = None
    abbreviations: bool = True
    dictionary: DictionarySettings = Field(default=DictionarySettings())

    @field_validator("pretraining")
    @classmethod
    def _start_from_defaults(cls, switch: bool | dict[str, bool]) -> bool | dict[str, bool]:
        return switch if isinstance(switch, bool) else _PRETRAINING | switch

    @model_validator(mode="after")
    def _has_a_fold_for_each_member(self) -> Self:
        if self.members and self.members > self.folds:
            raise ValueError(f"there cannot be more members than the {self.folds} folds")
        return self

    @property
    def learns_ids(self) -> bool:
        return True

    def pretrains(self, set_name: str) -> bool:
        switch = self.pretraining
        return switch if isinstance(switch, bool) else value_for(set_name, switch, True)
