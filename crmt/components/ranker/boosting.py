"""Training the ranker. An example's features never depend on its own document's labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from crmt.components.ranker.counts import count_hits, merge_counts, read_counts
from crmt.components.ranker.feature_table import COUNTS, FEATURES
from crmt.components.ranker.features import (
    CandidatePool,
    ExtraFeatures,
    enter_counts,
    gather_candidates,
    has_gap,
)
from crmt.components.ranker.forest import DEPTH, TREE, Calibration, Forests, compile_forest
from crmt.components.ranker.labels import grade
from crmt.components.ranker.settings import RankerSettings
from crmt.components.ranker.setup import Setup
from crmt.components.training_set import TrainingSet
from crmt.errors import CrmtError
from crmt.jit.tables import Table, read_only
from crmt.jit.types import Floats, Ints, Mask, Records

try:
    import lightgbm
except OSError as error:
    raise CrmtError(
        f"LightGBM, which training needs, cannot be loaded ({error}). It needs OpenMP: "
        "`apt install libgomp1`, `dnf install libgomp` or `brew install libomp`."
    ) from error

_CALIBRATION_FOLDS = 3
_FEWEST_TO_CALIBRATE = 20
_FEWEST_FOR_A_FOREST = 20
_LEAST_CALIBRATED_SUM = -2.0


class Examples(NamedTuple):
    """Graded candidates."""

    pool: CandidatePool
    labels: Floats
    documents: Ints

    @property
    def weights(self) -> Floats:
        """A term that a document repeats n times weighs the square root of n in all."""
        terms = self.pool.count_keys[:, COUNTS.index("stems")] + self.documents.astype("u8")
        _, numbers, counts = np.unique(terms, return_inverse=True, return_counts=True)
        weights: Floats = counts[numbers] ** -0.5
        return weights

    def by_document(self, count: int) -> list[Ints]:
        ends = np.cumsum(np.bincount(self.documents, minlength=count))
        return np.split(np.argsort(self.documents, kind="stable"), ends[:-1])


def make_examples(data: TrainingSet, spans: Records, setup: Setup, *, cross_fit: bool) -> Examples:
    lexicons = data.lexicons._replace(cross_fit=cross_fit)
    pool = gather_candidates(data.batch, spans, data.index, lexicons, setup)
    labels = grade(data, pool, setup)
    known = ~np.isnan(labels)
    if setup.vetoes:
        every = np.arange(len(labels))
        known &= ~pool.suspects(data.batch, data.index, setup.vetoes, every).ruled_out()
    pool = pool.only(known)
    starts = pool.spans["start"][pool.candidates["span"]]
    return Examples(pool, labels[known], data.batch.tokens["document"][starts])


def count_documents(data: TrainingSet, spans: Records, setup: Setup) -> list[Table]:
    """Each document's share of the counts."""
    examples = make_examples(data, spans, setup, cross_fit=False)
    return [
        count_hits(examples.pool.count_keys[own], examples.labels[own])
        for own in examples.by_document(len(data.batch))
    ]


def fit_ranker(
    data: TrainingSet,
    setup: Setup,
    settings: RankerSettings,
    seed: int,
    extra: ExtraFeatures | None = None,
) -> tuple[Table, Forests, Calibration]:
    spans = data.detected
    assert spans is not None
    shares = count_documents(data, spans, setup)
    totals = merge_counts(shares)
    examples = make_examples(data, spans, setup, cross_fit=True)
    if not examples.labels.any():
        raise CrmtError(
            "there is nothing to learn from: no annotation both is among the detector's spans and "
            "matches a name in the ontology or an annotation in another document. Check the "
            "ontology, add documents, or train the detector for longer."
        )
    keys = examples.pool.count_keys
    counts = read_counts(totals, keys)
    for own, share in zip(examples.by_document(len(data.batch)), shares, strict=True):
        counts[own] -= read_counts(share, keys[own])
    # What rounding leaves of a document's own share would give its labels away.
    enter_counts(counts.round(2).clip(0), examples.pool, setup.limits)
    if extra:
        pool = examples.pool._replace(extra_features=extra(examples.pool))
        examples = examples._replace(pool=pool)
    return totals, *fit_trees([examples], examples.documents, settings, seed)


def fit_trees(
    examples: Sequence[Examples], groups: Ints, settings: RankerSettings, seed: int
) -> tuple[Forests, Calibration]:
    """Boost trees on complete features, and calibrate them on groups that they did not see."""
    rows = np.concatenate([each.pool.rows for each in examples])
    if settings.features:
        rows[:, : len(FEATURES)] *= np.isin(list(FEATURES), settings.features)
    labels = np.concatenate([each.labels for each in examples])
    weights = np.concatenate([each.weights for each in examples])
    sums = np.full(len(rows), -np.inf)
    for fold in range(_CALIBRATION_FOLDS):
        held = groups % _CALIBRATION_FOLDS == fold
        if held.any() and labels[~held].any():
            others = _fit_forests(rows[~held], labels[~held], weights[~held], settings, seed)
            sums[held] = others.sums(rows[held])
    likely = sums > _LEAST_CALIBRATED_SUM
    calibration = Calibration(*_platt(sums[likely], labels[likely]), settings.threshold)
    return _fit_forests(rows, labels, weights, settings, seed), calibration


def _fit_forests(
    rows: Floats, labels: Floats, weights: Floats, settings: RankerSettings, seed: int
) -> Forests:
    def forest(own: Mask) -> Records:
        signs = [*FEATURES.values(), *[1] * (rows.shape[1] - len(FEATURES))]
        return boost(rows[own], labels[own], weights[own], signs, settings, seed)

    is_gapped = has_gap(rows)
    if min(labels[is_gapped].sum(), labels[~is_gapped].sum()) < _FEWEST_FOR_A_FOREST:
        return Forests(forest(np.ones(len(labels), bool)), read_only(np.empty(0, TREE)))
    return Forests(forest(~is_gapped), forest(is_gapped))


def boost(
    rows: Floats,
    labels: Floats,
    weights: Floats,
    signs: Sequence[int],
    settings: RankerSettings,
    seed: int,
) -> Records:
    """TREE records. `signs` has the direction of each column's effect, or 0."""
    parameters: dict[str, Any] = {
        "objective": "cross_entropy",
        "learning_rate": settings.learning_rate,
        "max_depth": DEPTH,
        "num_leaves": 20,
        # A corpus of a few pages could not fill larger leaves.
        "min_data_in_leaf": int(np.clip(len(rows) // 50, 1, 20)),
        "min_data_in_bin": 1,
        "lambda_l2": min(10, len(rows) / 200),
        "feature_fraction": 0.5,
        "max_bin": 63,
        "monotone_constraints": signs,
        "use_missing": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    examples = lightgbm.Dataset(rows, labels.astype(np.float32), weight=weights)
    return compile_forest(lightgbm.train(parameters, examples, settings.trees).dump_model())


def _platt(sums: Floats, labels: Floats) -> tuple[float, float]:
    """Repeats count in full here, because a score is about one mention."""
    if min(labels.sum(), (1 - labels).sum()) >= _FEWEST_TO_CALIBRATE:
        fitted = LogisticRegression().fit(sums[:, None], labels)
        if fitted.coef_[0, 0] > 0:
            return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return 1.0, 0.0
