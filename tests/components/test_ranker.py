import re

import numpy as np

from crmt.components.ranker.features import gather_evidence
from crmt.components.ranker.linker import Ranker, RankerSettings
from crmt.components.spans import gold_spans, whole_spans
from crmt.document import Document, Mention
from crmt.ontology.terms import Ontology, Term
from crmt.text.batch import Batch
from tests.training_sets import make_lesson

NAMES = {"X:1": "motor neuron", "X:2": "sensory neuron", "X:3": "neuron", "X:4": "null allele"}
ONTOLOGY = Ontology({concept: Term(concept, name) for concept, name in NAMES.items()})
SETTINGS = RankerSettings(name="ranker", trees=20, learning_rate=0.3)
COORDINATED = "Both motor and sensory neurons died. "
UNRELATED = "The motor of the neurons stalled. "


def mention(text, concept, *spans):
    return Mention("X", concept, "", spans, " ... ".join(text[a:b] for a, b in spans), 1.0)


def coordinated_lesson(count):
    text = COORDINATED + UNRELATED
    mentions = (
        mention(text, "X:1", (5, 10), (23, 30)),
        mention(text, "X:2", (15, 30)),
        mention(text, "X:3", (54, 61)),
    )
    lesson = make_lesson([Document(str(n), text, mentions) for n in range(count)], ONTOLOGY)
    spans, _ = gold_spans(lesson.batch, lesson.documents)
    return lesson, spans[spans["gap_start"] == spans["end"]]


def test_a_sign_alone_is_linked_from_memory():
    text = "Atm-/- mice"
    mentions = tuple(mention(text, "X:4", sign.span()) for sign in re.finditer("-", text))
    lesson = make_lesson([Document("1", text, mentions)], ONTOLOGY)
    tokens = np.arange(1, 4)
    findings = gather_evidence(
        Batch(["Rb−/− cells"]),
        whole_spans(tokens, tokens + 1),
        lesson.index,
        lesson.lexicons._replace(cross_fit=False),
    )
    null = lesson.index.number_of("X:4")
    assert findings.candidates[["place", "concept"]].tolist() == [(0, null), (2, null)]


def test_a_gap_is_told_of_the_names_around_it():
    lesson, spans = coordinated_lesson(1)
    evidence = gather_evidence(lesson.batch, spans, lesson.index, lesson.lexicons).evidence
    gapped = evidence[evidence["gap_size"] > 0]
    assert gapped[["last_shared", "last_alone"]].tolist() == [(1, 0), (0, 1)]


def test_gaps_get_their_own_trees_which_survive_saving(tmp_path):
    lesson, spans = coordinated_lesson(24)
    Ranker.fit_to(lesson, spans, SETTINGS, 0).save(tmp_path)
    ranker = Ranker.load(tmp_path)
    assert len(ranker.forests.gap_trees)
    chosen = ranker.link(lesson.batch, spans, lesson.index, lesson.lexicons, None)
    gapped = chosen.places[chosen.places["gap_start"] < chosen.places["end"]]
    first_tokens = lesson.batch.tokens[gapped["start"]]
    assert (first_tokens["start"] - lesson.batch.offsets[first_tokens["document"]]).tolist() == [
        5
    ] * 24


def test_a_few_gaps_share_the_other_trees():
    lesson, spans = coordinated_lesson(6)
    ranker = Ranker.fit_to(lesson, spans, SETTINGS, 0)
    assert not len(ranker.forests.gap_trees)
    chosen = ranker.link(lesson.batch, spans, lesson.index, lesson.lexicons, None)
    assert (chosen.concepts == lesson.index.number_of("X:1")).sum() == 6
