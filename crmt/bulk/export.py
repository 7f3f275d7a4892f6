"""Writing the current view to a file, a folder or standard output."""

from pathlib import Path

import pyarrow.parquet as pq

from crmt.bulk.files import coalesced
from crmt.bulk.view import MENTION_ROWS, CurrentView
from crmt.errors import CrmtError
from crmt.formats import writing
from crmt.formats._io.targets import Inputs, binary_output
from crmt.storage.folder import is_remote, open_folder, split_location, temporary_path
from crmt.storage.remote import upload_folder


def export(view: CurrentView, format: str, target: str | None) -> int:
    """Write one of `annotate`'s formats, "mentions" or "counts". Count the documents or rows."""
    if target is None:
        return _write(view, format, None)
    location = open_folder(target).location
    if any(f"{location}/".startswith(f"{each}/") for each in view.inputs):
        raise CrmtError(f"{target}: that is among the files being read. Choose another -o.")
    if not is_remote(target):
        return _write(view, format, Path(target))
    parent, name = split_location(target)
    with temporary_path(name or "export") as path:
        count = _write(view, format, path)
        if path.is_dir():
            upload_folder(path, location, last="")
        elif name:
            parent.upload(name, path)
        else:
            raise CrmtError(f"{target}: this is a bucket, and the format writes a file. Name one.")
    return count


def _write(view: CurrentView, format: str, target: Path | None) -> int:
    if format == "counts":
        return _write_counts(view, target)
    if format == "mentions":
        return _write_mentions(view, target)
    return writing.write_documents(view.documents(), format, target, sets=view.sets)


def _write_counts(view: CurrentView, target: Path | None) -> int:
    counts = view.counts()
    if target and target.suffix == ".parquet":
        with binary_output(target, Inputs(())) as file:
            pq.write_table(counts, file)
    else:
        rows = zip(*counts.to_pydict().values(), strict=True)
        writing.write_table(counts.column_names, rows, target)
    return len(counts)


def _write_mentions(view: CurrentView, target: Path | None) -> int:
    count = 0
    with binary_output(target, Inputs(())) as file:
        if file.isatty():
            raise CrmtError("Parquet is not for a terminal. Name a file with -o.")
        with pq.ParquetWriter(file, MENTION_ROWS, compression="zstd") as writer:
            for table in coalesced(view.mention_tables(), 1_000_000):
                writer.write_table(table)
                count += len(table)
    return count
