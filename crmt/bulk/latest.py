"""Which record of each id is the latest, among more records than fit in memory."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from crmt.bulk.files import coalesced
from crmt.storage.folder import StorageError, explain_write_errors

Mask = npt.NDArray[np.bool_]

ENTRY_SCHEMA = pa.schema([("id", pa.string()), ("source", pa.int32()), ("address", pa.int64())])
_MEMORY_LIMIT = "1GB"
_ADDRESS_BITS = 36


def latest_records(entries: Iterable[pa.Table], ranks: Sequence[int]) -> Mask:
    """Mark the address of each id's latest record: of the highest-ranked source, then the last.

    `entries` follow ENTRY_SCHEMA, and their addresses count from 0. `ranks[source]` is read only
    after the last entry, so it may be filled along the way. An entry with no id is never marked.
    """
    import duckdb

    size = 0
    with tempfile.TemporaryDirectory(prefix="crmt-") as scratch:
        spool = str(Path(scratch, "entries.parquet"))
        with (
            explain_write_errors(spool),
            pq.ParquetWriter(spool, ENTRY_SCHEMA, use_dictionary=["source"]) as writer,
        ):
            for table in coalesced(entries, 100_000):
                writer.write_table(table)
                size += len(table)
        latest = np.zeros(size, dtype=np.bool_)
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": _MEMORY_LIMIT,
            "preserve_insertion_order": False,
            "temp_directory": scratch,
            "threads": 2,
        }
        query = f"""
            SELECT max((rank << {_ADDRESS_BITS}) + address) & {(1 << _ADDRESS_BITS) - 1}
            FROM entries JOIN ranks USING (source) WHERE id IS NOT NULL GROUP BY id
        """
        sources = {"source": np.arange(len(ranks)), "rank": np.asarray(ranks, dtype=np.int64)}
        try:
            with duckdb.connect(config=settings) as database:
                database.execute("SET enable_progress_bar = false")
                database.register("ranks", pa.table(sources))
                database.read_parquet(spool).create_view("entries")
                for batch in pa.RecordBatchReader.from_stream(database.sql(query)):
                    latest[batch.column(0).to_numpy()] = True
        except (duckdb.IOException, duckdb.OutOfMemoryException, OSError) as error:
            raise StorageError(
                f"{scratch}: no room to sort the records ({str(error).splitlines()[0]}). "
                "Set TMPDIR to a disk with more free space."
            ) from error
    return latest
