"""The default linker: it gathers candidate concepts, scores each in context, and may abstain."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from crmt.components.ranker.counts import read_counts
from crmt.components.ranker.features import (
    CandidatePool,
    ExtraFeatures,
    enter_counts,
    gather_candidates,
    has_gap,
)
from crmt.components.ranker.forest import add_forest
from crmt.components.selection import select
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.jit.tables import Table, make_table
from crmt.jit.types import Array
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.settings import Settings
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch

_CALIBRATION_FILE = "calibration.json"
LEAST_SCORE = 0.01


class RankerSettings(Settings):
    name: Literal["ranker"]
    trees: int = Field(default=120, ge=1)
    learning_rate: float = Field(default=0.1, gt=0)
    # Below one half, because the metric gives a near miss part of a point.
    threshold: float = Field(default=0.26, gt=0, lt=1)


class Calibration(NamedTuple):
    """Platt scaling, from the trees' sum to the probability that a mention is exactly right."""

    slope: float
    intercept: float
    threshold: float

    def scores(self, sums: Array) -> Array:
        scores: Array = 1 / (1 + np.exp(-(self.slope * sums.astype(np.float64) + self.intercept)))
        return scores.round(4)


class Links(NamedTuple):
    pool: CandidatePool
    scores: Array
    """One a candidate."""
    winners: Array
    """The numbers of the candidates that became mentions."""

    def chosen(self) -> LinkedSpans:
        """The winners alone, which take far less memory than their features."""
        winners = self.pool.candidates[self.winners]
        spans = self.pool.spans[winners["span"]]
        return LinkedSpans(spans, winners["concept"].copy(), self.scores[self.winners])


class Forests(NamedTuple):
    """Mentions with a gap are so few that shared trees would spend no splits on them."""

    trees: Array
    gap_trees: Array
    """For the spans with a gap. Empty if there were too few to learn from: `trees` judge all."""

    def sums(self, rows: Array) -> Array:
        apart = has_gap(rows) & (len(self.gap_trees) > 0)
        sums = np.zeros(len(rows), np.float32)
        for trees, own in ((self.trees, ~apart), (self.gap_trees, apart)):
            add_forest(trees, rows, np.flatnonzero(own), sums)
        return sums


@dataclass(frozen=True)
class Ranker:
    counts: Table
    forests: Forests
    calibration: Calibration

    @staticmethod
    def fit_to(
        data: TrainingSet,
        spans: Array,
        settings: RankerSettings,
        seed: int,
        extra: ExtraFeatures | None = None,
    ) -> "Ranker":
        """`spans` must come from detectors that did not see the documents that they are in."""
        from crmt.components.ranker.boosting import fit_ranker

        return fit_ranker(data, spans, settings, seed, extra)

    def link(
        self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        return self.rank(batch, spans, index, lexicons, min_score).chosen()

    def identify(self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons) -> list[str]:
        concepts, _ = self.best_concepts(batch, spans, index, lexicons)
        ids = index.concepts["id"].take(concepts.clip(0)).to_pylist()
        return [each if number >= 0 else "" for each, number in zip(ids, concepts, strict=True)]

    def best_concepts(
        self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons
    ) -> tuple[Array, Array]:
        """Each span's best concept, or -1, and its score if the span is certain."""
        certain = spans.copy()
        certain["probability"] = 1
        pool, scores, _ = self.rank(batch, certain, index, lexicons, min_score=1)
        # The detected spans come first in the pool.
        own = np.flatnonzero(pool.candidates["span"] < len(spans))
        own = own[np.argsort(-scores[own], kind="stable")]
        named, firsts = np.unique(pool.candidates["span"][own], return_index=True)
        concepts, best = np.full(len(spans), -1, np.int32), np.zeros(len(spans))
        concepts[named] = pool.candidates["concept"][own[firsts]]
        best[named] = scores[own[firsts]]
        return concepts, best

    def rank(
        self,
        batch: Batch,
        spans: Array,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
        extra: ExtraFeatures | None = None,
    ) -> Links:
        pool = gather_candidates(batch, spans, index, lexicons).extended(extra)
        enter_counts(read_counts(self.counts, pool.count_keys), pool)
        scores = self.calibration.scores(self.forests.sums(pool.rows))
        least = self.calibration.threshold if min_score is None else max(min_score, LEAST_SCORE)
        winners = select(len(batch.tokens), pool.spans, pool.candidates, scores, least)
        return Links(pool, scores, winners)

    def save(self, folder: Path) -> None:
        save_array(folder, "tallies", self.counts.entries)
        for name, trees in self.forests._asdict().items():
            save_array(folder, name, trees)
        calibration = json.dumps(self.calibration._asdict())
        (folder / _CALIBRATION_FILE).write_text(calibration, encoding="utf-8")

    @classmethod
    def load(cls, part: StoredPart, settings: object = None) -> Self:
        folder = part.folder
        calibration = json.loads((folder / _CALIBRATION_FILE).read_text(encoding="utf-8"))
        counts = make_table(load_array(folder, "tallies"))
        forests = Forests(*(load_array(folder, name) for name in Forests._fields))
        return cls(counts, forests, Calibration(**calibration))
