from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError, Document, Mention
from crmt.corpora.corpus import open_corpus
from crmt.formats.reading import read_documents
from crmt.formats.writing import write_documents
from crmt.text.batch import Batch
from tests.format_samples import AWKWARD, SETS, save, texts
from tests.toy_corpus import CL_TERMS, obo_text

FOUR_COLUMNS = """\
Motor\t0\t5\tB-CL:0000100
neurons\t6\t13\tE-CL:0000100
#\t14\t15\tO-NIL
platelets\t16\t25\tS-CL:0000233
platelets\t26\t35\tS-CL:0000233
.\t35\t36\tO

Nerve\t37\t42\tI-CL:0000540
cells\t43\t48\tI-CL:0000540
"""
TEXT = "Motor neurons # platelets platelets.\nNerve cells"


def tokens_of(text):
    rows = Batch([text]).tokens[["start", "end", "sentence"]].tolist()
    return [(start, end, text[start:end], sentence) for start, end, sentence in rows]


@st.composite
def tagged_documents(draw):
    """Mentions of whole tokens, which overlap only between sets."""
    text = draw(st.text(AWKWARD + "#.A1 ", max_size=40))
    tokens, mentions = tokens_of(text), []
    for name in SETS:
        cuts = sorted(draw(st.sets(st.integers(0, len(tokens)), max_size=5)))
        for first, limit in pairwise(cuts):
            span = tokens[first][0], tokens[limit - 1][1]
            if number := draw(st.integers(0, 2)):
                mentions.append(Mention(name, f"{name}:{number}", "", (span,), text[slice(*span)]))
    return Document(draw(st.sampled_from(["7", "a 1 2 O"])), text, tuple(mentions))


@given(st.lists(tagged_documents(), max_size=3))
def test_tokens_sentences_and_mentions_survive_a_round_trip(tmp_path_factory, documents):
    def essence(document):
        mentions = sorted((each.set, each.concept, each.spans) for each in document.mentions)
        return document.id, tokens_of(document.text), mentions

    path = tmp_path_factory.getbasetemp() / "round-trip"
    write_documents(documents, "conll", path, sets=SETS)
    again = read_documents(path, annotations=True)
    assert list(map(essence, again)) == list(map(essence, documents))


@pytest.mark.parametrize(
    "content",
    [
        FOUR_COLUMNS,
        FOUR_COLUMNS.replace("\t", "  "),
        FOUR_COLUMNS.replace("\n", "\t\r\n").encode("utf-16"),
        "Token\tStart\tEnd\tTag\n" + FOUR_COLUMNS.replace("#", '"#"'),
    ],
)
def test_the_papers_four_columns_are_told_from_their_content(tmp_path, content):
    [document] = read_documents(save(tmp_path, "11.tsv", content), annotations=True)
    assert (document.id, document.text) == ("11", TEXT)
    assert [(each.text, each.concept) for each in document.mentions] == [
        ("Motor neurons", "CL:0000100"),
        ("platelets", "CL:0000233"),
        ("platelets", "CL:0000233"),
        ("Nerve cells", "CL:0000540"),
    ]


def test_docstart_lines_part_documents_and_prose_is_not_conll(tmp_path):
    path = save(tmp_path, "a.txt", 2 * f"-DOCSTART-\t0\t0\tO\n\n{FOUR_COLUMNS}")
    assert texts(path) == [("a-1", TEXT), ("a-2", TEXT)]
    prose = "# Results\nFigures 1 2 I think.\n"
    assert texts(save(tmp_path, "b.txt", prose)) == [("b", prose)]


def test_a_corpus_takes_the_column_of_its_set(tmp_path):
    rows = "T\t0\t1\tB-CL:0000084\tO\ncells\t2\t7\tI-CL:0000084\tB-CL:0000000\n"
    save(tmp_path, "corpus/a.conll", f"# columns = token start end CL CL_EXT\n{rows}")
    save(tmp_path, "corpus/b.txt", FOUR_COLUMNS)
    ontology = save(tmp_path, "cl.obo", obo_text(CL_TERMS))
    corpus = open_corpus(tmp_path / "corpus", ontology=ontology, set_name="CL")
    first, second = corpus.documents("CL", ["a", "b"])
    assert [each.text for each in first.mentions] == ["T cells"]
    assert len(second.mentions) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Neurons B-CL:0000540\n", "line 1: .* is not CoNLL"),
        ("β\t0\t2\tO\n", "line 1: .* in characters"),
        (2 * FOUR_COLUMNS, "line 10: 'Motor' starts before"),
        ("a\t0\t1\tO\nb\t2\t3\tCL:1\n", "line 2: column 4 has no tag"),
        ("a\t99999999999\t100000000000\tO\n", "over the limit"),
    ],
)
def test_a_fault_is_located(tmp_path, content, message):
    with pytest.raises(CrmtError, match=message):
        list(read_documents(save(tmp_path, "a.conll", content), annotations=True))
