import lightgbm
import numpy as np
import pytest

from crmt.components.ranker.forest import DEPTH, add_forest, compile_forest


def test_sums_equal_lightgbms():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1000, 6)).round(1).astype(np.float32)
    labels = rows[:, 0] * rows[:, 1] + rows[:, 2] > random.normal(size=1000)
    settings = {"objective": "cross_entropy", "max_depth": DEPTH, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, labels), 30)
    sums = np.zeros(len(rows), np.float32)
    wanted = random.random(len(rows)) < 0.8
    add_forest(compile_forest(booster.dump_model()), rows, np.flatnonzero(wanted), sums)
    assert sums == pytest.approx(booster.predict(rows, raw_score=True) * wanted, abs=1e-4)
