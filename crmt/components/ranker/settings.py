"""The ranker's settings, which a recipe may change, and its limits, which a model keeps."""

from typing import Literal, NamedTuple

from pydantic import Field

from crmt.settings import ComponentSettings


class RankerSettings(ComponentSettings):
    name: Literal["ranker"]
    trees: int = Field(default=120, ge=1)
    learning_rate: float = Field(default=0.1, gt=0)
    # Below one half, because the metric gives a near miss part of a point.
    threshold: float = Field(default=0.26, gt=0, lt=1)


class Limits(NamedTuple):
    """The caps and constants behind candidates and features. A trained ranker stores its own."""

    most_candidates: int = 20
    """For one span."""
    most_words_to_guess: int = 6
    least_probability_to_guess: float = 0.05
    """A guess is a name with one word more, fewer or swapped."""
    least_anchor_probability: float = 0.1
    """Of a detected span that may be one piece of a name with a gap."""
    longest_piece: int = 4
    widest_gap: int = 10
    most_spaces_unlinked: int = 4
    """In a gap that has no conjunction, preposition, comma or bracket."""
    farthest_neighbour: int = 8
    rate_steps: int = 20
    most_weight: int = 12
    most_repeats: int = 3
    prior_hits: float = 0.2
    prior_weight: float = 0.5
