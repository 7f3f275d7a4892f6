"""The distributions that a search space can draw a setting from."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from crmt.settings import Settings


class Distribution(Settings):
    exponential: PositiveFloat | None = None
    """Its scale, which is its mean."""
    uniform: tuple[float, float] | None = None
    log_uniform: tuple[PositiveFloat, PositiveFloat] | None = None
    integer: tuple[int, int] | None = None
    """Both ends included."""
    choice: list[Any] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError(f"give just one of {', '.join(type(self).model_fields)}")
        bounds = self.uniform or self.log_uniform or self.integer
        if bounds and bounds[0] > bounds[1]:
            raise ValueError("give the lower bound first")
        return self

    @property
    def is_skewed(self) -> bool:
        return bool(self.exponential or self.log_uniform)

    def draw(self, generator: np.random.Generator) -> Any:
        if self.choice:
            return self.choice[generator.integers(len(self.choice))]
        if self.integer:
            return int(generator.integers(*self.integer, endpoint=True))
        if self.uniform:
            value = generator.uniform(*self.uniform)
        elif self.log_uniform:
            low, high = self.log_uniform
            value = math.exp(generator.uniform(math.log(low), math.log(high)))
        else:
            assert self.exponential
            value = generator.exponential(self.exponential)
        # So that tables and recipes give just what was tried, and can be read.
        return float(f"{value:.4g}")
