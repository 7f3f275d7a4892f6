import pickle
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crmt.baselines.boguslav.bilstm.detector import BiLstm
from crmt.baselines.boguslav.bilstm.rmsprop import SparseRmsProp
from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.baselines.boguslav.bilstm.training import epochs, prepare
from crmt.components.context import TrainingContext
from crmt.components.neural import weights
from crmt.components.neural.batching import pieces
from crmt.components.stored import StoredPart
from crmt.errors import CrmtError
from crmt.text.batch import Batch
from tests.elmo_files import write_tiny_elmo
from tests.training_sets import toy_training_set

SMALL = {"epochs": 5, "batch_size": 16, "units": 16, "embedding_size": 16, "learning_rate": 0.03}
PAPER = {"word_features": False, "names": False, "dropout": 0, "background": 1, "decay": False}
PAPER |= {"optimiser": "rmsprop", "units": 3}
TEXT = "Both motor and sensory neurons were lost. We counted T cells in the brain of each animal."


def small(**changes):
    return BiLstmSettings(name="bilstm", **SMALL | changes)


def everything(prepared):
    return np.arange(len(prepared.sentences) - 1)


@pytest.fixture(scope="module")
def data(toy_craft):
    return toy_training_set(toy_craft)


@pytest.fixture(scope="module", params=["plain", "crf", "characters", "elmo"])
def predict(request, data, tmp_path_factory):
    """Of a detector that has been saved and loaded, without the files that it was made from."""
    sources, folder = tmp_path_factory.mktemp("elmo"), tmp_path_factory.mktemp("bilstm")
    value = write_tiny_elmo(sources) if request.param == "elmo" else True
    settings = small() if request.param == "plain" else small(**{request.param: value})
    BiLstm.fit(data, settings, TrainingContext()).save(folder)
    for path in sources.iterdir():
        path.unlink()
    detector = BiLstm.load(StoredPart(folder, data.index), settings)
    return lambda *texts: detector.predict(Batch(texts), data.lexicons._replace(cross_fit=False))


def test_each_kind_learns_whole_and_discontinuous_mentions(predict):
    spans = predict(TEXT)
    assert [span[:4] for span in spans.tolist()] == [(1, 2, 4, 5), (3, 5, 5, 5), (10, 12, 12, 12)]
    assert ((spans["probability"] > 0.5) & (spans["probability"] <= 1)).all()


def test_an_answer_does_not_depend_on_the_batch(predict):
    alone, together = predict(TEXT), predict(TEXT, "", "odd \ud800 wörds and " * 40)
    np.testing.assert_allclose(together[:3].tolist(), alone.tolist(), atol=1e-4)


def test_empty_batches_and_endless_sentences(predict):
    assert len(predict()) == len(predict("", " ")) == 0
    assert len(predict("we counted neurons in the heart of each animal and " * 100)) == 100


@given(st.lists(st.integers(1, 700), max_size=6))
def test_pieces_tile_the_sentences(sizes):
    sentences = np.cumsum([0, *sizes])
    starts, lengths = pieces(sentences)
    assert [*starts, sentences[-1]] == [0, *np.cumsum(lengths)]
    assert set(sentences[:-1]) <= set(starts)
    assert ((lengths > 0) & (lengths <= 200)).all()


def test_the_papers_network_learns_with_only_its_three_units(data):
    settings = small(**PAPER)
    prepared = pickle.loads(pickle.dumps(prepare(data, settings)))
    is_held_out = prepared.documents[prepared.sentences[:-1]] == 0
    *_, (_, network) = epochs(prepared, settings, np.flatnonzero(~is_held_out), 0, None)
    tags = network.tag(prepared, *pieces(prepared.sentences, np.flatnonzero(is_held_out)))[0]
    assert tags.tolist() == np.where(prepared.documents == 0, prepared.tags, 0).tolist()
    assert network.output.weight.any(0).sum() == 2 * 3
    assert network.onward.weight_hh_l0.count_nonzero() == 4 * 3 * 3
    # The title, "Study 101", has a word that is in no other article.
    assert network.embedding.weight[prepared.features[:2, 0]].any(1).tolist() == [True, False]


@pytest.mark.parametrize("optimiser", ["adam", "rmsprop"])
def test_an_interrupted_run_resumes_to_the_same_weights(data, optimiser, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    settings = small(epochs=4, batch_size=64, optimiser=optimiser)
    prepared = prepare(data, settings)

    def run(folder, stop=None):
        yielded = list(islice(epochs(prepared, settings, everything(prepared), 1, folder), stop))
        return [epoch for epoch, _ in yielded], yielded[-1][1].state_dict()

    _, unbroken = run(None)
    assert run(tmp_path, stop=2)[0] == [1, 2]
    for remaining in ([2, 3, 4], [4]):
        numbers, resumed = run(tmp_path)
        assert numbers == remaining
        torch.testing.assert_close(resumed, unbroken)


def test_other_elmo_weights_at_one_path_start_a_new_run(data, tmp_path):
    for seed in (0, 1, 1):
        settings = small(epochs=1, batch_size=200, elmo=write_tiny_elmo(tmp_path, seed))
        BiLstm.fit(data, settings, TrainingContext(checkpoints=tmp_path / "runs"))
    assert len(list((tmp_path / "runs").iterdir())) == 2


def test_no_sentences_are_refused(data):
    prepared = prepare(data, small())
    with pytest.raises(CrmtError, match="no sentence"):
        next(epochs(prepared, small(), everything(prepared)[:0], 0, None))


def test_sparse_rmsprop_takes_the_steps_of_torchs():
    results = []
    for sparse in (True, False):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Embedding(20, 3, sparse=sparse), torch.nn.Linear(3, 1))
        if sparse:
            optimiser = SparseRmsProp(model.parameters(), 0.01)
        else:
            optimiser = torch.optim.RMSprop(model.parameters(), 0.01, alpha=0.9, eps=1e-7)
        for _ in range(30):
            model(torch.randint(20, (6,))).square().sum().backward()
            optimiser.step()
            optimiser.zero_grad()
        results.append(model.state_dict())
    torch.testing.assert_close(*results)
