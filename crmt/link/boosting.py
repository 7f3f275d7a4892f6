"""Training the ranker. All that it sees of a document is what the other documents say."""

from typing import Any

import lightgbm
import numpy as np
from sklearn.linear_model import LogisticRegression

from crmt.detect.spans import Lesson
from crmt.errors import CrmtError
from crmt.kernels import Array, Table
from crmt.link.evidence import FEATURES, Findings, as_matrix, enter_tallies, gather_evidence
from crmt.link.forest import DEPTH, compile_forest
from crmt.link.grading import grade
from crmt.link.ranker import Calibration, RankerSettings
from crmt.link.selection import select
from crmt.link.tallies import count_tallies, merge_tallies, read_tallies

_CALIBRATION_FOLDS = 3
_LEAST_CALIBRATED_CREDIT = 0.1
_FEWEST_TO_CALIBRATE = 10


def fit_ranker(
    lesson: Lesson, spans: Array, settings: RankerSettings, seed: int
) -> tuple[Table, Array, Calibration]:
    tallies, findings = cross_fitted_findings(lesson, spans)
    credits = grade(lesson, findings)
    if not credits.any():
        raise CrmtError(
            "there is nothing to learn from: no annotation matches a name in the ontology or an "
            "annotation in another document. Check the ontology, or add documents."
        )
    rows = as_matrix(findings.evidence)
    folds = _documents_of(lesson, findings) % _CALIBRATION_FOLDS
    booster = boost(rows, credits, settings, seed)
    sums = np.zeros(len(rows))
    for fold in np.unique(folds):
        held = folds == fold
        other = (
            boost(rows[~held], credits[~held], settings, seed) if credits[~held].any() else booster
        )
        sums[held] = other.predict(rows[held], raw_score=True, num_threads=1)
    least = _logit(_LEAST_CALIBRATED_CREDIT)
    winners = select(len(lesson.batch.tokens), findings.places, findings.candidates, sums, least)
    calibration = calibrate(sums[winners], credits[winners] == 1, settings.least_credit)
    return tallies, compile_forest(booster.dump_model()), calibration


def cross_fitted_findings(lesson: Lesson, spans: Array) -> tuple[Table, Findings]:
    """The tallies of all documents, and each one's evidence with its own share taken out."""
    everything = lesson.lexicons._replace(cross_fit=False)
    findings = gather_evidence(lesson.batch, spans, lesson.index, everything)
    credits = grade(lesson, findings)
    shares = [
        count_tallies(findings.tally_keys[own], credits[own])
        for own in _by_document(lesson, findings)
    ]
    tallies = merge_tallies(shares)

    findings = gather_evidence(lesson.batch, spans, lesson.index, lesson.lexicons)
    counts = read_tallies(tallies, findings.tally_keys)
    for own, share in zip(_by_document(lesson, findings), shares, strict=True):
        counts[own] -= read_tallies(share, findings.tally_keys[own])
    # What rounding leaves of a document's own share would give its labels away.
    enter_tallies(counts.round(2).clip(0), findings)
    return tallies, findings


def _documents_of(lesson: Lesson, findings: Findings) -> Array:
    starts = findings.places["start"][findings.candidates["place"]]
    documents: Array = lesson.batch.tokens["document"][starts]
    return documents


def _by_document(lesson: Lesson, findings: Findings) -> list[Array]:
    documents = _documents_of(lesson, findings)
    ends = np.cumsum(np.bincount(documents, minlength=len(lesson.batch)))
    return np.split(np.argsort(documents, kind="stable"), ends[:-1])


def boost(rows: Array, credits: Array, settings: RankerSettings, seed: int) -> lightgbm.Booster:
    parameters: dict[str, Any] = {
        "objective": "cross_entropy",
        "learning_rate": settings.learning_rate,
        "max_depth": DEPTH,
        "num_leaves": 20,
        "min_data_in_leaf": int(np.clip(len(rows) // 50, 1, 20)),
        "min_data_in_bin": 1,
        "lambda_l2": min(10, len(rows) / 200),
        "feature_fraction": 0.5,
        "max_bin": 63,
        "monotone_constraints": list(FEATURES.values()),
        "use_missing": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    return lightgbm.train(parameters, lightgbm.Dataset(rows, credits), settings.trees)


def calibrate(sums: Array, is_right: Array, least_credit: float) -> Calibration:
    """The trees predict partial credit, which decides what is kept. Scores promise more."""
    slope, intercept = 1.0, 0.0
    if min(is_right.sum(), (~is_right).sum()) >= _FEWEST_TO_CALIBRATE:
        fitted = LogisticRegression().fit(sums[:, None], is_right)
        if fitted.coef_[0, 0] > 0:
            slope, intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    threshold = Calibration(slope, intercept, 0).scores(np.array(_logit(least_credit)))
    return Calibration(slope, intercept, float(threshold))


def _logit(probability: float) -> float:
    return float(np.log(probability / (1 - probability)))
