import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.components.transformer.pieces import Pieces
from crmt.components.transformer.pretrained import read_pretrained
from crmt.text.batch import Batch

WORDS = ["neurons", "Pax6", "α", ". The", "\n\n", "\u200d", "\ud800", "x" * 90, "(", "😀", " ", " "]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=60).map("".join), max_size=3)


@pytest.fixture(scope="module")
def tokeniser(tiny_encoder):
    return read_pretrained(str(tiny_encoder))[1]


@given(TEXTS, st.integers(16, 40), st.booleans())
def test_every_token_is_read_once_within_a_window(tokeniser, texts, window, for_training):
    batch = Batch([*texts, "The end"])
    pieces = Pieces(batch, tokeniser)
    if for_training:
        windows = pieces.training_windows(window, np.random.default_rng(0))
    else:
        windows = pieces.reading_windows(window)
    inputs, tokens = pieces.inputs(windows)
    assert tokens.tolist() == list(range(len(batch.tokens)))
    assert inputs.ids.shape[1] <= window
    assert inputs.is_real.ravel()[inputs.lasts].all()
    rows = inputs.firsts // inputs.ids.shape[1]
    assert (rows == inputs.lasts // inputs.ids.shape[1]).all()
    assert len(set(zip(rows, batch.tokens["document"], strict=True))) == len(set(rows))


def test_a_token_is_read_at_its_own_pieces_with_context_on_both_sides(tokeniser):
    batch = Batch(["We counted neurons " * 20 + "in Pax6 mutants"])
    pieces = Pieces(batch, tokeniser)
    inputs, _ = pieces.inputs(pieces.reading_windows(26))
    spelled = np.array([tokeniser.id_to_token(each) for each in inputs.ids.ravel()])
    assert spelled[inputs.firsts].tolist() == [
        *["we", "counted", "neurons"] * 20,
        *["in", "p", "##6", "mutants"],
    ]
    assert spelled[inputs.lasts][-3] == "##x"
    assert spelled.reshape(-1, 26)[:, [0, -1]].tolist() == [["[CLS]", "[SEP]"]] * len(inputs.ids)
    columns = inputs.firsts[3:-4] % 26
    assert (columns.min(), columns.max()) == (4, 21)
