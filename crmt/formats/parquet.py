"""Parquet with a row per document."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from crmt.document import Document
from crmt.formats._io.columns import ColumnChoice
from crmt.formats._io.limits import check_expansion
from crmt.formats._io.source import CHUNK_BYTES, Source

_READ_ROWS = 64
_GROUP_CHARACTERS = 8_000_000
_GROUP_ROWS = 10_000
MENTION = pa.struct(
    {
        "set": pa.string(),
        "concept": pa.string(),
        "label": pa.string(),
        "spans": pa.list_(pa.list_(pa.int32())),
        "text": pa.string(),
        "score": pa.float64(),
    }
)
FURTHER = pa.struct({"negated": pa.bool_(), "mapped": pa.list_(pa.string())})
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "mentions": pa.list_(MENTION),
        "metadata": pa.string(),
    },
    metadata={"crmt.format_version": "1"},
)


def read(source: Source, choice: ColumnChoice) -> Iterator[Document]:
    with source.seekable() as file:
        try:
            table = pq.ParquetFile(file, buffer_size=CHUNK_BYTES, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            check_expansion(file.seek(0, 2), unpacked, source.name)
            names = table.schema_arrow.names
            columns = choice.among(names, source.name)
            used = [name for at, name in enumerate(names) if at == columns.id or at in columns.text]
            batches = table.iter_batches(_READ_ROWS, columns=used, use_threads=False)
            for count, row in enumerate((row for each in batches for row in each.to_pylist()), 1):
                yield columns.document(
                    [*map(row.get, names)], f"{source.stem}-{count}", source.name
                )
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise source.damaged(error) from error


def write(
    documents: Iterable[Document], file: IO[bytes], sets: Sequence[str], further: Sequence[str] = ()
) -> None:
    mention = pa.struct([*MENTION, *map(FURTHER.field, further)])
    schema = _SCHEMA.set(2, pa.field("mentions", pa.list_(mention)))
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        rows: list[dict[str, Any]] = []
        size = 0
        for document in documents:
            rows.append(document.to_dict() | {"metadata": json.dumps(dict(document.metadata))})
            size += len(document.text)
            if size >= _GROUP_CHARACTERS or len(rows) >= _GROUP_ROWS:
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows, size = [], 0
        if rows:
            writer.write_table(pa.Table.from_pylist(rows, schema))
