import numpy as np

from crmt.components.iobes import TAGS, mentions_from_ids
from crmt.text.batch import Batch

CONCEPTS = np.array([7, 7, 7, 0, 0, -1])
SCORES = np.array([0.2, 0.4, 0.9, 0.1, 0.8, 1.0])


def mentions(min_score=None, tags=None):
    found = mentions_from_ids(Batch(["a b c d", "e f"]), CONCEPTS, SCORES, min_score, tags)
    return list(zip(found.spans[["start", "end"]].tolist(), *found[1:], strict=True))


def test_a_run_of_one_id_is_a_mention_and_stays_in_its_sentence():
    assert mentions() == [((0, 3), 7, 0.5), ((3, 4), 0, 0.1), ((4, 5), 0, 0.8)]
    assert mentions(min_score=0.6) == [((4, 5), 0, 0.8)]


def test_tags_split_a_run():
    tags = np.array([TAGS.index(letter) for letter in "BEBIEO"])
    assert [span for span, _, _ in mentions(tags=tags)] == [(0, 2), (2, 3), (3, 4), (4, 5)]
