"""The training pairs: the corpus's mentions and the ontology's names, each with its target."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.baselines.boguslav.translation.names import (
    Names,
    column,
    joined,
    nearest_targets,
    shortened,
)
from crmt.baselines.boguslav.translation.noise import Noise
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.boguslav.translation.strings import bytes_of
from crmt.jit.types import Floats, Ints

_HELD_OUT = 0.1
# Mentions are short, and a long name costs more to learn from.
_USUAL_LENGTH = 16


class Pairs(NamedTuple):
    sources: pa.Array
    targets: pa.Array

    @property
    def size(self) -> int:
        return len(self.sources)

    def rows(self, numbers: Ints) -> "Pairs":
        return Pairs(self.sources.take(numbers), self.targets.take(numbers))

    def to_list(self) -> list[tuple[str, str]]:
        return list(zip(self.sources.to_pylist(), self.targets.to_pylist(), strict=True))

    def split(self, generator: np.random.Generator) -> tuple["Pairs", "Pairs"]:
        """Nine tenths, and the rest in random order."""
        order = generator.permutation(self.size)
        held_out = int(self.size * _HELD_OUT)
        return self.rows(order[held_out:]), self.rows(order[:held_out])


class TrainingPairs(NamedTuple):
    mentions: Pairs
    """A pair for each occurrence."""
    names: Pairs

    def split(self, seed: int) -> tuple["TrainingPairs", "TrainingPairs"]:
        """The pairs for training, and those for validation."""
        generator = np.random.default_rng(seed)
        mentions, names = self.mentions.split(generator), self.names.split(generator)
        return TrainingPairs(mentions[0], names[0]), TrainingPairs(mentions[1], names[1])


def to_ids(mentions: Names, names: Names, ids: pa.Array) -> TrainingPairs:
    """Pairs whose target is an id. As in the paper, names only of concepts the corpus lacks."""
    names = names.rows(np.flatnonzero(~np.isin(names.concepts, mentions.concepts)))
    return TrainingPairs(
        *(Pairs(shortened(each.texts), ids.take(each.concepts)) for each in (mentions, names))
    )


def to_names(mentions: Names, names: Names, targets: Names) -> TrainingPairs:
    """Pairs from a mention to its concept's nearest name, and from a name to itself."""
    wordings = list(zip(mentions.texts.to_pylist(), mentions.concepts.tolist(), strict=True))
    distinct = list(dict.fromkeys(wordings))
    concepts = np.array([concept for _, concept in distinct])
    found = nearest_targets([text for text, _ in distinct], concepts, targets)
    nearest = dict(zip(distinct, found, strict=True))
    # Where the corpus uses a name otherwise, the corpus is right.
    is_new = pc.invert(pc.is_in(names.texts, mentions.texts))
    sources = names.texts.filter(pc.and_(is_new, pc.not_equal(names.texts, "")))
    return TrainingPairs(
        Pairs(mentions.texts, column([nearest[each] for each in wordings])),
        Pairs(sources, joined(sources)),
    )


@dataclass(frozen=True)
class Sampler:
    """Draws pairs at random. Only those drawn become Python strings."""

    pairs: Pairs
    """The distinct mentions, then the names."""
    wordings: int
    weights: Floats
    noise: Noise | None

    @classmethod
    def of(cls, data: TrainingPairs, settings: TranslationSettings) -> Self:
        counts = Counter(data.mentions.to_list())
        mentions = [column([pair[side] for pair in counts]) for side in (0, 1)]
        pairs = Pairs(*map(pa.concat_arrays, zip(mentions, data.names, strict=True)))
        own, others = np.array(list(counts.values()), float), np.ones(data.names.size)
        if share := settings.mention_share:
            # Rare wordings must be learned too, yet the commoner reading of one must still win.
            own = np.sqrt(own)
            others = bytes_of(data.names.sources)[2].clip(min=_USUAL_LENGTH) ** -3.0
            own, others = own * share / own.sum(), others * (1 - share) / (others.sum() or 1)
        noise = Noise(counts) if settings.target == "name" else None
        return cls(pairs, len(counts), np.concatenate([own, others]), noise)

    def draw(self, count: int, seed: Sequence[int]) -> list[tuple[str, str]]:
        generator = np.random.default_rng(seed)
        rows = np.searchsorted(self._totals, generator.random(count) * self._totals[-1])
        drawn = self.pairs.rows(rows).to_list()
        if self.noise is None:
            return drawn
        chance = random.Random(generator.random())
        return [
            (self.noise.vary(source, chance) if row >= self.wordings else source, target)
            for row, (source, target) in zip(rows.tolist(), drawn, strict=True)
        ]

    @cached_property
    def _totals(self) -> Floats:
        return np.cumsum(self.weights)
