import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.text.batch import Batch
from crmt.text.mending import mend


def spellings(text, **options):
    batch = Batch([text], **options)
    return batch.words["folded"][batch.tokens["word"]].tolist()


@pytest.mark.parametrize(
    ("typeset", "plain"),
    [
        ("the cere-\nbellum", "the cerebellum"),
        ("the cere-\r\n  bellum", "the cerebellum"),
        ("IFN-\u0263", "IFN-γ"),
        ("\u0422\u042053", "TP53"),
        ("\u0421D4 and NF-\u043aB", "CD4 and NF-κB"),
    ],
)
def test_typeset_words_read_as_plain_ones(typeset, plain):
    assert spellings(typeset) == spellings(plain) != spellings(typeset, mended=False)
    assert Batch([typeset]).text == typeset


@pytest.mark.parametrize("text", ["insulin-\ndependent", "IL-\n6", "Москва", "ΔNp63", "PKCδ"])
def test_sound_text_is_left_alone(text):
    assert mend(text) == text


def test_a_deletion_is_no_letter_of_its_gene():
    assert spellings("Pten∆")[0] == spellings("Pten")[0]
    assert spellings("Rad52Δ")[-1] != spellings("Δ")[0]


@given(st.text("abCD1 -\r\n\tɑΔСр"))
def test_offsets_hold(text):
    assert len(mend(text)) == len(text)
