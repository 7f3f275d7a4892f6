"""Which record of each id is the current one, among more records than fit in memory."""

from collections.abc import Iterable, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from crmt.bulk.database import scratch_database
from crmt.bulk.files import coalesced
from crmt.storage.folder import explain_write_errors, temporary_path

Mask = npt.NDArray[np.bool_]

ENTRY_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "version": pa.int32(),
        "deleted": pa.bool_(),
        "source": pa.int32(),
        "address": pa.int64(),
    }
)
LEFT_OUT = -1
"""The rank of a source whose records do not count."""

_ADDRESS_BITS = 36
# Few ids have several versions, so the others take a cheaper way.
_LATEST = f"""
    WITH versioned AS MATERIALIZED (SELECT DISTINCT id FROM entries WHERE version <> 1),
    ranked AS NOT MATERIALIZED (
        SELECT id, version, deleted, (rank << {_ADDRESS_BITS}) + address AS place
        FROM entries JOIN ranks USING (source) WHERE id IS NOT NULL AND rank <> {LEFT_OUT}
    ),
    versions AS (
        SELECT id, version, max(place) AS last, arg_max(deleted, place) AS is_gone,
            max(max(place) FILTER (version IS NULL)) OVER (PARTITION BY id) AS all_deleted
        FROM ranked SEMI JOIN versioned USING (id) GROUP BY id, version
    )
    SELECT max(place) FROM ranked ANTI JOIN versioned USING (id) GROUP BY id
    UNION ALL
    SELECT arg_max(last, version) FROM versions
    WHERE NOT is_gone AND last > coalesce(all_deleted, -1) GROUP BY id
"""


def latest_records(entries: Iterable[pa.Table], ranks: Sequence[int]) -> Mask:
    """Mark the address of each id's current record: the latest of its highest version left.

    The latest is that of the highest-ranked source, and then the last. A deletion removes its
    version, or every version if it names none; it may itself be marked. An entry with no id never
    is. `entries` follow ENTRY_SCHEMA, and their addresses count from 0. `ranks[source]` is read
    only after the last entry, so it may be filled along the way.
    """
    size = 0
    with temporary_path("entries.parquet") as spool:
        with (
            explain_write_errors(str(spool)),
            pq.ParquetWriter(spool, ENTRY_SCHEMA, use_dictionary=["version", "source"]) as writer,
        ):
            for table in coalesced(entries, 100_000):
                writer.write_table(table)
                size += len(table)
        latest = np.zeros(size, dtype=np.bool_)
        sources = {"source": np.arange(len(ranks)), "rank": np.asarray(ranks, dtype=np.int64)}
        with scratch_database() as database:
            database.register("ranks", pa.table(sources))
            database.read_parquet(str(spool)).create_view("entries")
            for batch in pa.RecordBatchReader.from_stream(database.sql(_LATEST)):
                latest[batch.column(0).to_numpy() & ((1 << _ADDRESS_BITS) - 1)] = True
    return latest
