from dataclasses import replace

import numpy as np
import pytest

from crmt.baselines.furrer.bert import Bert, BertSettings
from crmt.baselines.furrer.rules import Rules
from crmt.components import iobes
from crmt.components.context import TrainingContext
from crmt.components.spans import gold_spans
from crmt.components.stored import StoredPart
from crmt.components.transformer.readings import READING
from crmt.jit.hashing import key_of
from crmt.text.batch import Batch
from tests.training_sets import toy_training_set

NEURON, PLATELET, MACROPHAGE = "CL:0000540", "CL:0000233", "CL:0000235"


def head_of(count, in_spans, ids):
    """A head that sees mentions at some tokens, and gives some tokens an id."""
    reading = np.zeros(count, READING)
    reading["iobes"][:, iobes.OUTSIDE] = reading["nil_probability"] = 1
    reading["iobes"][in_spans] = np.eye(len(iobes.TAGS))[iobes.INSIDE]
    for token, concept in ids.items():
        reading[["concept", "concept_probability", "nil_probability"]][token] = (
            key_of(concept),
            1,
            0,
        )
    return lambda batch: reading


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("ids", {0: NEURON, 4: NEURON}),
        ("spans", {0: PLATELET, 2: MACROPHAGE}),
        ("ids-first", {0: NEURON, 2: MACROPHAGE, 4: NEURON}),
        ("spans-first", {0: PLATELET, 2: MACROPHAGE, 4: NEURON}),
    ],
)
def test_the_merge_rules(toy_craft, rule, expected):
    batch = Batch(["platelets, macrophages, oddities, fibroblasts"])
    head = head_of(len(batch.tokens), [0, 2, 4], {0: NEURON, 4: NEURON})
    data = replace(toy_training_set(toy_craft), head=head)
    tagger = Bert.fit(data, BertSettings(name="bert", merge=rule), TrainingContext())
    chosen = tagger.tag(batch, data.index, data.lexicons, None)
    ids = data.index.concepts["id"].take(chosen.concepts).to_pylist()
    assert dict(zip(chosen.spans["start"].tolist(), ids, strict=True)) == expected


@pytest.mark.parametrize(("wrong_id", "rule"), [(None, "ids-first"), (PLATELET, "spans")])
def test_the_rule_that_does_best_is_chosen(toy_craft, wrong_id, rule):
    data = toy_training_set(toy_craft)
    spans, concepts = gold_spans(data.batch, data.documents)
    simple, kept = iobes.simplify(spans)
    tokens, owners = iobes.covered_tokens(simple)
    ids = {token: wrong_id or concepts[kept[n]] for token, n in zip(tokens, owners, strict=True)}
    data = replace(data, head=head_of(len(data.batch.tokens), tokens, ids))
    assert Bert.fit(data, BertSettings(name="bert"), TrainingContext()).rule == rule


def test_a_saved_tagger_keeps_its_dictionary_rules_whatever_the_defaults_become(
    toy_craft, tmp_path, monkeypatch
):
    data = replace(toy_training_set(toy_craft), head=head_of(1, [], {}))
    settings = BertSettings(name="bert", merge="spans")
    tagger = Bert.fit(data, settings, TrainingContext())
    tagger.save(tmp_path)
    monkeypatch.setattr(
        "crmt.baselines.furrer.dictionary.default_rules", lambda _: Rules(shortest=99)
    )
    assert Bert.load(StoredPart(tmp_path, data.index, data.head), settings) == tagger
