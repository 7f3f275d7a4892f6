"""Reading a batch output a piece at a time, and finding which of its records are current."""

import logging
from collections.abc import Iterator, Sequence, Set
from contextlib import closing
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.baselines import superseded
from crmt.bulk.files import DAMAGE, checksum, coalesced, in_threads, reason, source_order
from crmt.bulk.latest import ENTRY_SCHEMA, LEFT_OUT, Mask, latest_records
from crmt.bulk.output import (
    DELETIONS,
    DOCUMENTS,
    MANIFEST,
    MENTIONS,
    OWN_NAMES,
    Entry,
    piece_file,
    read_manifest,
    read_table,
    shard_prefix,
)
from crmt.bulk.rows import PieceReader, Rows
from crmt.bulk.shards import Shard
from crmt.bulk.spans import outer_bounds, with_sentences
from crmt.errors import CrmtError
from crmt.storage.folder import Location, open_folder

logger = logging.getLogger(__name__)

_CODED = ("set", "concept")


class StoredPiece(NamedTuple):
    shard: Shard
    number: int
    prefix: str
    offset: int
    """The address of its shard's first row, counting the rows of all shards."""

    @property
    def rows(self) -> range:
        return range(*self.shard.bounds(self.number))


class StoredOutput:
    def __init__(self, output: Location, shards: Location | None, allow_incomplete: bool) -> None:
        self.folder = out = open_folder(output)
        manifest = read_manifest(out)
        if manifest is None:
            raise CrmtError(f"{out}: no {MANIFEST} there. Give a folder that `crmt batch` wrote.")
        self.model = manifest.model
        self.shards = open_folder(shards or manifest.shards)
        self.inputs = (
            *map(out.locate, OWN_NAMES),
            *(self.shards.locate(entry.shard.name) for entry in manifest.entries),
        )
        complete = [entry.shard for entry in self._complete(manifest.entries, allow_incomplete)]
        *offsets, self._size = accumulate((shard.rows for shard in complete), initial=0)
        self.pieces = [
            StoredPiece(shard, number, prefix, offset)
            for shard, offset in zip(complete, offsets, strict=True)
            for prefix in [shard_prefix(shard, manifest.model)]
            for number in range(shard.pieces)
        ]
        self._checked: set[str] = set()

    def read(
        self, table: str, piece: StoredPiece, columns: Sequence[str] | None = None
    ) -> pa.Table:
        return read_table(self.folder, piece_file(table, piece.prefix, piece.number), columns)

    def mentions(self, piece: StoredPiece, columns: Set[str], sets: Sequence[str]) -> pa.Table:
        """Those of some sets, with `row`, `set` and `concept`.

        `columns` may also name `start` and `stop`, a mention's outer bounds.
        """
        name = piece_file(MENTIONS, piece.prefix, piece.number)
        wanted = {"row", *_CODED, *columns, *["spans"] * ("start" in columns)}
        table = read_table(self.folder, name, list(wanted), read_dictionary=_CODED)
        if "sentence_start" in wanted - {*table.column_names}:  # The first release stored none.
            with closing(PieceReader(self.shards)) as reader:
                texts = self.records(reader, piece).texts
            table = with_sentences(table, texts, table["row"].to_numpy() - piece.rows.start)
        if "start" in columns:
            start, stop = map(pa.array, outer_bounds(table))
            table = table.drop_columns("spans").append_column("start", start)
            table = table.append_column("stop", stop)
        # Only the rows that stay are turned into text.
        coded = table["set"].combine_chunks()
        table = table.filter(pc.is_in(coded.dictionary, pa.array(sets)).take(coded.indices))
        for column in _CODED:
            table = table.drop_columns(column).append_column(
                column, table[column].cast(pa.string())
            )
        return table

    def records(self, reader: PieceReader, piece: StoredPiece) -> Rows:
        """The piece as it was annotated, from a reader of `shards`."""
        self.check_shard(piece.shard)
        try:
            return reader.read(piece.shard, piece.number)
        except DAMAGE as error:
            raise CrmtError(
                f"{self.shards.locate(piece.shard.name)}: cannot be read ({reason(error)}). "
                "Run `crmt ingest` and `crmt batch` again."
            ) from None

    def check_shards(self) -> None:
        list(in_threads(self.check_shard, (p.shard for p in self.pieces if not p.number)))

    def check_shard(self, shard: Shard) -> None:
        if shard.name in self._checked:
            return
        file = self.shards.find(shard.name)
        if not file:
            raise CrmtError(
                f"{self.shards.locate(shard.name)}: not found, and it holds the text. Say "
                "where the shards are with --shards, or run `crmt batch` again."
            )
        if file.stamp != shard.stamp and checksum(self.shards, shard.name) != shard.sha256:
            raise CrmtError(
                f"{self.shards.locate(shard.name)}: it has changed since it was annotated. "
                "Run `crmt batch` again."
            )
        self._checked.add(shard.name)

    def _complete(self, entries: list[Entry], allow_incomplete: bool) -> list[Entry]:
        if unfinished := [entry.shard.name for entry in entries if not entry.complete]:
            problem = (
                f"{self.folder}: {len(unfinished)} of {len(entries)} shards are not finished "
                f"(the first is {unfinished[0]}), so records may be missing or out of date."
            )
            if not allow_incomplete:
                raise CrmtError(f"{problem} Run `crmt batch` again, or add --allow-incomplete.")
            logger.warning("%s", problem)
        if failed := sum(entry.tally.failed for entry in entries if entry.complete):
            logger.warning("documents left out because they could not be annotated: %d", failed)
        return [entry for entry in entries if entry.complete]

    @cached_property
    def current(self) -> Mask:
        """By address: whether a record is its id's current one."""
        sources: dict[str, int] = {}
        ranks: list[int] = []
        # By address: the documents with an id, and those among them that no record replaces.
        identified, kept = np.zeros((2, self._size), np.bool_)

        def entries() -> Iterator[pa.Table]:
            for table in coalesced(in_threads(self._ids, self.pieces), 100_000):
                is_document = pc.and_not(table["id"].is_valid(), table["deleted"])
                is_kept = pc.and_(is_document, table["version"].is_null())
                identified[table["address"].filter(is_document).to_numpy()] = True
                kept[table["address"].filter(is_kept).to_numpy()] = True
                names = table["source"].combine_chunks().dictionary_encode()
                numbers = [sources.setdefault(n, len(sources)) for n in names.dictionary.tolist()]
                ids = pc.if_else(is_kept, None, table["id"])
                source = pa.array(numbers, pa.int32()).take(names.indices)
                columns = [ids, table["version"], table["deleted"], source, table["address"]]
                yield pa.table(columns, schema=ENTRY_SCHEMA)
            places = {name: rank for rank, name in enumerate(sorted(sources, key=source_order))}
            if old_years := superseded(sources):
                logger.info("files left out, as older than the newest baseline: %d", len(old_years))
            ranks.extend(LEFT_OUT if name in old_years else places[name] for name in sources)

        latest = latest_records(entries(), ranks) | kept
        if outdated := np.count_nonzero(identified & ~latest):
            logger.info("records left out as replaced or deleted: %s", f"{outdated:,}")
        return latest

    def _ids(self, piece: StoredPiece) -> pa.Table:
        """A piece's documents and deletions."""
        parts = []
        missing = len(piece.rows)
        for name in (DOCUMENTS, DELETIONS):
            if missing or name == DOCUMENTS:
                table = self.read(name, piece, ["doc_id", "version", "source", "row"])
                size, has_version = len(table), "version" in table.column_names
                columns = {
                    "id": table["doc_id"],
                    "version": table["version"] if has_version else pa.nulls(size, pa.int32()),
                    "deleted": np.full(size, name == DELETIONS),
                    "source": table["source"],
                    "address": table["row"].to_numpy() + piece.offset,
                }
                parts.append(pa.table(columns))
                missing -= size
        return pa.concat_tables(parts)
