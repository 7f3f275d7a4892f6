import io
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError
from crmt.formats._io import source
from crmt.formats._io.decoding import decode, read_text
from tests.format_samples import AWKWARD, save, tar_of, texts

TEXT = "“Café” cells – 5 ×\xa010 µm, naïve\r\nsecond\rthird\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [TEXT, "±5 µm", "é", "plain " * 50_000 + TEXT], ids=len)
def test_every_encoding_gives_the_same_text_with_its_line_ends(tmp_path, encoding, text):
    path = save(tmp_path, "note.txt", text.encode(encoding))
    assert read_text(path) == text
    assert texts(path) == [("note", text)]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32", "iso8859-7", "shift-jis"])
def test_other_encodings_can_be_named(tmp_path, encoding):
    table = "id,text\n1,TNF-α rises\n".encode(encoding)
    for path in (save(tmp_path, "a.csv", table), save(tmp_path, "a.tar", tar_of({"b": table}))):
        assert texts(path, encoding=encoding) == [("1", "TNF-α rises")]


@pytest.mark.parametrize(
    "content",
    [
        "cells".encode("utf-16")[:-1],
        "many cells".encode("utf-16-le"),
        "TNF-α".encode() + b" and" * 100 + b" caf\xe9",
    ],
    ids=["cut", "no mark", "mixed"],
)
def test_what_cannot_be_told_is_refused(tmp_path, content):
    with pytest.raises(CrmtError, match=r"a\.txt: this is not .*--encoding"):
        texts(save(tmp_path, "a.txt", content))


@given(
    st.text(AWKWARD, max_size=300),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(210, 300),
)
def test_chunk_boundaries_do_not_change_the_text(text, encoding, size):
    content = (text * 9).encode(encoding)
    chunks = [content[a:b] for a, b in pairwise([*range(0, len(content), size), None])]
    assert "".join(decode(chunks, "x")) == text * 9


@given(st.text("a\r\n\u2028", min_size=8), st.integers(1, 12))
def test_chunk_boundaries_do_not_change_the_lines(text, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK_BYTES", size)
        lines = source.Source(io.BytesIO(text.encode()), "x", "x", encoding="utf-8").lines()
        assert list(lines) == list(io.StringIO(text, newline=""))
