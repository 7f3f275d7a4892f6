import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from crmt.baselines.boguslav.bilstm.elmo import Elmo
from crmt.baselines.boguslav.bilstm.settings import ElmoFiles
from crmt.components.neural.grid import Grid
from crmt.errors import CrmtError
from tests.elmo_files import OPTIONS, write_tiny_elmo


def test_the_reference_activations_are_reproduced(real_data):
    folder = real_data / "elmo"
    files = ElmoFiles(options=str(folder / "options.json"), weights=str(folder / "lm_weights.hdf5"))
    elmo, states, compared = Elmo.read(files), (), 0
    streams = json.loads((folder / "sentences.json").read_text(encoding="utf-8"))
    # The reference read three streams side by side, and kept its state between sentences.
    for number, sentences in enumerate(zip(*streams, strict=True)):
        lengths = np.array([len(sentence.split()) for sentence in sentences])
        table = elmo.embed(" ".join(sentences).encode().split())
        grid = Grid.of(np.cumsum(lengths) - lengths, lengths)
        layers, states = elmo.layers(table, grid.tokens, lengths, states)
        for stream, length in enumerate(lengths):
            with h5py.File(folder / f"lm_embeddings_{stream}.hdf5") as expected:
                top = layers[-1, :length, stream].cpu()
                np.testing.assert_allclose(top, np.hstack(expected[str(number)][:]), atol=1e-5)
            compared += 1
    assert compared == 30


def test_a_sentence_is_read_the_same_beside_a_longer_one(tmp_path):
    elmo = Elmo.read(ElmoFiles(**write_tiny_elmo(tmp_path)))
    spellings, words = [b"cell", "α".encode(), b"x" * 80], np.array([0, 1, 2, 1, 0, 0, 2])
    both = elmo.vectors(spellings, words, np.array([0, 2]), np.array([2, 5]))
    alone = elmo.vectors(spellings, words[:2], np.array([0]), np.array([2]))
    np.testing.assert_allclose(both[:2], alone, atol=1e-3)
    assert not np.allclose(both[4], both[5], atol=1e-3), "one word in two contexts"


def with_lstm(**changes):
    return json.dumps(OPTIONS | {"lstm": OPTIONS["lstm"] | changes})


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("options", None, r"no such file. Set `elmo.options`"),
        ("weights", None, r"no such file. Set `elmo.weights`"),
        ("options", "<html>", "not ELMo's options .*Invalid JSON"),
        ("options", with_lstm(dim=0), r"not ELMo's options \(lstm.dim"),
        ("options", with_lstm(dim=7), r"W_0 has the shape \(8, 24\), not \(8, 28\)"),
        ("options", with_lstm(n_layers=3), "Cell2/LSTMCell/W_0 is missing"),
        ("options", with_lstm(n_layers=1), "more layers or filters than the options"),
        ("weights", "<html>", "cannot be read as HDF5"),
    ],
)
def test_wrong_files_are_explained(tmp_path, file, content, message):
    files = write_tiny_elmo(tmp_path)
    Path(files[file]).unlink()
    if content:
        Path(files[file]).write_text(content)
    with pytest.raises(CrmtError, match=message):
        Elmo.read(ElmoFiles(**files))
