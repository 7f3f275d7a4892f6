import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.components.spans import SPAN
from crmt.components.tags import BEGIN, INSIDE, TAGS, spans_to_tags, tags_to_spans


def records(places):
    return np.array([(*place, 1) for place in places], SPAN)


def decode(text, confidence=None):
    """`|` parts sentences."""
    sentences = [part.split() for part in text.split("|")]
    tags = np.array([TAGS.index(tag) for sentence in sentences for tag in sentence], np.uint8)
    return tags_to_spans(tags, np.cumsum([0, *map(len, sentences)]), confidence)


@given(st.lists(st.tuples(*(st.integers(least, 3) for least in (0, 1, 0, 1))), max_size=8))
def test_spans_that_do_not_overlap_survive_the_round_trip(shapes):
    places, end = [], 0
    for space, head, gap, tail in shapes:
        start = end + space
        end = start + head + gap + tail * (gap > 0)
        places.append((start, start + head, start + head + gap, end))
    spans = records(places)
    assert tags_to_spans(spans_to_tags(end, spans), np.array([0, end])).tolist() == spans.tolist()


@given(st.lists(st.lists(st.sampled_from(TAGS), min_size=1, max_size=9), max_size=4))
def test_any_tags_give_sorted_spans_within_sentences(sentences):
    spans = decode("|".join(map(" ".join, sentences)))
    tags = np.array([TAGS.index(tag) for sentence in sentences for tag in sentence])
    numbers = [number for number, sentence in enumerate(sentences) for _ in sentence]
    assert (np.diff(spans["start"]) > 0).all()
    assert set(np.flatnonzero(tags == BEGIN)) <= set(spans["start"])
    for start, gap_start, gap_end, end, _ in spans.tolist():
        assert start < gap_start < gap_end < end or start < gap_start == gap_end == end
        assert numbers[start] == numbers[end - 1]
        assert {*tags[start:gap_start], *tags[gap_end:end]} <= {BEGIN, INSIDE}


@pytest.mark.parametrize(
    ("places", "text"),
    [
        ([(0, 3, 3, 3), (1, 2, 2, 2)], "B B I O O"),
        ([(0, 1, 3, 5), (2, 5, 5, 5)], "B O- B I I"),
        ([(0, 2, 2, 2), (0, 1, 3, 4)], "B I O- I O"),
    ],
)
def test_overlaps_go_to_beginnings_and_then_to_insides(places, text):
    assert [TAGS[tag] for tag in spans_to_tags(5, records(places))] == text.split()


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("O I I O", [(1, 3, 3, 3)]),
        ("O- I O- O", [(1, 2, 2, 2)]),
        ("B | I O- | I", [(0, 1, 1, 1), (1, 2, 2, 2), (3, 4, 4, 4)]),
        ("B O- I O- I I", [(0, 1, 4, 6)]),
        ("B O- B I I", [(0, 1, 3, 5), (2, 5, 5, 5)]),
        ("B O- B O- B I", [(0, 1, 5, 6), (2, 3, 5, 6), (4, 6, 6, 6)]),
        ("B O- B O- I", [(0, 1, 4, 5), (2, 3, 4, 5)]),
        ("B O- B", [(0, 1, 1, 1), (2, 3, 3, 3)]),
    ],
)
def test_odd_sequences_and_shared_tails(text, places):
    assert decode(text).tolist() == records(places).tolist()


def test_probability_is_the_mean_outside_the_gap():
    spans = decode("B O- I O B", np.array([0.5, 0.1, 1, 0.2, 0.25]))
    assert spans["probability"].tolist() == [0.75, 0.25]
