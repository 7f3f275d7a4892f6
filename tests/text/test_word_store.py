import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crmt
from crmt.text import word_store
from crmt.text.batch import Batch
from crmt.text.word_store import WordMemo, store_words
from crmt.text.words import describe_words

WORDS = ["postnatal", "natal", "nonpostnatal", "Neurons", "β", "46", "-", "kb", "of", "x" * 70]


@pytest.fixture
def small_store(monkeypatch):
    monkeypatch.setattr(word_store, "STORED_WORDS", 40)
    monkeypatch.setattr(word_store, "_current", word_store.WordStore(0))


@given(st.lists(st.sampled_from(WORDS) | st.text("abenopst", min_size=1), unique=True))
def test_stored_words_are_described_as_new_ones_are(words):
    assert np.array_equal(store_words(words).records(), describe_words(words))


def test_a_memo_asks_once_of_a_word_and_again_for_another_table():
    asked, memo, one, ten = [], WordMemo(), np.array(1), np.array(10)

    def lengths(words, factor):
        asked.extend(words["length"].tolist())
        return words["length"] * factor

    assert memo(store_words(["cell", "of"]), lengths, one).tolist() == [4, 2]
    assert memo(store_words(["of", "mouse", "cell"]), lengths, one).tolist() == [2, 5, 4]
    assert asked == [4, 2, 5]
    assert memo(store_words(["cell"]), lengths, ten).tolist() == [40]
    assert len(pickle.dumps(memo)) < 100


def test_mentions_do_not_depend_on_what_was_read_before(small_store):
    cells = ["neurons", "macrophages", "platelets", "hepatocytes", "astrocytes", "fibroblasts"]
    texts = [f"Postnatal {cell} of mouse {n} lack Pax{n}." for n in range(20) for cell in cells]
    annotator = crmt.load(sets="CL,PR,GO_BP")
    together = [each.mentions for each in annotator.annotate_many(texts)]
    assert all(together)
    with ThreadPoolExecutor(3) as pool:
        assert [each.mentions for each in pool.map(annotator.annotate, texts)] == together


def test_a_long_sequence_is_not_kept_whole(small_store):
    batch = Batch(["acgt" * 5000 + "a", "acgt" * 5000 + "c"])
    assert batch.words["length"].tolist() == [64, 64]
    assert [*batch.stored.store._places] == ["acgt" * 16]


def test_a_stem_is_one_term_in_each_document():
    batch = Batch(["neuron of neuronal", "", "of neurons"])
    assert batch.terms.tolist() == [0, 1, 0, 2, 3]
    stems = describe_words(["neuron", "neuron", "neuron", "rat", "neuron"])["stem"]
    used = batch.uses(np.array([2, 1, 0, 0, 2], np.int32), stems)
    assert used.tolist() == [True, False, True, False, True]
