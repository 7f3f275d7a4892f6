from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import Document, Mention
from crmt.corpora.gold import merge_spans
from crmt.ontology.terms import Ontology, Term
from crmt.scoring.diagnostics import calibration_error, f1_interval
from crmt.scoring.metric import Counts, Scorer
from crmt.scoring.report import report_set
from crmt.scoring.tables import details_table

TERMS = [Term("X:1"), Term("X:2", parents=("X:1",)), Term("X:3", parents=("X:1",)), Term("X:9")]
ONTOLOGY = Ontology({term.id: term for term in TERMS})
STRICT, OFFICIAL = Scorer(ONTOLOGY, "X"), Scorer(ONTOLOGY, "X", official=True)
SIBLINGS = 2 * 0.65 / (2 * 1.65)


def mention(concept, *spans, score=1.0):
    return Mention("X", concept, "", spans, "", score)


def characters(spans):
    return {at for start, end in spans for at in range(start, end)}


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), min_size=1, max_size=3).map(
    lambda pairs: merge_spans((start, start + length) for start, length in pairs)
)
mentions = st.lists(
    st.builds(
        lambda concept, spans: mention(concept, *spans), st.sampled_from(["X:1", "X:2"]), spans
    ),
    max_size=6,
)


def test_wang_similarity():
    assert STRICT.similarity("X:2", "X:3") == pytest.approx(SIBLINGS)
    assert STRICT.similarity("X:1", "X:2") == pytest.approx(1.65 / 2.65)
    assert STRICT.similarity("X:2", "X:9") == STRICT.similarity("X:2", "unknown") == 0
    assert STRICT.similarity("X:2", "http://purl.obolibrary.org/obo/X_2") == 1


def test_a_worked_example():
    gold = [mention("X:2", (0, 10)), mention("X:2", (20, 25)), mention("X:1", (30, 32), (38, 40))]
    predicted = [mention("X:3", (0, 5)), mention("X:9", (20, 25)), mention("X:1", (32, 38))]
    counts = STRICT.score(gold, predicted * 2)
    assert counts == Counts(pytest.approx(SIBLINGS / 2), pairs=2, gold=3, predicted=3)
    assert counts.ser == pytest.approx((2 - SIBLINGS / 2 + 1 + 1) / 3)


def test_only_official_scoring_drops_unknown_ids():
    gold, predicted = [mention("X:1", (0, 1))], [mention("X:1", (0, 1)), mention("X:404", (2, 3))]
    assert (OFFICIAL.score(gold, predicted).precision, STRICT.score(gold, predicted).precision) == (
        1,
        0.5,
    )


@pytest.mark.parametrize(("set_name", "f1"), [("X_EXT", 1), ("X", 0), ("GO_MF_EXT", 0)])
def test_mirrored_ids(set_name, f1):
    scorer = Scorer(ONTOLOGY, set_name)
    assert scorer.score([mention("X_EXT:2", (0, 1))], [mention("X:2", (0, 1))]).f1 == f1


def test_empty_sides():
    def scores(counts):
        return counts.precision, counts.recall, counts.f1, counts.ser

    assert scores(Counts()) == (1, 1, 1, 0)
    assert scores(Counts(predicted=3)) == scores(Counts(gold=3)) == (0, 0, 0, 1)


@given(spans, spans)
def test_a_pair_scores_the_jaccard_index_of_its_characters(a, b):
    shared, either = characters(a) & characters(b), characters(a) | characters(b)
    counts = STRICT.score([mention("X:1", *a)], [mention("X:1", *b)])
    assert (counts.matches, counts.pairs) == (
        pytest.approx(len(shared) / len(either)),
        bool(shared),
    )


@given(mentions, mentions)
def test_order_is_irrelevant_and_no_overlap_is_left_unpaired(gold, predicted):
    assert STRICT.score(gold, gold).f1 == 1
    assert STRICT.score(gold, predicted) == STRICT.score(gold[::-1], predicted[::-1])
    matches = STRICT.align(gold, predicted)
    missed = [span for match in matches if not match.predicted for span in match.gold.spans]
    extra = [span for match in matches if not match.gold for span in match.predicted.spans]
    assert not characters(missed) & characters(extra)


def test_report():
    broken = mention("X:2", (0, 2), (4, 6))
    gold = [
        Document("a", "", (broken, mention("X:9", (10, 12)), mention("X:9", (20, 22)))),
        Document("b", "", (mention("X:1", (0, 2)),)),
    ]
    found = [replace(broken, concept="X:3", score=0.25), mention("X:9", (10, 12), score=0.85)]
    trained = dict.fromkeys("ab", frozenset({"X:1", "X:2", "X:3"}))
    report = report_set("X", STRICT, gold, {"a": found}, training_concepts=trained)
    assert report.total == Counts(pytest.approx(1 + SIBLINGS), 2, gold=4, predicted=2)
    assert (report.spans.precision, report.spans.recall) == (1, 0.5)
    assert (report.discontinuous_spans.f1, report.discontinuous.f1) == (1, pytest.approx(SIBLINGS))
    assert (report.unseen.precision, report.unseen.recall) == (1, 0.5)
    assert report.calibration_error == pytest.approx((0.25 + 0.15) / 2)
    sure = replace(report, outcomes=[(1.0, True)] * 2)
    assert details_table([report, sure]).split()[-1] == "0.1000"
    assert len(report.mistakes) == 3
    assert report_set("X", OFFICIAL, gold, {"a": found}).total.gold == 3


def test_a_mirror_of_a_trained_concept_is_seen():
    gold = [Document("a", "", (mention("X:2", (0, 1)), mention("X_EXT:3", (2, 3))))]
    trained = {"a": {"X_EXT:2"}}
    report = report_set("X_EXT", Scorer(ONTOLOGY, "X_EXT"), gold, {}, training_concepts=trained)
    assert report.unseen.gold == 1


def test_calibration_error():
    assert calibration_error([(0.75, True)] * 3 + [(0.75, False)]) == 0
    assert calibration_error([(1.0, False), (0.0, True)]) == 1
    assert calibration_error([]) is None


def test_bootstrap_interval_is_seeded_and_agrees_with_the_binomial():
    documents = [Counts(1.0, 1, 1, 1)] * 50 + [Counts(0.0, 0, 1, 1)] * 50
    assert (
        f1_interval([documents]) == f1_interval([documents]) == pytest.approx((0.4, 0.6), abs=0.015)
    )
    # The same documents are drawn for both sets, so opposite results cancel out.
    assert f1_interval([documents, documents[::-1]]) == pytest.approx((0.5, 0.5))
