import logging
import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytest.importorskip("torch")

from crmt import CrmtError, Document
from crmt.baselines.furrer.bilstm import training
from crmt.baselines.furrer.bilstm.ensemble import agree
from crmt.baselines.furrer.bilstm.expansion import Expansion
from crmt.baselines.furrer.bilstm.features import pretrained_vectors
from crmt.baselines.furrer.bilstm.pretraining import frequent_concepts
from crmt.baselines.furrer.bilstm.settings import JointBiLstmSettings
from crmt.baselines.furrer.bilstm.tagger import JointBiLstm, pick_best
from crmt.baselines.furrer.dictionary import Dictionary
from crmt.baselines.furrer.rules import Rules
from crmt.components.context import TrainingContext
from crmt.components.neural import weights
from crmt.components.stored import StoredPart
from crmt.ontology.index import Index
from crmt.ontology.terms import Ontology, Term
from crmt.text.batch import Batch
from tests.format_samples import save
from tests.training_sets import toy_training_set

SMALL = {"name": "joint-bilstm", "units": 16, "batch_size": 16, "learning_rate": 0.02}


class Elsewhere:
    """Like Ray: the task and its result are pickled, and the last ends first."""

    def map(self, function, items):
        function = pickle.loads(pickle.dumps(function))
        return (pickle.loads(pickle.dumps(function(item))) for item in reversed(items))


@pytest.fixture(scope="module")
def data(toy_craft):
    return toy_training_set(toy_craft)


@pytest.fixture(scope="module")
def tagger(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    vectors = save(folder, "vectors.txt", "2 2\nneurons 1 0.5\nelsewhere -1 0\n")
    settings = JointBiLstmSettings(**SMALL, members=2, epochs=5, word_vectors=str(vectors))
    trained = JointBiLstm.fit(data, settings, TrainingContext(0, folder, Elsewhere()))
    trained.save(folder)
    vectors.unlink()
    return JointBiLstm.load(StoredPart(folder, data.index), settings)


def mentions(tagger, text, index):
    batch = Batch([text])
    spans, concepts, _ = tagger.tag(batch, index, None, None)
    starts, ends = batch.tokens["start"][spans["start"]], batch.tokens["end"][spans["end"] - 1]
    labels = index.concepts["label"].take(concepts).to_pylist()
    return [(text[a:b], label) for a, b, label in zip(starts, ends, labels, strict=True)]


def test_a_short_form_gets_the_id_of_its_long_form(tagger, data):
    text = "We grew motor neurons (MNs) for a week. These MNs divide slowly."
    found = mentions(tagger, text, data.index)
    assert found == [(words, "motor neuron") for words in ("motor neurons", "MNs", "MNs")]


def test_an_id_that_is_no_label_is_copied_from_the_dictionary(tagger, data):
    hepatocyte = data.index.traits["key"][data.index.number_of("CL:0000182")]
    assert hepatocyte not in tagger.vocabulary.labels
    found = mentions(tagger, "These hepatocytes divide slowly.", data.index)
    assert found == [("hepatocytes", "hepatocyte")]


def test_a_release_that_lacks_most_labels_gives_only_its_own_concepts(tagger):
    term = Term("CL:9", "platelet", aliases=("CL:0000233",))
    index = Index.build(Ontology({term.id: term}))
    text = "These platelets divide slowly. These osteoblasts divide slowly."
    assert mentions(tagger, text, index) == [("platelets", "platelet")]


def test_a_stopped_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    settings = JointBiLstmSettings(**SMALL, members=1, epochs=3, pretraining=False)
    whole = JointBiLstm.fit(data, settings, TrainingContext(0, tmp_path / "whole"))
    learn, epochs = training.Training._learn_epoch, []

    def stop_once(self, *arguments):
        epochs.append(arguments[-1])
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        learn(self, *arguments)

    monkeypatch.setattr(weights, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(training.Training, "_learn_epoch", stop_once)
    with pytest.raises(KeyboardInterrupt):
        JointBiLstm.fit(data, settings, TrainingContext(0, tmp_path))
    for _ in range(2):
        resumed = JointBiLstm.fit(data, settings, TrainingContext(0, tmp_path))
    assert epochs == [0, 1, 1, 2]
    assert resumed.members[0].ids.weight.equal(whole.members[0].ids.weight)


def test_training_stops_when_patience_runs_out(data, tmp_path, monkeypatch, caplog):
    scores = iter([0, 0, 0, 0.5, 0.4, 0.5, 0.9])
    monkeypatch.setattr(training.Training, "_held_out_f1", lambda *_: next(scores))
    settings = JointBiLstmSettings(**SMALL, members=1, patience=2, pretraining=False)
    with caplog.at_level(logging.INFO, "crmt"):
        JointBiLstm.fit(data.only(data.documents[:1]), settings, TrainingContext(0, tmp_path))
    assert "0.500, in 6 epochs" in caplog.text


def test_the_best_try_of_each_fold_is_picked():
    histories = {(0, 1): [0.7], (1, 0): [0.1], (0, 0): [0.7, 0.2], (1, 1): [0, 0.3]}
    members = [training.Member(training.Attempt(*key), f1, {}) for key, f1 in histories.items()]
    assert [each.attempt for each in pick_best(members, "CL").values()] == [(0, 0), (1, 1)]


def test_the_surer_head_decides():
    tags = np.array([[0.6, 0.4, 0, 0, 0], [0.4, 0.6, 0, 0, 0]])
    assert agree(tags, np.array([0.1, 0.9]), np.array([0.9, 0.1])).tolist() == [True, False]


PHRASES = ["stem cell (SC)", "SC", "SCs", "h", "-", " ", ". ", "\n\n", "β", "SC 2, stem cell 2;"]


@given(st.lists(st.lists(st.sampled_from(PHRASES), max_size=8).map("".join), max_size=3))
@example(["A stem cell (SC) or hSC-2.", "", "SC"])
def test_every_token_keeps_its_place_in_the_expanded_text(texts):
    def words(batch):
        return np.array([batch.text[a:b] for a, b in batch.tokens[["start", "end"]].tolist()], str)

    original = Batch(texts)
    expansion = Expansion.of(original, enabled=True)
    expanded = words(Batch(expansion.texts))
    assert len(expanded) == len(expansion.groups)
    kept = ~expansion.is_inserted[expansion.origins]
    assert expanded[expansion.origins][kept].tolist() == words(original)[kept].tolist()


def test_only_short_forms_with_a_capital_are_expanded():
    batch = Batch(["A stem cell (SC) or hSC-2.", "", "A wild type (wt)."])
    texts = [" ".join(text.split()) for text in Expansion.of(batch, enabled=True).texts]
    assert texts == ["A stem cell ( stem cell ) or h stem cell -2.", "", "A wild type (wt)."]
    assert not Expansion.of(batch, enabled=False).is_inserted.any()


def test_frequent_concepts_come_from_a_batch_run_a_list_or_the_text(data, tmp_path, caplog):
    def ids(source):
        numbers = frequent_concepts(source, data, Dictionary(Rules()))
        return data.index.concepts["id"].take(numbers).to_pylist()

    ranked = ["CL:0000182", "CL:0000127"]
    (tmp_path / "mentions").mkdir()
    for name, concepts in {"a": ["CL:0000127", "PR:1", "CL:0000182"], "b": ranked[:1]}.items():
        pq.write_table(pa.table({"concept": concepts}), tmp_path / "mentions" / f"{name}.parquet")
    listed = save(tmp_path, "ids.csv", 'id,count\r\n"CL:0000182",9\r\n\r\nCL:0000127\r\n')
    assert ids(str(tmp_path)) == ids(str(listed)) == ids(tuple(ranked)) == ranked
    assert ids(("PR:1",))[0] == "CL:0000540"
    assert "names none of its concepts" in caplog.text
    with pytest.raises(CrmtError, match="neither a file of ids nor"):
        ids(str(tmp_path / "missing"))


@pytest.mark.parametrize(
    ("changes", "pretrained"),
    [
        ({}, ["CL", "SO"]),
        ({"pretraining": {"so": False}}, ["CL"]),
        ({"pretraining": {"mop": True}}, ["CL", "MOP", "SO"]),
    ],
)
def test_pretraining_is_off_for_mop_unless_that_is_changed(changes, pretrained):
    stored = JointBiLstmSettings(name="joint-bilstm", **changes).model_dump_json()
    settings = JointBiLstmSettings.model_validate_json(stored)
    assert list(filter(settings.pretrains, ("CL", "MOP", "SO"))) == pretrained


def test_a_word_takes_the_vector_of_its_first_spelling(tmp_path):
    batch = Batch(["CELL"])
    keys, vectors = pretrained_vectors(str(save(tmp_path, "v", "cell 1 -1\nCell -1 1\n")), batch)
    assert keys.tolist() == [0, batch.words["folded"][0]]
    assert np.sign(vectors).tolist() == [[0, 0], [1, -1]]


def test_too_little_text_is_refused(data):
    mention = replace(data.documents[0].mentions[0], spans=((0, 7),))
    tiny = data.only([Document("1", "neurons", (mention,))])
    with pytest.raises(CrmtError, match="too few sentences for 6 folds"):
        JointBiLstm.fit(tiny, JointBiLstmSettings(**SMALL), TrainingContext())
