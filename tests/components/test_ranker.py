import re
from dataclasses import replace

import numpy as np

from crmt.components.context import TrainingContext
from crmt.components.ranker.features import gather_candidates
from crmt.components.ranker.linker import Ranker
from crmt.components.ranker.settings import RankerSettings
from crmt.components.ranker.setup import Setup
from crmt.components.spans import gold_spans, whole_spans
from crmt.components.stored import StoredPart
from crmt.document import Document, Mention
from crmt.ontology.terms import Ontology, Term
from crmt.text.batch import Batch
from tests.training_sets import make_training_set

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
    data = make_training_set([Document(str(n), text, mentions) for n in range(count)], ONTOLOGY)
    spans, _ = gold_spans(data.batch, data.documents)
    return data, spans[spans["gap_start"] == spans["end"]]


def test_a_sign_alone_is_linked_from_memory():
    text = "Atm-/- mice"
    mentions = tuple(mention(text, "X:4", sign.span()) for sign in re.finditer("-", text))
    data = make_training_set([Document("1", text, mentions)], ONTOLOGY)
    tokens = np.arange(1, 4)
    pool = gather_candidates(
        Batch(["Rb−/− cells"]),
        whole_spans(tokens, tokens + 1),
        data.index,
        data.lexicons._replace(cross_fit=False),
        Setup(),
    )
    null = data.index.number_of("X:4")
    assert pool.candidates[["span", "concept"]].tolist() == [(0, null), (2, null)]


def test_a_gap_is_told_of_the_names_around_it():
    data, spans = coordinated_lesson(1)
    features = gather_candidates(data.batch, spans, data.index, data.lexicons, Setup()).features
    gapped = features[features["gap_size"] > 0]
    assert gapped[["last_shared", "last_alone"]].tolist() == [(1, 0), (0, 1)]


def test_gaps_get_their_own_trees_which_survive_saving(tmp_path):
    data, spans = coordinated_lesson(24)
    Ranker.fit(replace(data, detected=spans), SETTINGS, TrainingContext()).save(tmp_path)
    ranker = Ranker.load(StoredPart(tmp_path, data.index))
    assert len(ranker.forests.gap_trees)
    chosen = ranker.link(data.batch, spans, data.index, data.lexicons, None)
    gapped = chosen.spans[chosen.spans["gap_start"] < chosen.spans["end"]]
    first_tokens = data.batch.tokens[gapped["start"]]
    assert (first_tokens["start"] - data.batch.offsets[first_tokens["document"]]).tolist() == [
        5
    ] * 24


def test_a_few_gaps_share_the_other_trees():
    data, spans = coordinated_lesson(6)
    ranker = Ranker.fit(replace(data, detected=spans), SETTINGS, TrainingContext())
    assert not len(ranker.forests.gap_trees)
    chosen = ranker.link(data.batch, spans, data.index, data.lexicons, None)
    assert (chosen.concepts == data.index.number_of("X:1")).sum() == 6
