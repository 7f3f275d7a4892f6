import gzip

import numpy as np
import pytest

from crmt import CrmtError
from crmt.formats.word2vec import read_word_vectors
from tests.format_samples import save

WORDS = ["</s>", "β", "12", "cell"]
# The first vector's bytes start with "1\n", like a line of text.
VECTORS = np.append(np.frombuffer(b"1\n\0?", "<f4"), np.arange(11, dtype="<f4") / 4).reshape(4, 3)
ROWS = "".join(f"{w} {' '.join(map(str, v))} \n" for w, v in zip(WORDS, VECTORS, strict=True))


def binary(separator):
    records = (f"{w} ".encode() + v.tobytes() for w, v in zip(WORDS, VECTORS, strict=True))
    return b"4 3\n" + separator.join(records)


@pytest.mark.parametrize(
    "content",
    [
        f"4 3\n{ROWS}",
        ROWS,
        f"4 3\n{ROWS}".replace("\n", "\r\n").encode("utf-8-sig"),
        binary(b"\n"),
        gzip.compress(binary(b"")),
    ],
    ids=["text", "headless", "windows", "binary", "gzip"],
)
def test_every_form_gives_the_wanted_vectors(tmp_path, content):
    path = save(tmp_path, "vectors", content)
    words, vectors = read_word_vectors(path, lambda rank, word: rank < 2 or word == "cell")
    assert words == ["</s>", "β", "cell"]
    assert vectors.tolist() == VECTORS[[0, 1, 3]].tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a word2vec file"),
        ("Some prose.\n", "not a word2vec file"),
        (binary(b"")[:-1], "3 of the 4 words"),
        (ROWS + "short 1 2\n", "word 5, 'short', has not 3 numbers"),
        (ROWS + "odd 1 2 nan\n", "word 5"),
        (ROWS.replace(".", ","), "word 1"),
    ],
    ids=["empty", "prose", "cut", "short", "nan", "commas"],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(CrmtError, match=message):
        read_word_vectors(save(tmp_path, "vectors", content), lambda rank, word: True)
