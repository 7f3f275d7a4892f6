from contextlib import closing
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.bulk.rows import PieceReader
from crmt.bulk.shards import Columns, Shard
from crmt.storage.folder import open_folder

COLUMNS = Columns("id", ("text",))


@given(st.integers(0, 40), st.integers(1, 45), st.integers(1, 12), st.data())
def test_pieces_are_right_in_any_order(tmp_path_factory, count, group_rows, piece_rows, data):
    folder = tmp_path_factory.mktemp("shards")
    values = pa.array(map(str, range(count)), pa.string())
    pq.write_table(pa.table({"id": values, "text": values}), folder / "a", group_rows)
    shard = Shard("a", rows=count, piece_rows=piece_rows, columns=COLUMNS)
    with closing(PieceReader(open_folder(folder))) as reader:
        for piece in data.draw(st.lists(st.integers(0, shard.pieces - 1), min_size=1)):
            table, texts, _ = reader.read(shard, piece)
            assert table["id"].to_pylist() == texts == list(map(str, range(*shard.bounds(piece))))


def read(tmp_path, **columns):
    table = pa.table(columns)
    pq.write_table(table, tmp_path / "a")
    with closing(PieceReader(open_folder(tmp_path))) as reader:
        return reader.read(Shard("a", rows=len(table), columns=COLUMNS), 0)


@pytest.mark.parametrize(
    "ids",
    [[38123456, None], [38123456.0, float("nan")], ["38123456", ""], [b"38123456", None]],
)
def test_ids_of_any_type_become_text(tmp_path, ids):
    table, _, faults = read(tmp_path, id=ids, text=pa.array(["a", "b"]).dictionary_encode())
    assert table["id"].to_pylist() == ["38123456", None]
    assert faults == {1: "it has no id"}


@pytest.mark.parametrize("year", [1998, 1998.0, "1998 Dec-1999 Jan", date(1998, 12, 1)])
def test_years_of_any_type_become_numbers(tmp_path, year):
    table, _, _ = read(tmp_path, id=[1, 2], text=["a", "b"], year=[year, None])
    assert table["year"].to_pylist() == [1998, None]


def test_a_bad_text_spoils_only_its_row(tmp_path):
    _, texts, faults = read(tmp_path, id=[1, 2, 3, 4], text=[b"a\xff", None, b"", "α".encode()])
    assert texts == ["", "", "", "α"]
    assert faults == {0: "its text is not UTF-8, at byte 1", 1: "its text is null"}
