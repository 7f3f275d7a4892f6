"""The current view of a batch output: each id's latest record, unless that deleted it."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, reduce
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.concepts import choose_concepts
from crmt.bulk.files import DAMAGE, checksum, in_threads, reason, source_order
from crmt.bulk.latest import ENTRY_SCHEMA, Mask, latest_records
from crmt.bulk.output import (
    DELETIONS,
    DOCUMENTS,
    MANIFEST,
    MENTION_FIELDS,
    MENTIONS,
    OWN_NAMES,
    Entry,
    piece_file,
    read_manifest,
    read_table,
    shard_prefix,
)
from crmt.bulk.rows import PieceReader
from crmt.bulk.shards import Shard
from crmt.document import Document, Mention
from crmt.errors import CrmtError
from crmt.sets import SetChoice, choose_sets
from crmt.storage.folder import Location, open_folder

logger = logging.getLogger(__name__)

MENTION_ROWS = pa.schema(
    [("doc_id", pa.string()), ("version", pa.int32()), ("year", pa.int32()), *MENTION_FIELDS]
)
COUNT_ROWS = pa.schema([*MENTION_FIELDS[:3], ("mentions", pa.int64()), ("documents", pa.int64())])


class _Piece(NamedTuple):
    entry: Entry
    number: int
    prefix: str
    offset: int
    """The address of its shard's first row, counting the rows of all shards."""


class CurrentView:
    """Reads a `crmt batch` output a piece at a time, leaving out replaced and deleted records.

    `years` is the first and the last year, either of which may be None. `sets` and `min_score`
    choose mentions; `concepts` also leaves out the documents that mention none of them. `shards`
    says where the text is, if it has moved.
    """

    def __init__(
        self,
        output: Location,
        *,
        sets: SetChoice = None,
        min_score: float | None = None,
        years: tuple[int | None, int | None] = (None, None),
        concepts: str | Iterable[str] = (),
        descendants: bool = False,
        shards: Location | None = None,
        allow_incomplete: bool = False,
    ) -> None:
        self._out = out = open_folder(output)
        manifest = read_manifest(out)
        if manifest is None:
            raise CrmtError(f"{out}: no {MANIFEST} there. Give a folder that `crmt batch` wrote.")
        self.sets = choose_sets(sets, manifest.model.sets, owner=str(out))
        self._shards = open_folder(shards or manifest.shards)
        self.inputs = (
            *map(out.locate, OWN_NAMES),
            *(self._shards.locate(entry.shard.name) for entry in manifest.entries),
        )
        self._entries = self._complete(manifest.entries, allow_incomplete)
        offsets = accumulate((entry.shard.rows for entry in self._entries), initial=0)
        self._pieces = [
            _Piece(entry, number, prefix, offset)
            for entry, offset in zip(self._entries, offsets, strict=False)
            for prefix in [shard_prefix(entry.shard, manifest.model)]
            for number in range(entry.shard.pieces)
        ]
        self._min_score = min_score
        self._years = years
        named = [concepts] if isinstance(concepts, str) else list(concepts)
        self._concepts = (
            choose_concepts(out, self.sets, named, descendants=descendants) if named else {}
        )

    def mention_tables(self) -> Iterator[pa.Table]:
        """A row for each mention, with its document's id, version and year. Needs no shards."""
        for piece in self._pieces:
            documents, mentions = self._select(piece)
            years = documents["year"].take(pc.index_in(mentions["row"], documents["row"]))
            yield mentions.append_column("year", years).select(MENTION_ROWS.names)

    def documents(self) -> Iterator[Document]:
        """The documents with their text, as `Annotator.annotate_many` would give them."""
        self._check_shards(entry.shard for entry in self._entries)
        with closing(PieceReader(self._shards)) as reader:
            for piece in self._pieces:
                documents, mentions = self._select(piece)
                if len(documents):
                    yield from _documents(documents, mentions, self._texts(reader, piece))

    def counts(self) -> pa.Table:
        """For each concept, its mentions and the documents that have any. Commonest first."""
        keys = COUNT_ROWS.names[:3]
        parts = (
            self._select(piece)[1]
            .group_by(keys)
            .aggregate([("row", "count"), ("row", "count_distinct")])
            .rename_columns(COUNT_ROWS.names)
            for piece in self._pieces
        )
        total = COUNT_ROWS.empty_table()
        while some := list(islice(parts, 200)):
            grouped = pa.concat_tables([total, *some]).group_by(keys)
            total = grouped.aggregate([("mentions", "sum"), ("documents", "sum")])
            total = total.rename_columns(COUNT_ROWS.names)
        return total.sort_by([("mentions", "descending"), *((key, "ascending") for key in keys)])

    def _complete(self, entries: list[Entry], allow_incomplete: bool) -> list[Entry]:
        if unfinished := [entry.shard.name for entry in entries if not entry.complete]:
            problem = (
                f"{self._out}: {len(unfinished)} of {len(entries)} shards are not finished "
                f"(the first is {unfinished[0]}), so records may be missing or out of date."
            )
            if not allow_incomplete:
                raise CrmtError(f"{problem} Run `crmt batch` again, or add --allow-incomplete.")
            logger.warning("%s", problem)
        if failed := sum(entry.tally.failed for entry in entries if entry.complete):
            logger.warning("documents left out because they could not be annotated: %d", failed)
        return [entry for entry in entries if entry.complete]

    @cached_property
    def _latest(self) -> Mask:
        sources: dict[str, int] = {}
        ranks: list[int] = []
        # By address: whether a record is a document with an id.
        identified = np.zeros(sum(entry.shard.rows for entry in self._entries), np.bool_)

        def entries() -> Iterator[pa.Table]:
            parts = in_threads(self._ids, self._pieces)
            for piece, (documents, deletions) in zip(self._pieces, parts, strict=True):
                rows = documents["row"].filter(documents["doc_id"].is_valid())
                identified[piece.offset + rows.to_numpy()] = True
                table = pa.concat_tables([documents, deletions])
                names = table["source"].combine_chunks().dictionary_encode()
                numbers = [sources.setdefault(n, len(sources)) for n in names.dictionary.tolist()]
                source = pa.array(numbers, pa.int32()).take(names.indices)
                address = pc.add(table["row"], piece.offset)
                yield pa.table([table["doc_id"], source, address], schema=ENTRY_SCHEMA)
            places = {name: rank for rank, name in enumerate(sorted(sources, key=source_order))}
            ranks.extend(places[name] for name in sources)

        latest = latest_records(entries(), ranks)
        if outdated := np.count_nonzero(identified & ~latest):
            logger.info("records left out as replaced or deleted: %s", f"{outdated:,}")
        return latest

    def _ids(self, piece: _Piece) -> tuple[pa.Table, pa.Table]:
        """Of a piece's documents, and of its deletions."""
        columns = ["doc_id", "source", "row"]
        documents = self._read(DOCUMENTS, piece, columns)
        start, stop = piece.entry.shard.bounds(piece.number)
        if len(documents) < stop - start:
            return documents, self._read(DELETIONS, piece, columns)
        return documents, documents.slice(0, 0)

    def _select(self, piece: _Piece) -> tuple[pa.Table, pa.Table]:
        """A piece's current documents and their mentions, after the filters."""
        documents = self._read(DOCUMENTS, piece)
        documents = documents.filter(self._latest[piece.offset + documents["row"].to_numpy()])
        wanted = pc.field("error").is_null()
        first, last = self._years
        if first is not None:
            wanted &= pc.field("year") >= first
        if last is not None:
            wanted &= pc.field("year") <= last
        documents = documents.filter(wanted)
        mentions = self._read(MENTIONS, piece)
        mentions = mentions.filter(self._wanted_mentions(mentions, documents))
        if self._concepts:
            documents = documents.filter(pc.is_in(documents["row"], mentions["row"]))
        return documents, mentions

    def _wanted_mentions(self, mentions: pa.Table, documents: pa.Table) -> pa.ChunkedArray:
        tests = [
            pc.is_in(mentions["row"], documents["row"]),
            pc.is_in(mentions["set"], pa.array(self.sets)),
        ]
        if self._min_score is not None:
            tests.append(pc.greater_equal(mentions["score"], self._min_score))
        if self._concepts:
            # Looking a million descendants up among a few concepts is quicker than the reverse.
            present = pc.unique(mentions["concept"])
            per_set = (
                pc.and_(
                    pc.equal(mentions["set"], name),
                    pc.is_in(mentions["concept"], ids.filter(pc.is_in(ids, present))),
                )
                for name, ids in self._concepts.items()
            )
            tests.append(reduce(pc.or_, per_set))
        return reduce(pc.and_, tests)

    def _read(self, table: str, piece: _Piece, columns: Sequence[str] | None = None) -> pa.Table:
        return read_table(self._out, piece_file(table, piece.prefix, piece.number), columns)

    def _check_shards(self, shards: Iterable[Shard]) -> None:
        def check(shard: Shard) -> None:
            file = self._shards.find(shard.name)
            if not file:
                raise CrmtError(
                    f"{self._shards.locate(shard.name)}: not found, and it holds the text. Say "
                    "where the shards are with --shards, or run `crmt batch` again."
                )
            if file.stamp != shard.stamp and checksum(self._shards, shard.name) != shard.sha256:
                raise CrmtError(
                    f"{self._shards.locate(shard.name)}: it has changed since it was annotated. "
                    "Run `crmt batch` again."
                )

        list(in_threads(check, shards))

    def _texts(self, reader: PieceReader, piece: _Piece) -> dict[int, str]:
        shard = piece.entry.shard
        try:
            texts = reader.read(shard, piece.number).texts
        except DAMAGE as error:
            raise CrmtError(
                f"{self._shards.locate(shard.name)}: cannot be read ({reason(error)}). "
                "Run `crmt ingest` and `crmt batch` again."
            ) from None
        return dict(enumerate(texts, shard.bounds(piece.number)[0]))


def _documents(
    documents: pa.Table, mentions: pa.Table, texts: dict[int, str]
) -> Iterator[Document]:
    by_row = defaultdict(list)
    columns = mentions.select(["row", *(field.name for field in MENTION_FIELDS)]).to_pydict()
    for row, set_name, concept, label, spans, text, score in zip(*columns.values(), strict=True):
        spans = tuple(map(tuple, spans))
        by_row[row].append(Mention(set_name, concept, label, spans, text, score))
    for record in documents.to_pylist():
        if record["metadata"] is not None:
            metadata = json.loads(record["metadata"])
        else:
            metadata = {key: record[key] for key in ("year", "journal") if record[key] is not None}
        row = record["row"]
        yield Document(record["doc_id"], texts[row], tuple(by_row[row]), metadata)
