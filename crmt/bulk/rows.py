"""Reading a piece of a shard, in one form whoever wrote the shard."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crmt.bulk.files import open_parquet
from crmt.bulk.shards import SHARD_SCHEMA, Columns, Shard
from crmt.storage.folder import Folder

_DETAILS = ("version", "year", "journal")


class Rows(NamedTuple):
    table: pa.Table
    """The columns of SHARD_SCHEMA, but for the text."""
    texts: list[str]
    faults: dict[int, str]
    """Why a row cannot be annotated, by its place in the piece."""


class PieceReader:
    """A reader that keeps its position, so that a huge row group is not reread for each piece."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._open_file = ExitStack()
        self._shard: Shard | None = None
        self._waiting: pa.Table = pa.table({})
        self._waiting_from = self._group_end = 0

    def read(self, shard: Shard, piece: int) -> Rows:
        try:
            table = self._read_range(shard, *shard.bounds(piece))
        except BaseException:
            self._shard = None
            with self._open_file:  # The folder sees the error, and may name the server for it.
                raise
        if shard.columns:
            return _adapt(table, shard.columns, shard.name)
        return Rows(table.drop_columns("text"), *_decode_texts([table["text"]]))

    def close(self) -> None:
        self._shard = None
        self._open_file.close()

    def _read_range(self, shard: Shard, start: int, stop: int) -> pa.Table:
        if shard != self._shard:
            self._open(shard)
        if not self._waiting_from <= start < self._group_end:
            self._batches = self._batches_from(start)
            self._waiting = self._waiting.slice(0, 0)
        while not len(self._waiting) or self._waiting_from + len(self._waiting) < stop:
            row, batch = next(self._batches, (stop, None))
            if batch is None:
                break
            if row <= start:
                self._waiting, self._waiting_from = pa.table(batch), row
            else:
                self._waiting = pa.concat_tables([self._waiting, pa.table(batch)])
        table = self._waiting.slice(start - self._waiting_from, stop - start)
        if len(table) != stop - start or self._parquet.metadata.num_rows != shard.rows:
            raise ValueError("its rows have changed since the run began")
        self._waiting, self._waiting_from = self._waiting.slice(stop - self._waiting_from), stop
        return table

    def _open(self, shard: Shard) -> None:
        self.close()
        self._parquet: pq.ParquetFile = self._open_file.enter_context(
            open_parquet(self._folder, shard.name)
        )
        schema = self._parquet.schema_arrow
        columns = shard.columns
        wanted = [columns.id, *columns.text, *_DETAILS] if columns else SHARD_SCHEMA.names
        names = [name for name in dict.fromkeys(wanted) if schema.names.count(name) == 1]
        self._waiting = pa.schema(map(schema.field, names)).empty_table()
        self._waiting_from = self._group_end = 0
        self._shard = shard

    def _batches_from(self, start: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Batches with their first rows, from the row group that holds row `start`."""
        end = 0
        size = min(500, self._shard.piece_rows) if self._shard else 1
        for group in range(self._parquet.num_row_groups):
            row, end = end, end + self._parquet.metadata.row_group(group).num_rows
            if end <= start:
                continue
            self._group_end = end
            for batch in self._parquet.iter_batches(
                size, [group], self._waiting.column_names, use_threads=False
            ):
                yield row, batch
                row += len(batch)


def _adapt(table: pa.Table, columns: Columns, source: str) -> Rows:
    count = len(table)
    texts, faults = _decode_texts([table[name] for name in columns.text])
    ids = pa.array(map(_as_text, table[columns.id].to_pylist()), pa.string())
    faults |= dict.fromkeys(pc.indices_nonzero(ids.is_null()).to_pylist(), "it has no id")
    details = {name: _detail(table, name) for name in _DETAILS}
    adapted = {
        "id": ids,
        "deleted": pa.repeat(False, count),
        "version": _number(details["version"], r"^(?P<number>\d{1,9})$").fill_null(1),
        "year": _number(details["year"], r"(?P<number>\d{4})"),
        "journal": details["journal"],
        "metadata": pa.nulls(count, pa.large_string()),
        "source": pa.repeat(source, count),
    }
    return Rows(pa.table(adapted), texts, faults)


def _decode_texts(columns: list[pa.ChunkedArray]) -> tuple[list[str], dict[int, str]]:
    """Each row's text columns, one a line. As bytes first, so that a bad row spoils no other."""
    texts, faults = [], {}
    cells = zip(*(column.cast(pa.large_binary()).to_pylist() for column in columns), strict=True)
    for row, parts in enumerate(cells):
        text = ""
        try:
            text = b"\n".join(filter(None, parts)).decode()
        except UnicodeDecodeError as error:
            faults[row] = f"its text is not UTF-8, at byte {error.start}"
        if not text and all(part is None for part in parts):
            faults[row] = "its text is null"
        texts.append(text)
    return texts, faults


def _as_text(value: object) -> str | None:
    if isinstance(value, float):
        # pandas makes floats of whole numbers, and NaN of the missing ones.
        return None if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()
    return None if value is None or value == "" else str(value)


def _detail(table: pa.Table, name: str) -> pa.Array:
    values = table[name].to_pylist() if name in table.column_names else [None] * len(table)
    return pa.array(map(_as_text, values), pa.string())


def _number(values: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(values, pattern), 0).cast(pa.int32())
