import bz2
import contextlib
import gzip
import io
import lzma
import random
from functools import cache

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError
from crmt.formats._io import limits
from crmt.formats._io.source import zstd
from crmt.formats.writing import write_documents
from tests.format_samples import (
    SETS,
    annotated_document,
    citation,
    pubmed_xml,
    save,
    tar_of,
    texts,
    zip_of,
)

NOISE = random.Random(0).randbytes(3000)
BIOC = "<collection><document><id>1</id><passage><offset>0</offset><text>Rods</text></passage>"


@cache
def samples():
    """The document "Rods", with the id 1, in every format."""
    parquet, excel, book = io.BytesIO(), io.BytesIO(), openpyxl.Workbook()
    pq.write_table(pa.table({"id": [1], "text": ["Rods"]}), parquet)
    book.active.append(["id", "text"])
    book.active.append([1, "Rods"])
    book.save(excel)
    return [
        b"Rods",
        pubmed_xml(citation(1, "Rods")).encode(),
        b"<article><body><p>Rods</p></body></article>",
        b"PMID- 1\nTI  - Rods\n",
        f"{BIOC}</document></collection>".encode(),
        b'{"PubTator3": [{"id": "1", "passages": [{"offset": 0, "text": "Rods"}]}]}',
        b"1|t|Rods\n1|a|\n1\t0\t4\tRods\tCell\tCL:1\n",
        b'[{"id": 1, "text": "Rods"}]',
        b'id;text\n1;"Rods"\n',
        parquet.getvalue(),
        excel.getvalue(),
        tar_of({"papers/1.txt.gz": gzip.compress(b"Rods")}),
        zip_of({"papers/1.txt": b"Rods"}),
        b"TY  - JOUR\nTI  - Rods\nAN  - 1\nDB  - PubMed\n",
        b"@article{1, title = {{R}ods}}",
        b"<html><p>Rods</p></html>",
        zip_of({"word/document.xml": "<document><p><r><t>Rods</t></r></p></document>"}),
    ]


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress]
)
def test_every_format_is_told_from_its_content(tmp_path, compress):
    for content in samples():
        assert texts(save(tmp_path, "1", compress(content))) == [("1", "Rods")], content[:30]


@pytest.mark.parametrize(
    "prose",
    [
        "",
        " \n\n",
        "Rods, cones, and glia die.\nLiver, skin, and bone live.\n",
        "Title, abstract, and keywords were screened.\nThen, in turn, the text.\n",
        "Title, abstract, keywords\nand more, in turn, were screened.\n",
        "Abstract\nRods die.\nCones live.\n",
        "Title\tRods in the eye\nAbstract\tThey die.\n",
        "[Rods in the retina].\nThey die.",
        "[1] Rods die.",
        "{Ca2+}i rises in rods.",
        '{"rod": 1} is what the program printed.',
        "<5% of rods die.",
        "<i>Shh</i> is a gene.",
        "PAR1 is a receptor.",
        "BZh1 is not.",
        "PMID- 123 says that rods die.",
        "The statistic |t| was 2.\nRods die.",
        "The statistic |t| was 2.",
    ],
)
def test_prose_stays_plain_text(tmp_path, prose):
    assert texts(save(tmp_path, "my.notes.txt", prose)) == [("my.notes", prose)]


def test_the_format_can_be_stated(tmp_path):
    path = save(tmp_path, "a.csv.gz", gzip.compress(b"id,text\n1,Rods"))
    assert texts(path, input_format="text") == [("a", "id,text\n1,Rods")]
    assert texts(save(tmp_path, "b", "text\nRods"), input_format="csv") == [("b-1", "Rods")]
    with pytest.raises(CrmtError, match="Choose from text, pubmed"):
        texts(path, input_format="rtf")


@pytest.mark.parametrize("stated", ["pubmed", "jats", "bioc-xml", "parquet", "nbib", "pubtator"])
def test_a_wrongly_stated_format_is_an_error_and_not_no_documents(tmp_path, stated):
    with pytest.raises(CrmtError, match=r"a\.xml"):
        texts(save(tmp_path, "a.xml", "<notes><note>Rods</note></notes>"), input_format=stated)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{\\rtf1 Rods}", "an RTF file"),
        (zip_of({"[Content_Types].xml": "", "ppt/presentation.xml": ""}), "an office document"),
        (NOISE, "not text"),
        (b'<?xml version="1.0"?><notes/>', "XML with the root <notes>"),
    ],
    ids=["rtf", "pptx", "noise", "xml"],
)
def test_other_kinds_of_file_are_named(tmp_path, content, message):
    with pytest.raises(CrmtError, match=f"paper: this is {message}"):
        texts(save(tmp_path, "paper", content))


def test_folders_and_archives_give_their_documents_and_nothing_else(tmp_path, caplog):
    files = {"a/1.txt": b"one", "a/1.ann": b"T1", "a/figure.jpg": NOISE, "a/paper.rtf": b"{\\rtf"}
    files |= {".git/config": b"x", "b": b"two", "c.txt.gz": gzip.compress(b"three"), "c.md5": b"0"}
    for name, content in files.items():
        save(tmp_path / "folder", name, content)
    (tmp_path / "folder" / "loop").symlink_to(tmp_path / "folder")
    archives = save(tmp_path, "t", tar_of(files, "w:gz")), save(tmp_path, "z", zip_of(files))
    for path in (tmp_path / "folder", *archives):
        caplog.clear()
        assert texts(path) == [("1", "one"), ("b", "two"), ("c", "three")]
        assert ["paper.rtf" in message for message in caplog.messages] == [True]


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(CrmtError, match="this folder holds no documents"):
        texts(tmp_path)
    with pytest.raises(CrmtError, match=r"absent\.txt: no such file or folder"):
        texts(tmp_path / "absent.txt")


def test_an_archive_writes_nothing_whatever_its_members_are_called(tmp_path, monkeypatch):
    members = {"../up.txt": b"one", str(tmp_path / "absolute.txt"): b"two"}
    path = save(tmp_path / "in", "a.tar", tar_of(members))
    monkeypatch.chdir(path.parent)
    assert texts(path) == [("up", "one"), ("absolute", "two")]
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


@pytest.mark.parametrize("length", [515, 1024, 1100])
def test_a_tar_file_cut_anywhere_is_refused(tmp_path, length):
    content = tar_of({"a.txt": b"first", "b.txt": b"second"})[:length]
    with pytest.raises(CrmtError, match="truncated or corrupt"):
        texts(save(tmp_path, "a.tar", content))


def test_a_document_may_be_as_long_as_the_limit_and_no_longer(tmp_path):
    text = "α" * limits.MAX_DOCUMENT_CHARACTERS
    assert texts(save(tmp_path, "a.txt", text)) == [("a", text)]
    with pytest.raises(CrmtError, match="over the limit of 10,000,000 characters"):
        texts(save(tmp_path, "a.txt", text + "!"))


@pytest.mark.parametrize(
    ("start", "filler"),
    [("id,text\n1,", "a"), ('{"text": "', "a"), ("<PubmedArticleSet>", "<a/>"), ("1|t|", "a")],
)
def test_an_endless_record_is_refused(tmp_path, monkeypatch, start, filler):
    monkeypatch.setattr(limits, "MAX_RECORD_SIZE", 100_000)
    with pytest.raises(CrmtError, match="a record is over the limit"):
        texts(save(tmp_path, "a", start + filler * 500_000))


def test_endless_blank_lines_are_refused(tmp_path):
    with pytest.raises(CrmtError, match="blank lines is over the limit"):
        texts(save(tmp_path, "a", "1|t|Rods\n1|a|" + "\n" * 2 * limits.MAX_BLANK_RUN))


def test_decompression_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 100_000)
    with pytest.raises(CrmtError, match="over the limit of 500 times its size"):
        texts(save(tmp_path, "a.jsonl.bz2", bz2.compress(b"\n" * 1_000_000)))
    content = b"Rods"
    for _ in range(limits.MAX_CONTAINERS + 1):
        content = gzip.compress(content)
    with pytest.raises(CrmtError, match="over the limit of 4 layers"):
        texts(save(tmp_path, "a.gz", content))


@pytest.mark.parametrize("index", range(17))
@given(where=st.floats(0, 1), removed=st.integers(0, 9), added=st.binary(max_size=3))
def test_damage_gives_text_or_a_message_and_never_a_crash(
    tmp_path_factory, index, where, removed, added
):
    content = samples()[index]
    at = int(where * len(content))
    path = save(tmp_path_factory.getbasetemp(), "1", content[:at] + added + content[at + removed :])
    with contextlib.suppress(CrmtError):
        for document_id, text in texts(path, annotations=True):
            assert (document_id + text).encode()


UNKNOWN = {
    "notes.xml": b"<notes/>",
    "settings.json": b'{"name": "x", "version": 1}',
    "numbers.json": b"[1, 2]",
    "counts.csv": b"gene,count\nShh,1\n",
    "empty.tsv": b"",
    "figures.zip": zip_of({"a.png": NOISE}),
    "noise.txt": NOISE,
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_a_file_of_an_unknown_kind_is_skipped_among_others_but_not_alone(tmp_path, caplog, name):
    file = save(tmp_path, f"in/{name}", UNKNOWN[name])
    for path in (file, file.parent):
        with pytest.raises(CrmtError):
            texts(path)
    save(tmp_path, "in/z.txt", "Rods")
    for path in (file.parent, save(tmp_path, "t", tar_of({name: UNKNOWN[name], "z.txt": b"Rods"}))):
        caplog.clear()
        assert texts(path) == [("z", "Rods")]
        assert [each.startswith("skipped") and name in each for each in caplog.messages] == [True]


@pytest.mark.parametrize(
    "content", [b"", NOISE, b"<PubmedArticleSet>", gzip.compress(b"<a>")[:-3]], ids=len
)
def test_a_damaged_file_in_a_folder_is_an_error(tmp_path, content):
    save(tmp_path, "z.txt", "Rods")
    with pytest.raises(CrmtError, match=r"a\.xml"):
        texts(save(tmp_path, "a.xml", content).parent)


@pytest.mark.parametrize(
    "format",
    [
        "jsonl",
        "tsv",
        "csv",
        "xlsx",
        "html",
        "bioc-xml",
        "bioc-json",
        "parquet",
        "pubannotation",
        "brat",
        "pubtator",
        "uima-cas",
    ],
)
def test_an_earlier_output_in_the_folder_is_not_read_as_input(tmp_path, caplog, format):
    write_documents([annotated_document()], format, tmp_path / "out", sets=SETS)
    assert texts(tmp_path)
    save(tmp_path, "a.txt", "Rods")
    assert texts(tmp_path) == [("a", "Rods")]
    assert caplog.text.count("skipped") == caplog.text.count("out: it looks like crmt's") == 1


@pytest.mark.parametrize(
    ("annotation", "is_read"),
    [("Disease\tMESH:D005334", True), ("SNP\ttmVar:rs1", True), ("SIGN\tSIGN:1", False)],
)
def test_pubtator_is_an_earlier_output_only_if_its_types_are_sets(tmp_path, annotation, is_read):
    save(tmp_path, "a.txt", "Rods")
    save(
        tmp_path, "b.pubtator", f"1|t|None\n1|a|\n\n2|t|Fever\n2|a|\n2\t0\t5\tFever\t{annotation}\n"
    )
    assert [name for name, _ in texts(tmp_path)] == ["a", *["1", "2"] * is_read]


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        ("<PubmedArticleSet><PubmedArticle>", "<a/>"),
        ("<html>", "<br>"),
        ('{"text": "a", "b": [', "[],"),
        ("id,text\n1,a\n2,", ","),
        ("PMID- 1\n", "AU  - a\n"),
    ],
)
def test_a_record_of_countless_small_parts_is_refused(tmp_path, monkeypatch, start, filler):
    monkeypatch.setattr(limits, "MAX_RECORD_PARTS", 100_000)
    with pytest.raises(CrmtError, match="over the limit of 100,000 tags, values, cells or lines"):
        texts(save(tmp_path, "a.csv" if "id," in start else "a", start + filler * 200_000))
