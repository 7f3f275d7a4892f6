"""All that a ranker needs to find candidates and describe them as it did in training."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from crmt.components.frequencies import load_frequencies, packaged_frequencies, save_frequencies
from crmt.components.ranker.feature_table import COLUMNS, COUNTS
from crmt.components.ranker.settings import Limits, RankerSettings
from crmt.components.ranker.vetoes import Vetoes
from crmt.components.stored import StoredPart, positions, save_record
from crmt.components.taxa import Taxa
from crmt.components.training_set import TrainingSet
from crmt.jit.tables import Table
from crmt.text.word_store import WordMemo

_NEVER = 2.0


@dataclass(frozen=True)
class Setup:
    limits: Limits = Limits()
    salts: tuple[int, ...] = tuple(range(len(COUNTS)))
    """Each count's position in the list that the ranker was trained with."""
    frequencies: Table = field(default_factory=packaged_frequencies)
    taxa: Taxa | None = None
    vetoes: Vetoes | None = None
    reads: tuple[str, ...] = ()
    """The sets whose mentions it takes as features."""
    known_words: WordMemo = field(default_factory=WordMemo, init=False, compare=False)

    @classmethod
    def of(cls, data: TrainingSet, settings: RankerSettings) -> Self:
        limits = Limits(
            settings.candidates,
            every_name=settings.every_name,
            nested=settings.nested,
            gaps_in_lists_only=settings.gaps == "lists",
            unseen_floor=settings.unseen_floor,
        )
        if not settings.nested:
            # Too low to start a guess or a name with a gap.
            limits = limits._replace(name_probability=0.001)
        if not settings.guesses:
            limits = limits._replace(least_probability_to_guess=_NEVER)
        if settings.second_concept:
            limits = limits._replace(second_concept=settings.second_concept)
        taxa = Taxa(data.rules.species, data.index) if data.rules.species else None
        vetoes = Vetoes(settings.symbols) if settings.vetoes else None
        return cls(limits, taxa=taxa, vetoes=vetoes, reads=data.rules.reads)

    def save(self, folder: Path) -> None:
        names = {"features": COLUMNS, "counts": COUNTS, "reads": self.reads}
        save_record(folder, "ranker", names | {"limits": self.limits._asdict()})
        save_frequencies(folder, self.frequencies)
        if self.vetoes:
            save_record(folder, "vetoes", self.vetoes._asdict())
        if self.taxa:
            self.taxa.save(folder)

    @classmethod
    def load(cls, part: StoredPart) -> Self:
        record = part.record("ranker")
        part.require(record["counts"], COUNTS)
        part.require(record["features"], COLUMNS)
        part.require(record["limits"], Limits._fields)
        limits = Limits(**record["limits"])
        if part.index.is_partial and not limits.guesses_when_partial:
            limits = limits._replace(least_probability_to_guess=_NEVER)
        salts = positions(COUNTS, record["counts"])
        part.require(vetoes := part.record("vetoes"), Vetoes._fields)
        rules = Vetoes(**vetoes) if vetoes else None
        reads = tuple(record.get("reads", ()))
        return cls(limits, salts, load_frequencies(part), Taxa.load(part), rules, reads)
