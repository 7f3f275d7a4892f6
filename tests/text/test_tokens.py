from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.text.batch import Batch


def sentences(text):
    batch = Batch([text])
    groups = groupby(batch.tokens, key=lambda token: token["sentence"])
    return [[text[token["start"] : token["end"]] for token in group] for _, group in groups]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("TNF-α and TGFβ1", ["TNF", "-", "α", "and", "TGF", "β", "1"]),
        ("XpdTTD mRNAs", ["Xpd", "TTD", "m", "RNAs"]),
        ("Mu\u0308ller\u00a0glia 😀!", ["Mu\u0308ller", "glia", "😀", "!"]),
        ("neu\u00adron", ["neu\u00adron"]),
    ],
)
def test_tokens(text, expected):
    assert sentences(text) == [expected]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("It grew. Then it died.", 2),
        ("We used E. coli (Fig. 2) at 0.5 mM.", 1),
        ("A title\nThe abstract.", 2),
        ("A title.\nmRNA was made.", 2),
        ("a line of hard-wrapped\r\ntext", 1),
        ("one paragraph\n\nand another", 2),
    ],
)
def test_sentences(text, count):
    assert len(sentences(text)) == count


@given(
    st.lists(
        st.text(st.characters() | st.sampled_from("aB1 .\n(α\u0301)"), max_size=40), max_size=4
    )
)
def test_tokens_lie_in_order_inside_their_text_and_cover_its_letters(texts):
    batch = Batch(texts)
    covered, end = set(), 0
    for token in batch.tokens:
        assert max(end, batch.offsets[token["document"]]) <= token["start"] < token["end"]
        end = token["end"]
        assert end < batch.offsets[token["document"] + 1]
        covered.update(range(token["start"], end))
    assert covered >= {i for i, character in enumerate(batch.text) if character.isalnum()}
    assert not any(batch.text[i].isspace() for i in covered)
