"""The default linker: it gathers candidate concepts, scores each in context, and may abstain."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from crmt.detect.spans import Lesson
from crmt.kernels import Array, Table, make_table
from crmt.link.evidence import Findings, as_matrix, enter_tallies, gather_evidence
from crmt.link.forest import add_forest
from crmt.link.selection import select
from crmt.link.tallies import read_tallies
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch

_CALIBRATION_FILE = "calibration.json"
LEAST_SCORE = 0.01


class RankerSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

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
    findings: Findings
    scores: Array
    """One a candidate."""
    winners: Array
    """The numbers of the candidates that became mentions."""

    def chosen(self) -> "Chosen":
        winners = self.findings.candidates[self.winners]
        places = self.findings.places[winners["place"]]
        return Chosen(places, winners["concept"].copy(), self.scores[self.winners])


class Chosen(NamedTuple):
    """The winners alone, which take far less memory than their evidence."""

    places: Array
    concepts: Array
    scores: Array


@dataclass(frozen=True)
class Ranker:
    tallies: Table
    trees: Array
    calibration: Calibration

    @staticmethod
    def fit(lesson: Lesson, spans: Array, settings: RankerSettings, seed: int) -> "Ranker":
        """`spans` must come from detectors that did not see the documents that they are in."""
        from crmt.link.boosting import fit_ranker

        return fit_ranker(lesson, spans, settings, seed)

    def predict(
        self, batch: Batch, spans: Array, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> Links:
        findings = gather_evidence(batch, spans, index, lexicons)
        enter_tallies(read_tallies(self.tallies, findings.tally_keys), findings)
        sums = np.zeros(len(findings.candidates), np.float32)
        add_forest(self.trees, as_matrix(findings.evidence), sums)
        scores = self.calibration.scores(sums)
        least = self.calibration.threshold if min_score is None else max(min_score, LEAST_SCORE)
        winners = select(len(batch.tokens), findings.places, findings.candidates, scores, least)
        return Links(findings, scores, winners)

    def save(self, folder: Path) -> None:
        save_array(folder, "tallies", self.tallies.entries)
        save_array(folder, "trees", self.trees)
        calibration = json.dumps(self.calibration._asdict())
        (folder / _CALIBRATION_FILE).write_text(calibration, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        calibration = json.loads((folder / _CALIBRATION_FILE).read_text(encoding="utf-8"))
        tallies = make_table(load_array(folder, "tallies"))
        return cls(tallies, load_array(folder, "trees"), Calibration(**calibration))
