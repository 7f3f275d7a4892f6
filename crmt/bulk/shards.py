"""Shards: the Parquet files that `ingest` writes, or a user's own."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from crmt.bulk.baselines import pubmed_names
from crmt.bulk.files import (
    DAMAGE,
    checksum,
    in_threads,
    is_hidden,
    open_parquet,
    read_footer,
    reason,
)
from crmt.errors import CrmtError
from crmt.formats._io.columns import ColumnChoice
from crmt.storage.folder import File, Folder, Location, open_folder, split_location

SHARD_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.large_string()),
        ("deleted", pa.bool_()),
        ("version", pa.int32()),
        ("year", pa.int32()),
        ("journal", pa.string()),
        ("metadata", pa.large_string()),
        ("source", pa.string()),
    ]
)
"""A document with no version replaces none, and a deletion with none removes every version."""
PIECE_ROWS = 1500
PIECE_BYTES = 8 << 20
_SUFFIXES = (".parquet", ".parq", ".pq")


@dataclass(frozen=True)
class ReadOptions:
    id_column: str | None = None
    text_column: str | None = None
    input_format: str | None = None
    encoding: str | None = None
    keep_repeats: bool = False
    """Whether records that share an id all count. PubMed's revisions never do."""


@dataclass(frozen=True)
class Source:
    """An input file, and what became of its records."""

    location: str
    sha256: str
    options: ReadOptions
    documents: int = 0
    deletions: int = 0
    repeats: int = 0
    """Records left out because the same file has a later one with their id and version."""

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def content(self) -> tuple[str, str, ReadOptions]:
        """What decides its records. That includes the name, from which a text file's id comes."""
        return self.name, self.sha256, self.options


@dataclass(frozen=True)
class Provenance:
    """What `ingest` keeps in a shard's footer, so that a shard needs no file beside it."""

    sources: tuple[Source, ...]
    replaces: tuple[str, ...] = ()
    """The shards that held earlier contents of the same files."""


PROVENANCE = TypeAdapter(Provenance)


@dataclass(frozen=True)
class Columns:
    """Where a user's own Parquet files have the id and the text."""

    id: str
    text: tuple[str, ...]


@dataclass(frozen=True)
class Shard:
    name: str
    sha256: str = ""
    stamp: str = ""
    rows: int = 0
    piece_rows: int = PIECE_ROWS
    columns: Columns | None = None
    """None if `ingest` wrote it."""
    deletions: int = 0
    repeats: int = 0
    replaces: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """The `pubmed_names` of its input files. The first release did not record them."""

    @property
    def documents(self) -> int:
        return self.rows - self.deletions

    @property
    def pieces(self) -> int:
        """Pieces are the units of work and of commit. An empty shard has one."""
        return max(1, math.ceil(self.rows / self.piece_rows))

    def bounds(self, piece: int) -> tuple[int, int]:
        return piece * self.piece_rows, min((piece + 1) * self.piece_rows, self.rows)


def list_shards(location: Location) -> tuple[Folder, list[File]]:
    """The Parquet files of a folder, at any depth, or one such file."""
    parent, name = split_location(location)
    if name and (file := parent.find(name)):
        return parent, [file]
    folder = open_folder(location)
    files = parquet_files(folder.files())
    if not files:
        raise CrmtError(
            f"{folder}: no Parquet files there. Give a folder that `crmt ingest` wrote, "
            "or one with your own .parquet files."
        )
    return folder, files


def parquet_files(files: Iterable[File]) -> list[File]:
    return [f for f in files if f.name.lower().endswith(_SUFFIXES) and not is_hidden(f.name)]


def read_provenance(parquet: pq.ParquetFile, location: str) -> Provenance | None:
    footer = read_footer(parquet, location)
    if not footer or "sources" not in footer or parquet.schema_arrow.names != SHARD_SCHEMA.names:
        return None
    provenance = PROVENANCE.validate_python(footer)
    rows = sum(source.documents + source.deletions for source in provenance.sources)
    if rows != parquet.metadata.num_rows:
        raise ValueError(f"it has {parquet.metadata.num_rows} rows, and was written with {rows}")
    return provenance


def survey(
    folder: Folder, files: list[File], choice: ColumnChoice, known: Mapping[str, Shard]
) -> tuple[list[Shard], dict[str, str]]:
    """The shards that can be read, and by name what is wrong with the others.

    A file that has not been written since it was `known` is not checksummed again.
    """

    def examine(file: File) -> Shard | str:
        shard = known.get(file.name)
        if shard and shard.stamp != file.stamp:
            shard = None
        if shard and not shard.columns and shard.sources:
            return shard
        try:
            return _examine(folder, file, choice, shard.sha256 if shard else None)
        except DAMAGE as error:
            return describe_damage(error)

    found = dict(zip((file.name for file in files), in_threads(examine, files), strict=True))
    shards = [shard for shard in found.values() if isinstance(shard, Shard)]
    faults = {name: fault for name, fault in found.items() if isinstance(fault, str)}
    return shards, faults


def describe_damage(error: Exception) -> str:
    return (
        f"cannot be read as Parquet ({reason(error)}). "
        "Run `crmt ingest` again, or replace or remove the file."
    )


def _examine(folder: Folder, file: File, choice: ColumnChoice, sha256: str | None) -> Shard | str:
    location = folder.locate(file.name)
    with open_parquet(folder, file.name) as parquet:
        provenance = read_provenance(parquet, location)
        try:
            columns = (
                None if provenance else _choose_columns(parquet.schema_arrow, choice, location)
            )
        except CrmtError as error:
            return str(error).removeprefix(f"{location}: ")
        rows = parquet.metadata.num_rows
        pieces = _piece_count(parquet.metadata, columns.text if columns else ("text",))
    sources = provenance.sources if provenance else ()
    return Shard(
        name=file.name,
        sha256=sha256 or checksum(folder, file.name),
        stamp=file.stamp,
        rows=rows,
        piece_rows=max(1, math.ceil(rows / pieces)),
        columns=columns,
        deletions=sum(source.deletions for source in sources),
        repeats=sum(source.repeats for source in sources),
        replaces=provenance.replaces if provenance else (),
        sources=pubmed_names([source.location for source in sources] or [file.name]),
    )


def _piece_count(metadata: pq.FileMetaData, text_columns: tuple[str, ...]) -> int:
    text_bytes = sum(
        chunk.total_uncompressed_size
        for group in map(metadata.row_group, range(metadata.num_row_groups))
        for chunk in map(group.column, range(group.num_columns))
        if chunk.path_in_schema in text_columns
    )
    return int(max(1, -(-metadata.num_rows // PIECE_ROWS), -(-text_bytes // PIECE_BYTES)))


def _choose_columns(schema: pa.Schema, choice: ColumnChoice, location: str) -> Columns:
    chosen = choice.among(schema.names, location)
    listing = f"The columns are {', '.join(map(repr, schema.names))}."
    if chosen.id is None:
        raise CrmtError(
            f"it is not clear which column holds the id. {listing} Choose with --id-column."
        )
    for place in (chosen.id, *chosen.text):
        name, kind = schema.names[place], schema.types[place]
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        textual = any(word in str(kind) for word in ("string", "binary", "null"))
        if pa.types.is_nested(kind) or (place in chosen.text and not textual):
            flag = "--text-column" if place in chosen.text else "--id-column"
            raise CrmtError(f"column {name!r} holds {kind}. {listing} Choose another with {flag}.")
    return Columns(schema.names[chosen.id], tuple(schema.names[place] for place in chosen.text))
