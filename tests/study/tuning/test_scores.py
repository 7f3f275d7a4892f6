from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from crmt.components.spans import whole_spans
from crmt.components.tags import spans_to_tags, tags_to_spans
from crmt.study.tuning.scores import Counts, Tagging


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans()), min_size=1))
def test_tag_scores_pooled_over_folds_are_scikit_learns(rows):
    gold, found, fold = map(np.array, zip(*rows, strict=True))
    tagging = [
        Tagging(tags, tags_to_spans(tags, np.array([0, len(rows)]))) for tags in (gold, found)
    ]
    scores = Counts(Counter(), Counter()).plus(*tagging, fold).plus(*tagging, ~fold).scores()
    for average in ("micro", "macro"):
        expected = f1_score(gold, found, average=average)
        assert scores[f"{average}_f1"] == pytest.approx(expected, abs=1e-5)


def test_spans_and_concepts_count_only_if_exact_and_held_out():
    def tagging(starts, ends, concepts):
        spans = whole_spans(np.array(starts), np.array(ends))
        return Tagging(spans_to_tags(10, spans), spans, concepts)

    gold = tagging([0, 2, 4, 8], [1, 3, 6, 9], "abcd")
    found = tagging([0, 2, 4, 8], [1, 3, 5, 9], "axcd")
    scores = Counts(Counter(), Counter()).plus(gold, found, np.arange(10) < 7).scores()
    assert (scores["span_f1"], scores["concept_f1"]) == (0.66667, 0.33333)
