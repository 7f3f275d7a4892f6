"""The folder that `batch` writes: its tables, the names of their files, and its manifest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pydantic import TypeAdapter

from crmt.bulk.files import (
    DAMAGE,
    decode_json,
    encode_json,
    file_stem,
    open_parquet,
    read_whole,
    reason,
    short_digest,
)
from crmt.bulk.shards import Shard
from crmt.bulk.spans import SENTENCE_FIELDS
from crmt.errors import CrmtError
from crmt.formats.parquet import FURTHER
from crmt.stages.override_file import Rule
from crmt.storage.folder import File, Folder

if TYPE_CHECKING:
    from crmt.pipeline.annotator import Annotator

MANIFEST = "manifest.json"
REPORT = "report.json"
MENTIONS, DELETIONS, DOCUMENTS = TABLES = ("mentions", "deletions", "documents")
CONCEPTS = "concepts"
OWN_NAMES = (MANIFEST, REPORT, CONCEPTS, *TABLES)
PIECE_FILE = re.compile(rf"({'|'.join(TABLES)})/(?P<prefix>[^/]+-[0-9a-f]{{12}})-[0-9]+\.parquet")
LISTED_FAILURES = 100
"""For each shard. The `error` column of the documents table has them all."""

MENTION_FIELDS = [
    pa.field("set", pa.string()),
    pa.field("concept", pa.string()),
    pa.field("label", pa.string()),
    pa.field("spans", pa.list_(pa.list_(pa.int32()))),
    pa.field("text", pa.string()),
    pa.field("score", pa.float64()),
]
_RECORD = [pa.field("doc_id", pa.string()), pa.field("version", pa.int32())]
_PLACE = [pa.field("shard", pa.string()), pa.field("row", pa.int64())]
SCHEMAS = {
    MENTIONS: pa.schema([*_RECORD, *MENTION_FIELDS, *_PLACE, *SENTENCE_FIELDS]),
    DELETIONS: pa.schema([_RECORD[0], ("source", pa.string()), *_PLACE, _RECORD[1]]),
    DOCUMENTS: pa.schema(
        [
            *_RECORD,
            ("year", pa.int32()),
            ("journal", pa.string()),
            ("metadata", pa.large_string()),
            ("mentions", pa.int32()),
            ("error", pa.string()),
            ("source", pa.string()),
            *_PLACE,
        ]
    ),
}


@dataclass(frozen=True)
class Failure:
    doc_id: str | None
    row: int
    reason: str


@dataclass(frozen=True)
class Tally:
    """What some committed pieces of one shard hold."""

    pieces: int = 0
    annotated: int = 0
    failed: int = 0
    deletions: int = 0
    mentions: int = 0
    stored_bytes: int = 0
    failures: tuple[Failure, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        failures = sorted(self.failures + other.failures, key=lambda failure: failure.row)
        return Tally(
            self.pieces + other.pieces,
            self.annotated + other.annotated,
            self.failed + other.failed,
            self.deletions + other.deletions,
            self.mentions + other.mentions,
            self.stored_bytes + other.stored_bytes,
            tuple(failures[:LISTED_FAILURES]),
        )


_TALLY = TypeAdapter(Tally)


@dataclass
class Entry:
    shard: Shard
    tally: Tally = field(default_factory=Tally)
    error: str | None = None
    stamp: str = ""
    """A digest of its output files' stamps, from when they were known to be whole."""

    @property
    def complete(self) -> bool:
        """Whether every row that went in has come out."""
        tally, shard = self.tally, self.shard
        found = (tally.pieces, tally.annotated + tally.failed, tally.deletions)
        return not self.error and found == (shard.pieces, shard.documents, shard.deletions)


@dataclass(frozen=True)
class Model:
    location: str
    fingerprint: str
    sets: tuple[str, ...]
    min_score: float | dict[str, float] | None = None
    overrides: tuple[Rule, ...] = ()
    negation: bool = False

    @property
    def further_fields(self) -> list[pa.Field]:
        """The columns that its mentions have beyond the usual."""
        return [FURTHER.field("negated")] if self.negation else []

    def load(self) -> "Annotator":
        """What is at its location now, with its settings."""
        from crmt.pipeline.annotator import load

        return load(
            self.location,
            sets=self.sets,
            min_score=self.min_score,
            overrides=self.overrides,
            negation=self.negation,
        )


@dataclass
class Manifest:
    """Commits the output: `export` reads the shards that it lists as complete, and no others."""

    model: Model
    shards: str
    entries: list[Entry]
    earlier: Model | None = None
    """The model whose pieces are being revised. Each goes when its successor is committed."""

    def save(self, out: Folder) -> None:
        out.write(MANIFEST, encode_json(asdict(self)))


def read_manifest(out: Folder) -> Manifest | None:
    if not out.find(MANIFEST):
        return None
    location = out.locate(MANIFEST)
    try:
        return TypeAdapter(Manifest).validate_python(decode_json(out.read(MANIFEST), location))
    except ValueError:
        raise CrmtError(
            f"{location}: it is damaged, or `crmt batch` did not write it. "
            "Restore it from a copy, or choose another folder."
        ) from None


def shard_prefix(shard: Shard, model: Model) -> str:
    """The start of a shard's output files' names. Other content or another model changes it."""
    columns = asdict(shard.columns) if shard.columns else None
    key = short_digest(shard.name, shard.sha256, shard.piece_rows, columns, model.fingerprint)
    return f"{file_stem(shard.name)}-{key}"


def piece_file(table: str, prefix: str, piece: int) -> str:
    return f"{table}/{prefix}-{piece:05}.parquet"


def concept_file(set_name: str) -> str:
    return f"{CONCEPTS}/{set_name}.parquet"


def files_stamp(files: Iterable[File]) -> str:
    return short_digest(sorted((file.name, file.stamp) for file in files))


def committed_tally(out: Folder, prefix: str, number: int, files: dict[str, File]) -> Tally | None:
    """A piece's tally, if all its files are there, whole, and hold as many rows as it says."""
    names = {table: piece_file(table, prefix, number) for table in TABLES}
    if names[DOCUMENTS] not in files:
        return None
    try:
        tally = _TALLY.validate_python(read_whole(out, names[DOCUMENTS])[1])
        for table, rows in ((MENTIONS, tally.mentions), (DELETIONS, tally.deletions)):
            if (table == MENTIONS or rows) and read_whole(out, names[table])[0] != rows:
                return None
    except DAMAGE:
        return None
    return replace(tally, stored_bytes=sum(files[n].size for n in names.values() if n in files))


def read_table(
    out: Folder, name: str, columns: Sequence[str] | None = None, **options: Any
) -> pa.Table:
    """Of the `columns`, those that the file has: the first release wrote fewer."""
    try:
        with open_parquet(out, name, **options) as parquet:
            return parquet.read(columns, use_threads=False)
    except DAMAGE as error:
        raise CrmtError(
            f"{out.locate(name)}: cannot be read ({reason(error)}). "
            "Delete it if it is there, and run `crmt batch` again."
        ) from None
