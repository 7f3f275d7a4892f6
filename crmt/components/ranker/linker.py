"""The default linker: it gathers candidate concepts, scores each in context, and may abstain."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.ranker.agreement import follow_definitions, follow_full_names, follow_lists
from crmt.components.ranker.counts import read_counts
from crmt.components.ranker.feature_table import COLUMNS
from crmt.components.ranker.features import (
    CandidatePool,
    ExtraFeatures,
    enter_counts,
    gather_candidates,
)
from crmt.components.ranker.forest import Calibration, Forests, renumbered
from crmt.components.ranker.no_corpus import trust_names, unseen_names
from crmt.components.ranker.senses import SenseCheck
from crmt.components.ranker.settings import RankerSettings
from crmt.components.ranker.setup import Setup
from crmt.components.selection import select, select_nested, with_second_concepts
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart, positions, save_record
from crmt.components.training_set import TrainingSet
from crmt.jit.tables import Table, make_table
from crmt.jit.types import Floats, Ints, Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch

LEAST_SCORE = 0.01


class Links(NamedTuple):
    pool: CandidatePool
    scores: Floats
    """One a candidate."""
    winners: Ints
    """The numbers of the candidates that became mentions."""

    def chosen(self) -> LinkedSpans:
        """The winners alone, which take far less memory than their features."""
        winners = self.pool.candidates.take(self.winners)
        spans = self.pool.spans.take(winners["span"])
        return LinkedSpans(spans, winners["concept"].copy(), self.scores[self.winners])


@dataclass(frozen=True)
class Ranker:
    counts: Table
    forests: Forests
    calibration: Calibration
    setup: Setup
    senses: SenseCheck | None = None

    learns_from_detector: ClassVar[bool] = True

    @classmethod
    def fit(
        cls,
        data: TrainingSet,
        settings: RankerSettings,
        context: TrainingContext,
        extra: ExtraFeatures | None = None,
    ) -> Self:
        from crmt.components.ranker.boosting import fit_ranker

        setup = Setup.of(data, settings)
        senses = SenseCheck.packaged(data.index) if settings.senses else None
        return cls(*fit_ranker(data, setup, settings, context.seed, extra), setup, senses)

    def link(
        self,
        batch: Batch,
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
    ) -> LinkedSpans:
        return self.rank(batch, spans, index, lexicons, min_score).chosen()

    def identify(self, batch: Batch, spans: Records, index: Index, lexicons: Lexicons) -> list[str]:
        concepts, _ = self.best_concepts(batch, spans, index, lexicons)
        ids = index.concepts["id"].take(concepts.clip(0)).to_pylist()
        return [each if number >= 0 else "" for each, number in zip(ids, concepts, strict=True)]

    def best_concepts(
        self, batch: Batch, spans: Records, index: Index, lexicons: Lexicons
    ) -> tuple[Ints, Floats]:
        """Each span's best concept, or -1, and its score if the span is certain."""
        certain = spans.copy()
        certain["probability"] = 1
        pool, scores = self.weigh(batch, certain, index, lexicons)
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
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
        extra: ExtraFeatures | None = None,
    ) -> Links:
        pool, scores = self.weigh(batch, spans, index, lexicons, extra)
        least = self.calibration.threshold if min_score is None else max(min_score, LEAST_SCORE)
        # A higher threshold must not change what the rules see.
        scores = self.revise(batch, index, pool, scores, min(least, self.calibration.threshold))
        return self.choose(batch, pool, scores, least)

    def weigh(
        self,
        batch: Batch,
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        extra: ExtraFeatures | None = None,
    ) -> tuple[CandidatePool, Floats]:
        """The candidates, and the trees' scores."""
        pool = gather_candidates(batch, spans, index, lexicons, self.setup)
        enter_counts(read_counts(self.counts, pool.count_keys), pool, self.setup.limits)
        pool = pool._replace(extra_features=extra(pool) if extra else None)
        return pool, self.calibration.scores(self.forests.sums(pool.rows))

    def revise(
        self, batch: Batch, index: Index, pool: CandidatePool, scores: Floats, least: float
    ) -> Floats:
        """The scores after the rules of language. Only those from `least` up are doubted."""
        limits, vetoes = self.setup.limits, self.setup.vetoes
        spans, candidates = pool.spans, pool.candidates
        if limits.name_floor:
            traits = index.traits.take(candidates["concept"])
            roots = (traits["parent"] < 0) & traits["has_children"]
            scores = trust_names(candidates, pool.features, roots, scores, limits.name_floor)
        if floor := limits.unseen_floor:
            symbols, own = bool(vetoes and vetoes.symbols), spans.take(candidates["span"])
            unseen = unseen_names(batch, own, pool.features, symbols=symbols)
            scores[unseen] = (floor + (1 - floor) * scores[unseen]).round(4)
        if vetoes:
            likely = np.flatnonzero(scores >= least)
            scores[likely[pool.suspects(batch, index, vetoes, likely).ruled_out()]] = 0
        if self.senses:
            self.senses(batch, index, pool, np.flatnonzero(scores >= least), scores)
        was_unlikely = scores < least
        if limits.follows_definitions:
            sure = limits.sure_long_form
            follow_definitions(batch.arrays, batch.forms, spans, candidates, scores, sure)
            follow_full_names(batch.tokens, spans, candidates, scores)
        if limits.follows_lists:
            follow_lists(batch.arrays, spans, candidates, scores)
        if vetoes and len(raised := np.flatnonzero(was_unlikely & (scores >= least))):
            scores[raised[pool.suspects(batch, index, vetoes, raised).miswritten()]] = 0
        return scores

    def choose(self, batch: Batch, pool: CandidatePool, scores: Floats, least: float) -> Links:
        limits, spans, candidates = self.setup.limits, pool.spans, pool.candidates
        if limits.nested:
            winners = select_nested(spans, candidates, scores, least)
        else:
            winners = select(len(batch.tokens), spans, candidates, scores, least)
        if (second := max(limits.second_concept, least)) <= 1:
            winners = with_second_concepts(candidates, scores, winners, second)
        return Links(pool, scores, winners)

    def save(self, folder: Path) -> None:
        save_array(folder, "tallies", self.counts.entries)
        for name, trees in self.forests._asdict().items():
            save_array(folder, name, trees)
        save_record(folder, "calibration", self.calibration._asdict())
        self.setup.save(folder)
        if self.senses:
            self.senses.save(folder)

    @classmethod
    def load(cls, part: StoredPart, settings: object = None) -> Self:
        setup = Setup.load(part)
        columns = positions(part.record("ranker")["features"], COLUMNS)
        return cls(
            make_table(load_array(part.folder, "tallies")),
            Forests(
                *(renumbered(load_array(part.folder, name), columns) for name in Forests._fields)
            ),
            Calibration(**part.record("calibration")),
            setup,
            SenseCheck.load(part),
        )
