import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch

from crmt.baselines.boguslav.translation import linker as linker_module
from crmt.baselines.boguslav.translation.linker import Translation
from crmt.baselines.boguslav.translation.search import Search
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.components.context import TrainingContext
from crmt.components.neural.weights import Checkpoint
from crmt.components.spans import gold_spans, whole_spans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.corpora.corpus import open_corpus
from crmt.errors import CrmtError
from crmt.ontology.index import Index
from crmt.ontology.terms import Term
from crmt.text.batch import Batch
from tests.jobs import logging_to

QUICK = {"steps": 200, "hidden": 64, "embedding": 16, "batch_size": 16, "learning_rate": 0.02}
TINY = {"steps": 3, "hidden": 8, "embedding": 8, "batch_size": 4}


def settings(**given):
    return TranslationSettings(name="translation", **given)


@pytest.fixture(scope="module")
def corpus(toy_craft):
    return open_corpus(toy_craft)


@pytest.fixture(scope="module")
def ontology(corpus):
    return corpus.vocabulary("CL").concepts()


@pytest.fixture(scope="module")
def data(corpus, ontology):
    return TrainingSet.of("CL", corpus.documents("CL", corpus.training_ids), Index.build(ontology))


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    return TrainingContext(checkpoints=tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture
def linker(data, context):
    """Trained for the first test that asks, and loaded anew for each of the others."""
    return Translation.fit(data, settings(**QUICK), context)


def whole(texts):
    """A batch in which each text is one span."""
    batch = Batch(texts)
    ranges = [batch.token_range(number, (0, len(text))) for number, text in enumerate(texts)]
    return batch, whole_spans(*np.array(ranges).T)


def identify(linker, index, *texts):
    return linker.identify(*whole(texts), index, None)


def test_it_learns_the_corpus_and_a_concept_that_only_the_ontology_has(corpus, data, linker):
    documents = corpus.documents("CL", corpus.test_ids)
    batch = Batch([document.text for document in documents])
    spans, gold = gold_spans(batch, documents)
    assert "CL:0000127" in gold
    assert (spans["gap_start"] < spans["gap_end"]).any()
    assert linker.identify(batch, spans, data.index, None) == gold


def test_doubtful_translations_are_dropped_unless_a_score_is_given(data, linker):
    batch, spans = whole(["neurons", "zzqx 17 wvvk"])
    spans["probability"] = 0.5
    sure, doubtful = linker.link(batch, spans, data.index, None, 0).scores / 0.5
    assert doubtful < sure <= 1
    linker = replace(linker, settings=settings(**QUICK, threshold=(sure + doubtful) / 2))
    chosen = linker.link(batch, spans, data.index, None, None)
    assert chosen.concepts.tolist() == [data.index.number_of("CL:0000540")]
    assert len(linker.link(batch, spans, data.index, None, 0).concepts) == 2
    assert len(linker.link(batch, spans, data.index, None, 0.6).concepts) == 0
    assert len(linker.link(batch, spans[:0], data.index, None, None).concepts) == 0


def test_any_text_gets_a_real_id(data, linker):
    texts = ["?", "神経細胞", "x" * 5000, "a\0b", "half \ud800 a pair"]
    assert all(data.index.number_of(each) >= 0 for each in identify(linker, data.index, *texts))


def test_a_mention_is_decoded_once_while_it_is_among_the_recent(data, linker, monkeypatch):
    monkeypatch.setattr(linker_module, "_MOST_REMEMBERED", 2)
    batches = [["neurons", "Neurons", "platelets"], ["neurons"], ["ESCs"], ["platelets", "neurons"]]
    with mock.patch.object(Search, "translate", autospec=True, side_effect=Search.translate) as spy:
        found = [identify(linker, data.index, *texts) for texts in batches]
    decoded = [call.args[1] for call in spy.call_args_list]
    assert decoded == [["neurons", "platelets"], [], ["escs"], ["platelets"]]
    assert found[-1] == ["CL:0000233", "CL:0000540"]


def test_other_decoding_settings_reuse_the_training(data, linker, context, caplog):
    free = settings(**QUICK, constrained=False, beam=2, threshold=0)
    with logging_to(caplog):
        linker = Translation.fit(data, free, context)
    assert caplog.messages == ["CL: the translation model is already trained"]
    texts = ["neurons", "zzqx 17 wvvk", "blastoblasts", "motor"]
    found = identify(linker, data.index, *texts)
    numbers = [number for each in found if (number := data.index.number_of(each)) >= 0]
    assert found[0] == "CL:0000540"
    assert len(numbers) < len(texts)
    assert linker.link(*whole(texts), data.index, None, None).concepts.tolist() == numbers


def test_a_saved_linker_answers_alike_and_is_not_pickled(data, linker, tmp_path):
    linker.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".npy", ".safetensors"}
    loaded = Translation.load(StoredPart(tmp_path, data.index), linker.settings)
    texts = ["neurons", "osteoclasts", "x"]
    assert loaded.search.translate(texts) == linker.search.translate(texts)

    record = tmp_path / "translation.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    with pytest.raises(CrmtError, match="format 99"):
        Translation.load(StoredPart(tmp_path, data.index), linker.settings)


def test_a_newer_ontology_loses_and_gains_concepts(ontology, linker, tmp_path):
    terms = {"CL:9": Term("CL:9", "platelet")} | ontology.terms
    del terms["CL:0000233"], terms["CL:0000057"]
    newer = Index.build(replace(ontology, terms=terms))
    linker.save(tmp_path)
    loaded = Translation.load(StoredPart(tmp_path, newer), linker.settings)
    found = identify(loaded, newer, "neurons", "platelets", "fibroblasts")
    assert found[:2] == ["CL:0000540", "CL:9"]
    assert found[2] in terms


def test_it_learns_to_spell_ids_and_gives_none_that_is_gone(ontology, data, context, tmp_path):
    chosen = settings(**QUICK | {"steps": 250}, target="id", mention_share=1)
    linker = Translation.fit(data, chosen, context)
    assert identify(linker, data.index, "neurons", "platelets") == ["CL:0000540", "CL:0000233"]
    linker.save(tmp_path)
    terms = {key: term for key, term in ontology.terms.items() if key != "CL:0000233"}
    newer = Index.build(replace(ontology, terms=terms))
    found = identify(
        Translation.load(StoredPart(tmp_path, newer), chosen), newer, "neurons", "platelets"
    )
    assert found[0] == "CL:0000540"
    assert found[1] in terms


def test_the_papers_network_trains(data, context, caplog):
    with logging_to(caplog):
        linker = Translation.fit(data, settings(preset="paper", steps=2, batch_size=4), context)
    network = linker.search.network
    assert type(network.decoder).__name__ == "InputFeedRNNDecoder"
    assert (network.encoder.rnn.num_layers, network.encoder.rnn.hidden_size) == (2, 500)
    assert "held-out mentions" in caplog.text
    assert data.index.number_of(*identify(linker, data.index, "neurons")) >= 0


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_a_resumed_run_ends_with_the_same_weights(data, preset, tmp_path, caplog):
    chosen = settings(**TINY | {"steps": 36}, preset=preset)
    unbroken = Translation.fit(data, chosen, TrainingContext(checkpoints=tmp_path / "unbroken"))

    def interrupt(checkpoint, step):
        if step == 33:
            checkpoint.save(step)
            raise KeyboardInterrupt

    context = TrainingContext(checkpoints=tmp_path / "broken")
    with mock.patch.object(Checkpoint, "save_if_due", interrupt), pytest.raises(KeyboardInterrupt):
        Translation.fit(data, chosen, context)
    with logging_to(caplog):
        resumed = Translation.fit(data, chosen, context)
    assert "resumes at step 33 of 36" in caplog.text
    weights = (each.search.network.state_dict() for each in (unbroken, resumed))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert not list(tmp_path.rglob("checkpoint.*"))


def test_an_ontology_without_the_corpus_concepts_is_refused(ontology, data, context):
    other = Index.build(replace(ontology, terms={"X:1": Term("X:1", "thing")}))
    with pytest.raises(CrmtError, match="none of the corpus's concepts"):
        Translation.fit(replace(data, index=other), settings(**TINY), context)
