"""Writing the current view, or a table made from it, to a file, a folder or standard output."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crmt.bulk import chart
from crmt.bulk.concepts import RollUp
from crmt.bulk.files import coalesced
from crmt.bulk.view import CurrentView
from crmt.errors import CrmtError
from crmt.formats import writing
from crmt.formats._io.targets import Inputs, binary_output
from crmt.storage.folder import is_remote, open_folder, split_location, temporary_path
from crmt.storage.remote import upload_folder


def export(
    view: CurrentView,
    format: str,
    target: str | None,
    *,
    by: str | None = None,
    roll_up: RollUp = (),
) -> int:
    """Write one of `annotate`'s formats, "mentions" or "counts". Count the documents or rows."""
    with destination(view, target) as path:
        if format == "counts":
            return _write_counts(view.counts(by=by, roll_up=roll_up), path)
        if format == "mentions":
            return _write_mentions(view, path)
        return writing.write_documents(
            view.documents(), format, path, sets=view.sets, further=view.further
        )


@contextmanager
def destination(view: CurrentView, target: str | None) -> Iterator[Path | None]:
    """The local path to write. One for S3 is uploaded when the block ends."""
    if target is not None:
        location = open_folder(target).location
        if any(f"{location}/".startswith(f"{each}/") for each in view.inputs):
            raise CrmtError(f"{target}: that is among the files being read. Choose another -o.")
    if target is None or not is_remote(target):
        yield None if target is None else Path(target)
        return
    parent, name = split_location(target)
    with temporary_path(name or "export") as path:
        yield path
        if path.is_dir():
            upload_folder(path, location, last="")
        elif name:
            parent.upload(name, path)
        else:
            raise CrmtError(f"{target}: this is a bucket, and the format writes a file. Name one.")


def write_rows(table: pa.Table, target: Path | None) -> int:
    """As Parquet, CSV or a workbook if the extension says so, else as TSV."""
    if target and target.suffix.lower() == ".parquet":
        with binary_output(target, Inputs(())) as file:
            pq.write_table(table, file)
    else:
        writing.write_table(table.column_names, _cells(table), target)
    return len(table)


def _cells(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches(10_000):
        columns = batch.to_pydict()
        if "evidence" in columns:
            columns["evidence"] = [
                " | ".join(map("{doc_id}: {text}".format_map, quotes))
                for quotes in columns["evidence"]
            ]
        if "mapped" in columns:
            columns["mapped"] = map("|".join, columns["mapped"])
        yield from zip(*columns.values(), strict=True)


def _write_counts(counts: pa.Table, target: Path | None) -> int:
    if not target or target.suffix.lower() not in chart.SUFFIXES:
        return write_rows(counts, target)
    with binary_output(target, Inputs(())) as file:
        chart.draw_counts(counts, file, target.suffix.lower())
    return len(counts)


def _write_mentions(view: CurrentView, target: Path | None) -> int:
    count = 0
    with binary_output(target, Inputs(())) as file:
        if file.isatty():
            raise CrmtError("Parquet is not for a terminal. Name a file with -o.")
        with pq.ParquetWriter(file, view.mention_schema, compression="zstd") as writer:
            for table in coalesced(view.mention_tables(), 1_000_000):
                writer.write_table(table)
                count += len(table)
    return count
