import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.components.iobes import TAGS, simplify, spans_to_tags, tags_to_spans
from crmt.components.spans import SPAN, whole_spans

LENGTH = 24


def tags_of(letters):
    return np.array([TAGS.index(letter) for letter in letters], int)


def bounds(spans):
    return spans[["start", "end"]].tolist()


def test_a_gapped_span_keeps_its_first_piece_and_the_longer_of_rivals_stays():
    rows = [
        (0, 1, 3, 4),
        (2, 4, 4, 4),
        (5, 6, 6, 6),
        (5, 8, 8, 8),
        (9, 10, 11, 12),
        (9, 10, 10, 10),
    ]
    spans, kept = simplify(np.array([(*row, 1) for row in rows], SPAN))
    assert bounds(spans) == [(0, 1), (2, 4), (5, 8), (9, 10)]
    assert kept.tolist() == [0, 1, 3, 5]
    assert spans_to_tags(11, spans).tolist() == tags_of("SOBEOBIEOSO").tolist()


@given(st.lists(st.tuples(st.integers(0, LENGTH - 4), st.integers(1, 4))))
def test_simplified_spans_survive_tagging(pairs):
    starts, lengths = np.array(sorted(pairs), int).reshape(-1, 2).T
    spans, _ = simplify(whole_spans(starts, starts + lengths))
    assert (spans["end"] - spans["start"]).max(initial=0) == lengths.max(initial=0)
    found = tags_to_spans(spans_to_tags(LENGTH, spans), np.array([0, LENGTH]))
    assert found.tolist() == spans.tolist()


@given(st.text("OBIES", max_size=LENGTH), st.integers(1, LENGTH))
def test_any_tags_give_spans_that_cover_them_within_sentences(letters, sentence_length):
    sentences = np.append(np.arange(0, len(letters), sentence_length), len(letters))
    found = bounds(tags_to_spans(tags_of(letters), sentences, np.ones(len(letters))))
    covered = [token for start, end in found for token in range(start, end)]
    assert covered == [token for token, letter in enumerate(letters) if letter != "O"]
    assert all(start // sentence_length == (end - 1) // sentence_length for start, end in found)


def test_tags_out_of_order_are_forgiven_and_confidence_is_averaged():
    spans = tags_to_spans(tags_of("IOBBIOEE"), np.array([0, 8]), np.arange(8) / 10)
    assert bounds(spans) == [(0, 1), (2, 3), (3, 5), (6, 7), (7, 8)]
    assert spans["probability"] == pytest.approx([0, 0.2, 0.35, 0.6, 0.7])
