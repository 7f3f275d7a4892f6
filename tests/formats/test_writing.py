import contextlib
import csv
import gzip
import json
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import bioc
import openpyxl
import pyarrow.parquet as pq
import pytest
from bioc import biocjson, biocxml, brat, pubtator
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError, Document
from crmt.formats import spreadsheet
from crmt.formats._io.file_names import UniqueNames
from crmt.formats.bionlp import read_mentions
from crmt.formats.reading import read_documents
from crmt.formats.writing import FORMATS, infer_format, write_documents, write_table
from tests.format_samples import SETS, annotated_document, annotated_documents, mention, save

DOCUMENT = annotated_document()
EMPTY = Document("empty", "")


@pytest.fixture
def write(tmp_path):
    def write(format, documents=(DOCUMENT, EMPTY), name="out"):
        assert write_documents(iter(documents), format, tmp_path / name, sets=SETS) == len(
            documents
        )
        return tmp_path / name

    return write


def text_of(path):
    return path.read_bytes().decode()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_json_lines_are_one_line_each_by_any_count(write):
    documents = [DOCUMENT, Document("2", "a\u2028b\x85c\n")]
    lines = gzip.decompress(write("jsonl", documents, "a.gz").read_bytes()).decode().splitlines()
    assert list(map(json.loads, lines)) == [document.to_dict() for document in documents]


def test_tsv_cells_stay_text_and_stay_in_their_columns(write):
    text = '=SUM(A1) "rod\tcell\n'
    mentions = mention(text, "CL", "CL:1", "=SUM(A1)"), mention(text, "CL", "CL:2", text[9:])
    lines = text_of(write("tsv", [Document("@1", text, mentions)])).splitlines()
    assert list(csv.reader(lines, delimiter="\t")) == [
        ["doc_id", "set", "concept", "label", "start", "end", "spans", "text", "score"],
        ["'@1", "CL", "CL:1", "label of CL:1", "0", "8", "[[0,8]]", "'=SUM(A1)", "0.9"],
        ["'@1", "CL", "CL:2", "label of CL:2", "9", "19", "[[9,19]]", '"rod cell ', "0.9"],
    ]


def test_parquet_holds_the_json_documents_and_has_its_schema_when_empty(write):
    table = pq.read_table(write("parquet"))
    first, second = table.to_pylist()
    assert first | {"metadata": json.loads(first["metadata"])} == DOCUMENT.to_dict()
    assert second["mentions"] == []
    assert pq.read_table(write("parquet", [])).schema == table.schema


def test_bionlp_has_a_file_for_every_set_and_document(write):
    folder = write("bionlp")
    found = {path.relative_to(folder).as_posix(): text_of(path) for path in folder.glob("*/*")}
    assert found == {f"{name}/empty.bionlp": "" for name in SETS} | {
        "CL/123.bionlp": "T1\tCL:0000604 25 28;38 43\trod ... cells\n"
        "T2\tCL:0000573 33 43\tcone cells\n",
        "PR/123.bionlp": "T1\tPR:000000134 2 7\tTNF-α\n",
        "SO/123.bionlp": "",
    }


def test_brat_is_read_by_the_bioc_package(write):
    across_lines = mention(DOCUMENT.text, "SO", "SO:1", "eye.\nBoth")
    folder = write("brat", [replace(DOCUMENT, mentions=(*DOCUMENT.mentions, across_lines))])
    text, annotations = text_of(folder / "123.txt"), text_of(folder / "123.ann")
    entities = brat.loads(text, annotations).entities
    pieces = [[text[span.begin : span.end] for span in sorted(e.locations)] for e in entities]
    assert pieces == [["TNF-α"], ["rod", "cells"], ["cone cells"], ["eye.", "Both"]]
    assert [entity.text for entity in entities] == [" ".join(each) for each in pieces]
    assert read_mentions(folder / "123.ann", text, "CL")[1] == replace(
        DOCUMENT.mentions[1], score=1
    )


@pytest.mark.parametrize(("format", "reader"), [("bioc-xml", biocxml), ("bioc-json", biocjson)])
def test_bioc_is_read_by_the_bioc_package_and_by_us(write, format, reader):
    path = write(format)
    with path.open(encoding="utf-8") as file:
        first, second = reader.load(file).documents
    assert (first.id, second.id, first.infons["offset_unit"]) == ("123", "empty", "code points")
    assert [passage.infons["type"] for passage in first.passages] == ["title", "abstract"]
    assert bioc.get_text(first) == (0, DOCUMENT.text)
    assert [
        (each.infons["identifier"], tuple((at.offset, at.end) for at in each.locations))
        for passage in first.passages
        for each in passage.annotations
    ] == [(each.concept, each.spans) for each in DOCUMENT.mentions]
    assert next(read_documents(path, annotations=True)).mentions == DOCUMENT.mentions


def test_characters_that_xml_cannot_hold_keep_their_place(write):
    path = write("bioc-xml", [Document("1", "a\x0cb\x00c")])
    assert next(read_documents(path)).text == "a b c"


def test_pubtator_is_read_by_the_bioc_package(write):
    [document] = pubtator.loads(text_of(write("pubtator", [DOCUMENT])))
    assert f"{document.title}\n{document.abstract}" == DOCUMENT.text
    assert [(a.start, a.end, a.text, a.type, a.id) for a in document.annotations] == [
        (2, 7, "TNF-α", "PR", "PR:000000134"),
        (25, 43, "rod and cone cells", "CL", "CL:0000604"),
        (33, 43, "cone cells", "CL", "CL:0000573"),
    ]


def test_pubannotation_chains_the_pieces_of_a_mention(write):
    first, second = json.loads(text_of(write("pubannotation")))
    assert (first["sourcedb"], first["sourceid"], second["denotations"]) == ("PubMed", "123", [])
    assert first["denotations"][1:3] == [
        {"id": "T2", "span": {"begin": 25, "end": 28}, "obj": "_FRAGMENT"},
        {"id": "T3", "span": {"begin": 38, "end": 43}, "obj": "CL:0000604"},
    ]
    chain = {"id": "R1", "subj": "T3", "pred": "_lexicallyChainedTo", "obj": "T2"}
    assert first["relations"] == [chain]
    assert {"id": "A3", "subj": "T1", "pred": "score", "obj": 0.5} in first["attributes"]


def test_conll_has_a_column_per_set_and_counts_what_it_leaves_out(write, caplog):
    lines = text_of(write("conll")).split("\n")
    assert lines[:2] == ["# columns = token start end CL PR SO", "# doc_id = 123"]
    assert lines[3:5] == ["TNF\t2\t5\tO\tB-PR:000000134\tO", "-\t5\t6\tO\tI-PR:000000134\tO"]
    assert lines[lines.index("Both\t20\t24\tO\tO\tO") - 1] == ""
    assert {"rod\t25\t28\tO\tO\tO", "cells\t38\t43\tI-CL:0000573\tO\tO"} < set(lines)
    assert "left out: 1" in caplog.text


@pytest.mark.parametrize("format", ["bioc-xml", "bioc-json", "pubtator"])
@given(document=annotated_documents())
def test_offsets_survive_a_round_trip(tmp_path_factory, format, document):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    write_documents([document], format, path, sets=SETS)
    [again] = read_documents(path, input_format=format, annotations=True)
    assert [each.spans for each in again.mentions] == [each.spans for each in document.mentions]
    for before, after in zip(document.mentions, again.mentions, strict=True):
        assert again.text[after.start : after.end].split() == before.text.split()
    assert format == "pubtator" or again.text == document.text


@given(annotated_documents())
def test_bionlp_survives_a_round_trip(tmp_path_factory, document):
    folder = tmp_path_factory.getbasetemp() / "bionlp-round-trip"
    write_documents([document], "bionlp", folder, sets=["CL"])
    assert tuple(read_mentions(folder / "CL/d.bionlp", document.text, "CL")) == document.mentions


def test_no_id_escapes_the_folder_or_overwrites_another(write, tmp_path, caplog):
    ids = [
        "a",
        "a",
        "A",
        "a~2",
        "../up",
        "10.1/x",
        "NUL",
        "",
        ".",
        "é" * 300,
        "é" * 301,
        "my paper",
    ]
    folder = write("brat", [Document(each, str(n)) for n, each in enumerate(ids)])
    names = {int(text_of(path)): path.stem for path in folder.glob("*.txt")}
    assert len(names) == len(ids)
    assert [names[n] for n in (0, 1, 2, 3, 4, 5, 6, 11)] == [
        *("a", "a~2", "A~3", "a~2~2", "%2E.%2Fup", "10.1%2Fx", "%4EUL", "my paper")
    ]
    assert list(tmp_path.iterdir()) == [folder]
    assert "'a' is used by more than one document" in caplog.text


@given(st.lists(st.text("aA~2./\\ é\0", max_size=3)))
def test_file_names_are_always_distinct_and_plain(ids):
    names = list(map(UniqueNames().take, ids))
    assert len({name.lower() for name in names}) == len(ids)
    assert all(name[0] != "." and set(name).isdisjoint("/\\\0") for name in names)


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_leaves_the_old_output_or_none(write, tmp_path, format):
    def failing():
        yield replace(DOCUMENT, mentions=())
        raise CrmtError("broken input")

    write(format, name="old")
    before = contents(tmp_path)
    for name in ("old", "new"):
        with pytest.raises(CrmtError, match="broken input"):
            write_documents(failing(), format, tmp_path / name, sets=SETS)
    assert contents(tmp_path) == before


def test_a_folder_keeps_its_other_files(write, tmp_path):
    notes = save(tmp_path / "out", "notes.md", "mine")
    save(tmp_path / "out", "123.txt", "old")
    assert text_of(write("brat") / "123.txt") == DOCUMENT.text
    assert text_of(notes) == "mine"


@pytest.mark.parametrize(
    ("format", "name"), [("jsonl", "123.txt"), ("jsonl", "link"), ("brat", "")]
)
def test_an_input_is_never_overwritten(tmp_path, format, name):
    source = save(tmp_path, "123.txt", "mine")
    (tmp_path / "link").symlink_to(source)
    before = contents(tmp_path)
    with pytest.raises(CrmtError, match="would overwrite an input"):
        write_documents([DOCUMENT], format, tmp_path / name, sets=SETS, inputs=[source])
    assert contents(tmp_path) == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert write("jsonl", [EMPTY], "pipe").is_fifo()
        assert json.loads(reader.read()) == EMPTY.to_dict()


def test_a_file_that_standard_output_appends_to_keeps_its_content(write, tmp_path):
    log = save(tmp_path, "log", "earlier\n")
    with log.open("a", encoding="utf-8") as file, contextlib.redirect_stdout(file):
        write("pubtator", [EMPTY], "log")
    assert text_of(log) == "earlier\nempty|t|\nempty|a|\n\n"


def test_the_wrong_kind_of_target_is_explained(tmp_path):
    file = save(tmp_path, "file", "")
    for format, target, message in [
        ("bionlp", None, "Name one with -o"),
        ("bionlp", file, "this is a file"),
        ("tsv", tmp_path, "this is a folder"),
        ("tsv", file / "below", "below: it cannot be written"),
    ]:
        with pytest.raises(CrmtError, match=message):
            write_documents([DOCUMENT], format, target, sets=SETS)


def test_the_extension_names_the_format():
    names = ["a.TSV.gz", "a.html", "a.xml", "a.bioc.json", "a.json", "a"]
    formats = ["tsv", "html", "bioc-xml", "bioc-json", "jsonl", "jsonl"]
    assert [infer_format(Path(name)) for name in names] == formats
    with pytest.raises(CrmtError, match=r"name a \.tsv"):
        infer_format(Path("a.xls"))


CELLS = ["=SUM(A1)", "007", 'a "b",\r\nc\td', "#N/A", -1.5, None]


def test_any_table_is_written_as_its_extension_says_and_its_text_stays_text(tmp_path):
    for name in ("a.tsv", "a.CSV", "a.xlsx"):
        write_table(list("abcdef"), iter([CELLS]), tmp_path / name)

    def cells(name, delimiter):
        with (tmp_path / name).open(newline="") as file:
            return list(csv.reader(file, delimiter=delimiter))[1]

    assert cells("a.tsv", "\t") == ["'=SUM(A1)", "007", 'a "b",  c d', "#N/A", "-1.5", ""]
    assert cells("a.CSV", ",") == ["'=SUM(A1)", *CELLS[1:4], "-1.5", ""]
    row = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [cell.value for cell in row] == CELLS
    assert [cell.data_type for cell in row] == list("ssssnn")


def test_mentions_in_a_workbook_and_its_limits(write, tmp_path, monkeypatch):
    rows = list(openpyxl.load_workbook(write("xlsx", name="a.xlsx")).active.values)
    assert rows[1] == ("123", "PR", "PR:000000134", ANY, 2, 7, "[[2,7]]", "TNF-α", 0.5)
    with pytest.raises(CrmtError, match="at most 32,767 characters"):
        write_table(["a"], [["x" * 40_000]], tmp_path / "b.xlsx")
    monkeypatch.setattr(spreadsheet, "MAX_SHEET_ROWS", 3)
    with pytest.raises(CrmtError, match=r"at most 3 rows\. Write a \.tsv"):
        write("xlsx", name="b.xlsx")
    assert list(tmp_path.iterdir()) == [tmp_path / "a.xlsx"]


def test_pubannotation_also_comes_an_object_a_line(write):
    lines = text_of(write("pubannotation-jsonl")).splitlines()
    assert list(map(json.loads, lines)) == json.loads(text_of(write("pubannotation")))


def test_brat_gets_prefixed_ids_exact_words_and_its_settings(write):
    text = "rod\tcells\u2028die"
    mentions = mention(text, "CL", "D1", text), mention(text, "PR", "NCBIGene:7", "die")
    folder = write("brat", [Document("a", text, mentions)])
    assert text_of(folder / "a.ann").split("\n")[:2] == [
        "T1\tCL 0 3;4 9;10 13\trod cells die",
        "N1\tReference T1 CL:D1\tlabel of D1",
    ]
    assert "[entities]\nCL\nPR\nSO\n[relations]\n" in text_of(folder / "annotation.conf")
    assert "<URLBASE>:https://www.ncbi.nlm.nih.gov/gene/%s\n" in text_of(folder / "tools.conf")
    assert "[drawing]\nCL\tbgColor:#" in text_of(folder / "visual.conf")
    save(folder, "annotation.conf", "mine")
    write("brat", [DOCUMENT])
    assert text_of(folder / "annotation.conf") == "mine"
    assert "NCBIGene" not in text_of(folder / "tools.conf")
