from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crmt
from crmt.baselines.boguslav.crf.decoding import decode
from crmt.baselines.boguslav.crf.detector import Crf, features_of, templates_of
from crmt.baselines.boguslav.crf.pos import PosTagger, tagged_tokens
from crmt.baselines.boguslav.crf.settings import CrfSettings
from crmt.baselines.boguslav.crf.training import compile_crf, draw_sentences, spell, train_crf
from crmt.components.context import TrainingContext
from crmt.components.stored import StoredPart
from crmt.components.tags import TAGS
from crmt.corpora.corpus import open_corpus
from crmt.formats.conllu import TaggedSentence, read_conllu
from crmt.text.batch import Batch
from crmt.training.train import train
from tests.toy_corpus import DISCONTINUOUS, TEST_IDS, TRAINING_IDS, toy_article
from tests.training_sets import toy_training_set

SETTINGS = CrfSettings(name="crf", iterations=20)


@pytest.fixture(scope="module")
def data(toy_craft):
    return replace(
        toy_training_set(toy_craft), treebank=open_corpus(toy_craft).treebank(TRAINING_IDS)
    )


@pytest.fixture(scope="module")
def detector(data):
    return Crf.fit(data, SETTINGS, TrainingContext())


def words_of(batch, spans):
    tokens = batch.tokens
    return [batch.text[tokens[s["start"]]["start"] : tokens[s["end"] - 1]["end"]] for s in spans]


@pytest.mark.parametrize("features", ["rich", "paper"])
def test_compiled_weights_tag_as_crfsuite_does(data, features):
    settings = CrfSettings(name="crf", features=features, iterations=8)
    tagger, known, _, tags = Crf.prepare(data, CrfSettings(name="crf"), TrainingContext())
    wanted = templates_of(settings, tagger)
    every = np.ones(len(known.sentences) - 1, bool)
    examples = spell(known, wanted, tags, every.cumsum() < 60)
    crf = train_crf(examples, settings)
    compiled = Crf(settings, tagger, *compile_crf(crf, examples.keys))
    found, confidence = compiled.tag(known)

    sentences = spell(known, wanted, tags, every).attributes
    expected = [tag for sentence in sentences for tag in crf.predict_single(sentence)]
    marginals = [each for sentence in sentences for each in crf.predict_marginals_single(sentence)]
    assert {"O", "B", "I"} <= set(expected)
    assert [TAGS[tag] for tag in found] == expected
    pairs = zip(marginals, expected, strict=True)
    np.testing.assert_allclose(confidence, [each[tag] for each, tag in pairs], atol=1e-4)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(0, 1000))
def test_decoding_finds_the_best_of_all_paths(lengths, seed):
    generator = np.random.default_rng(seed)
    sentences = np.cumsum([0, *lengths])
    scores = generator.normal([2, 0, 0, 0], 2, (sentences[-1], 4)).astype(np.float32)
    moves = generator.normal(0, 2, (4, 4))
    tags, _ = decode(scores, moves, sentences)
    for start, length in zip(sentences, lengths, strict=False):
        paths = np.array(list(product(range(4), repeat=length)))
        totals = scores[start + np.arange(length), paths].sum(axis=1)
        totals += moves[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        assert tags[start : start + length].tolist() == paths[totals.argmax()].tolist()


def test_a_model_finds_whole_and_discontinuous_mentions(toy_craft, tmp_path):
    recipe = tmp_path / "crf.yaml"
    recipe.write_text("detector: {name: crf, iterations: 20}\nlinker: {name: lexical, trees: 20}")
    train(open_corpus(toy_craft), tmp_path / "model", sets=["CL"], recipe=str(recipe))
    document = crmt.load(tmp_path / "model").annotate(f"{DISCONTINUOUS[0]} These platelets divide.")
    assert [(mention.concept, list(mention.spans)) for mention in document.mentions] == [
        ("CL:0000100", [(5, 10), (23, 30)]),
        ("CL:0000101", [(15, 30)]),
        ("CL:0000233", [(48, 57)]),
    ]


@pytest.mark.parametrize("texts", [[], [""], ["", "."]])
def test_empty_texts_have_no_spans(detector, data, texts):
    assert len(detector.predict(Batch(texts), data.lexicons)) == 0


def test_a_very_long_sentence_does_not_overflow(detector, data):
    batch = Batch(["We counted T cells in the liver and " * 300])
    assert words_of(batch, detector.predict(batch, data.lexicons)) == ["T cells"] * 300


def test_saved_detectors_agree_and_share_the_work_on_a_batch(detector, data, tmp_path):
    detector.save(tmp_path)
    loaded = Crf.load(StoredPart(tmp_path, data.index), SETTINGS)
    batch = Batch([toy_article(TEST_IDS[0])[0]])
    spans = detector.predict(batch, data.lexicons)
    assert len(spans) > 10
    assert loaded.predict(batch, data.lexicons).tolist() == spans.tolist()
    assert features_of(batch, loaded.tagger) is features_of(batch, detector.tagger)
    assert features_of(batch, None) is not features_of(batch, detector.tagger)


def test_without_a_treebank_it_warns_and_still_learns(data, tmp_path, caplog):
    Crf.fit(replace(data, treebank=()), SETTINGS, TrainingContext()).save(tmp_path)
    assert "goes without parts of speech" in caplog.text
    batch = Batch(["These platelets divide slowly."])
    spans = Crf.load(StoredPart(tmp_path, data.index), SETTINGS).predict(batch, data.lexicons)
    assert words_of(batch, spans) == ["platelets"]


def test_the_tagger_tags_unseen_text_and_is_trained_once(toy_craft, data, tmp_path, monkeypatch):
    context = TrainingContext(checkpoints=tmp_path)
    tagger = PosTagger.of(data.treebank, context)
    (path,) = open_corpus(toy_craft).treebank(TEST_IDS[:1])
    sentences = list(read_conllu(path))
    _, tags = tagged_tokens(sentences)
    found = tagger.tag(features_of(Batch([each.text for each in sentences]), None))
    assert len(set(tags)) == tagger.tag_count
    assert (np.unique(tags)[found] == tags).mean() > 0.97
    monkeypatch.delattr(PosTagger, "fit")
    assert PosTagger.of(data.treebank, context).digest == tagger.digest


def test_each_piece_of_a_treebank_word_takes_its_tag():
    sentences = [TaggedSentence("Pax6 acts.", [0, 5, 9], ["NN", "VBZ", "."])] * 2
    assert tagged_tokens(sentences)[1].tolist() == ["NN", "NN", "VBZ", "."] * 2


def test_sentences_are_drawn_blind_to_those_that_are_held_out():
    words, sentences = np.array([0, 1, 0, 1, 2, 2]), np.array([0, 2, 3, 4, 5, 6])
    tags = np.array([1, 0, 0, 0, 0, 1])
    allowed = np.array([True, True, True, True, False])
    few = draw_sentences(words, sentences, tags, allowed, 1e-9, 0)
    assert few.tolist() == [True, True, False, False, False]
    assert draw_sentences(words, sentences, tags, allowed, 1, 0).tolist() == allowed.tolist()
