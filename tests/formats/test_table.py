import csv
import io
import re

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crmt import CrmtError
from crmt.formats._io.rows import open_table
from tests.format_samples import AWKWARD, save, texts

HEADER = ["id", "year", "text"]
ROWS = [["007", "2020", 'Rods, "cones"; café.\nMore.'], ["1e5", "", "Liver"], ["NA", "2021", ""]]
EXPECTED = [(row[0], row[2]) for row in ROWS]
LAYOUTS = {
    "clean": [HEADER, *ROWS],
    "title rows": [["My export, May", "", ""], [], ["Title", "Eyes"], HEADER, *ROWS],
    "blank rows": [[], HEADER, ["", "", ""], ROWS[0], [], *ROWS[1:], [" ", "", ""]],
    "header case": [[" ID", "Year", "TEXT "], *ROWS],
    "spare columns": [["", *row, ""] for row in [HEADER, *ROWS]],
    "repeated header": [HEADER, ROWS[0], HEADER, *ROWS[1:]],
}


def delimited(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tables_as_people_save_them(tmp_path, layout):
    for delimiter, encoding in [
        (",", "utf-8-sig"),
        (";", "cp1252"),
        ("\t", "utf-16"),
        ("|", "utf-8"),
    ]:
        content = delimited(LAYOUTS[layout], delimiter).encode(encoding)
        for name in ("a.csv", "no-extension"):
            assert texts(save(tmp_path, name, content)) == EXPECTED, (delimiter, name)
    assert texts(workbook(tmp_path / "book", only=LAYOUTS[layout])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sep=;\nid;text\n1;a,b,c\n", [("1", "a,b,c")]),
        ('id, text\n1, "a, b" \n', [("1", "a, b")]),
        ("```csv\nid,text\n1,a\n```\n", [("1", "a")]),
        (
            'id\ttext\n1\t"Smart" drugs\n2\t"open\n3\tc\n',
            [("1", '"Smart" drugs'), ("2", '"open'), ("3", "c")],
        ),
        ("text\nRods, cones\nLiver, skin\n", [("a-1", "Rods, cones"), ("a-2", "Liver, skin")]),
        ("PMID,Title,Abstract\n1,Eyes,Rods.\n,Skin,\n", [("1", "Eyes\nRods."), ("a-2", "Skin")]),
        ("Doc ID,remark\n1,Rods\n", [("1", "Rods")]),
        (f"id,text\n1,{'x' * 200_000}\n", [("1", "x" * 200_000)]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_shapes(tmp_path, content, expected):
    assert texts(save(tmp_path, "a.csv", content)) == expected


def test_unclear_columns_are_listed_and_can_be_chosen(tmp_path):
    path = save(tmp_path, "a.csv", "Key,Title,Notes\nk1,Eyes,Rods\n")
    with pytest.raises(CrmtError, match=r"'Key', 'Title', 'Notes'\. Choose with --text-column"):
        texts(path)
    with pytest.raises(CrmtError, match=r"no column is named 'pmid'.*--id-column"):
        texts(path, id_column="pmid", text_column="notes")
    assert texts(path, id_column="key", text_column="title,NOTES") == [("k1", "Eyes\nRods")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n1,"a\nb"\n2,rods, cones\n', "line 4: 3 cells under a header of 2"),
        ('id,text\n1,a\n2,"open\n3,c\n', "line 3: a quoted cell is not closed"),
        ("1,Rods die\n2,Cones live\n", "not clear which column"),
        ("\n\n", "the table is empty"),
    ],
)
def test_a_table_that_would_lose_text_is_refused(tmp_path, content, message):
    with pytest.raises(CrmtError, match=message):
        texts(save(tmp_path, "a.csv", content))


def test_excel_numbers_are_ids_and_the_sheet_with_the_data_is_found(tmp_path, caplog):
    path = workbook(tmp_path / "a.xlsx", about=[["Read me"]], data=[HEADER, [123.0, 2020, "Rods"]])
    assert texts(path) == [("123", "Rods")]
    assert "sheet 'data'" in caplog.text
    with pytest.raises(CrmtError, match="truncated or corrupt"):
        texts(save(tmp_path, "cut.xlsx", path.read_bytes()[:-100]))


def test_parquet_ids_are_strings_and_missing_text_is_empty(tmp_path):
    columns = {"PMID": [1.0, None], "tags": [[1], []], "Abstract": [None, "Rods"]}
    pq.write_table(pa.table(columns), tmp_path / "a")
    assert texts(tmp_path / "a") == [("1", ""), ("a-2", "Rods")]
    with pytest.raises(CrmtError, match="truncated or corrupt"):
        texts(save(tmp_path, "cut.parquet", (tmp_path / "a").read_bytes()[:-10]))


def test_rows_know_their_lines(tmp_path):
    path = save(tmp_path, "a.csv", 'Terms\n\nTerm ID;Name\nX:1;"a\nb"\n\nX:2\n')
    with open_table(path, ["term_id", "name"]) as table:
        assert table.header == (3, ["Term ID", "Name"])
        assert list(table.rows) == [(4, ["X:1", "a\nb"]), (7, ["X:2", ""])]


@given(st.lists(st.text(AWKWARD), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_cell_is_read_as_it_was_written(tmp_path_factory, cells, delimiter):
    # In TSV, lines of a cell that each hold a tab look like rows.
    assume(
        delimiter != "\t" or not any("\t" in cell and re.search("[\r\n]", cell) for cell in cells)
    )
    rows = [(str(number), cell) for number, cell in enumerate(cells)]
    content = delimited([("id", "text"), *rows], delimiter)
    assert texts(save(tmp_path_factory.getbasetemp(), "cells.csv", content)) == rows


def test_pubmeds_csv_export_gives_titles_and_says_so(real_data, caplog):
    found = texts(real_data / "formats" / "pubmed.csv")
    assert (len(found), found[0]) == (52, ("27274012", "SMART-on-FHIR implemented over i2b2"))
    assert "only the titles are annotated" in caplog.text


def test_rows_with_too_few_cells_are_counted(tmp_path, caplog):
    path = save(tmp_path, "a.csv", "id,year,text\n1,2020,Rods\n2,Cones\n3,2021,\n4\n")
    assert texts(path) == [("1", "Rods"), ("2", ""), ("3", ""), ("4", "")]
    assert "line 3: a row has fewer cells than the header (2 in all)" in caplog.text


def test_a_quotation_mark_in_tsv_swallows_no_rows(tmp_path, caplog):
    path = save(tmp_path, "a.tsv", 'id\ttext\n1\t"Rods\n2\tCones\n3\tare 5"\n4\t"a\nb"\n')
    assert texts(path) == [("1", '"Rods'), ("2", "Cones"), ("3", 'are 5"'), ("4", "a\nb")]
    assert "line 2: a quotation mark is read as text" in caplog.text
