import numpy as np
import pytest

from crmt.components.ranker.candidates import CANDIDATE
from crmt.components.selection import select
from crmt.components.spans import CANDIDATE_SPAN

# Places in "red and white blood cells".
RED_BLOOD_CELLS, WHITE_BLOOD_CELLS = (0, 1, 3, 5), (2, 5, 5, 5)
BLOOD_CELLS, RED = (3, 5, 5, 5), (0, 1, 1, 1)
ALL_FIVE = (0, 5, 5, 5)


@pytest.mark.parametrize(
    ("best_first", "kept"),
    [
        ([WHITE_BLOOD_CELLS, RED_BLOOD_CELLS, BLOOD_CELLS, RED], [0, 1]),
        ([RED_BLOOD_CELLS, BLOOD_CELLS, RED, WHITE_BLOOD_CELLS], [0, 3]),
        ([RED, BLOOD_CELLS, RED_BLOOD_CELLS, WHITE_BLOOD_CELLS], [0, 1, 2]),
        ([ALL_FIVE, RED_BLOOD_CELLS], [0]),
        ([RED_BLOOD_CELLS, RED_BLOOD_CELLS, RED], [0]),
    ],
)
def test_only_a_mention_with_a_gap_shares_tokens(best_first, kept):
    spans = np.array([(*bounds, 0, 0) for bounds in best_first], CANDIDATE_SPAN)
    candidates = np.zeros(len(spans), CANDIDATE)
    candidates["span"] = candidates["concept"] = range(len(spans))
    assert select(5, spans, candidates, np.linspace(0.9, 0.5, len(spans)), 0.3).tolist() == kept


@pytest.mark.parametrize(("concepts", "kept"), [((7, 7), [0]), ((7, 8), [0, 1])])
def test_a_mention_with_a_gap_does_not_repeat_a_better_one_inside_it(concepts, kept):
    spans = np.array([(0, 1, 1, 1, 0, 1), (0, 1, 3, 4, 0, 0)], CANDIDATE_SPAN)
    candidates = np.zeros(2, CANDIDATE)
    candidates["span"], candidates["concept"] = range(2), concepts
    assert select(4, spans, candidates, np.array([0.9, 0.7]), 0.3).tolist() == kept
