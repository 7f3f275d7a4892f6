import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.errors import CrmtError
from crmt.formats.conllu import TaggedSentence, read_conllu


def row(number, form, universal="X", own="_", remarks="_"):
    return "\t".join([str(number), form, "_", universal, own, "_", "_", "_", "_", remarks])


LINES = [
    "# text = TNF-α cannot",
    row(1, "TNF", "NOUN", "NN", "SpaceAfter=No"),
    row(2, "-α", "NOUN", "NN"),
    row("3-4", "cannot"),
    row(3, "can", "AUX"),
    row(4, "not", "PART"),
    row("4.1", "bind"),
    "",
    "",
    row(1, "#", "SYM"),
]


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)
def test_words_are_read_with_their_places_and_tags(tmp_path, encoding, line_end):
    (tmp_path / "a.conllu").write_bytes(line_end.join(LINES).encode(encoding))
    assert list(read_conllu(tmp_path / "a.conllu")) == [
        TaggedSentence("TNF-α can not", [0, 3, 6, 10], ["NN", "NN", "AUX", "PART"]),
        TaggedSentence("#", [0], ["SYM"]),
    ]


def test_a_broken_line_is_named(tmp_path):
    (tmp_path / "a.conllu").write_text(row(1, "cells") + "\n2 divide VERB\n")
    with pytest.raises(CrmtError, match=r"a\.conllu, line 2: this is not CoNLL-U"):
        list(read_conllu(tmp_path / "a.conllu"))


@given(st.lists(st.tuples(st.text("aβ#1-.", min_size=1), st.booleans()), min_size=1))
def test_each_word_is_at_its_start(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "drawn.conllu"
    lines = [
        row(number, form, remarks="SpaceAfter=No" if is_glued else "_")
        for number, (form, is_glued) in enumerate(words, start=1)
    ]
    path.write_text("\n".join(lines), encoding="utf-8")
    ((text, starts, _),) = read_conllu(path)
    ends = [*starts[1:], None]
    assert [text[a:b].strip() for a, b in zip(starts, ends, strict=True)] == [w for w, _ in words]
