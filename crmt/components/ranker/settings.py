"""The ranker's settings, which a recipe may change, and its limits, which a model keeps."""

from typing import Literal, NamedTuple

from pydantic import Field, field_validator

from crmt.components.ranker.feature_table import FEATURES
from crmt.settings import ComponentSettings


class RankerSettings(ComponentSettings):
    name: Literal["ranker"]
    trees: int = Field(default=120, ge=1)
    learning_rate: float = Field(default=0.1, gt=0)
    # Below one half, because the metric gives a near miss part of a point.
    threshold: float = Field(default=0.32, gt=0, lt=1)
    candidates: int = Field(default=20, ge=1, le=10_000)
    nested: bool = False
    every_name: bool = False
    guesses: bool = True
    vetoes: bool = True
    symbols: bool = False
    senses: bool = True
    unseen_floor: float = Field(default=0.4, ge=0, lt=1)
    gaps: Literal["any", "lists"] = "any"
    second_concept: float | None = Field(default=None, gt=0, lt=1)
    features: tuple[str, ...] | None = None

    @field_validator("features")
    @classmethod
    def _are_known(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if unknown := [name for name in names or () if name not in FEATURES]:
            raise ValueError(f"there is no feature {unknown[0]}")
        return names


class Limits(NamedTuple):
    """The caps and constants behind candidates and features. A trained ranker stores its own."""

    most_candidates: int = 20
    """For one span."""
    most_candidates_to_guess: int = 40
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
    least_probability_to_split: float = 0.05
    """Of a detected list, whose first and last item then become spans too."""
    guesses_when_partial: bool = False
    """Whether to guess in an index that lacks most concepts, where the right one is seldom near."""
    every_name: bool = False
    name_probability: float = 0.1
    """What a name is given that the detector passed over."""
    nested: bool = False
    gaps_in_lists_only: bool = False
    second_concept: float = 2.0
    """The score from which a mention's span has its second concept too. None is over 1."""
    closes_brackets: bool = True
    follows_definitions: bool = True
    follows_lists: bool = True
    sure_long_form: float = 0.5
    """The score from which its short form can have no other concept."""
    describes_words: bool = False
    """Whether to compute what a CRF would know of the words, for a ranker that has none."""
    unseen_floor: float = 0.0
    """The least score of a name that the corpus never had."""
    name_floor: float = 0.0
    """For a ranker that does not know the ontology: the least score of a plainly written name."""
