import io
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError
from crmt.formats._io.decoding import decode, decode_chunks, read_text, split_lines
from tests.format_samples import AWKWARD, save, texts

TEXT = "“Café” cells – 5 ×\xa010 µm, naïve\r\nsecond\rthird\n"
cut_points = st.lists(st.integers(4, 200), max_size=6)


def cut(content, points):
    return [content[a:b] for a, b in pairwise([0, *sorted(points), None])]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_gives_the_same_text_with_its_line_ends(tmp_path, encoding):
    path = save(tmp_path, "note.txt", TEXT.encode(encoding))
    assert read_text(path) == TEXT
    assert texts(path) == [("note", TEXT)]


def test_a_stray_byte_does_not_garble_the_utf8_around_it():
    assert decode("TNF-α, IL-1β".encode() + b" caf\xe9", "x") == "TNF-α, IL-1β café"


def test_truncated_utf16_is_refused():
    with pytest.raises(CrmtError, match="x: this is not valid UTF-16"):
        decode("cells".encode("utf-16")[:-1], "x")


@given(st.text(AWKWARD), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), cut_points)
def test_chunk_boundaries_do_not_change_the_text(text, encoding, points):
    assert "".join(decode_chunks(cut(text.encode(encoding), points), "x")) == text


@given(st.text("a\r\n\u2028", min_size=8), st.lists(st.integers(0, 12)))
def test_chunk_boundaries_do_not_change_the_lines(text, points):
    assert list(split_lines(cut(text, points), "x")) == list(io.StringIO(text, newline=""))
