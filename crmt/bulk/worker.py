"""A batch worker: it reads a piece of a shard, annotates it and commits the result itself."""

import logging
import os
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.files import DAMAGE, reason, write_parquet
from crmt.bulk.output import (
    DELETIONS,
    DOCUMENTS,
    LISTED_FAILURES,
    MENTION_FIELDS,
    MENTIONS,
    SCHEMAS,
    TABLES,
    Failure,
    Model,
    Tally,
    piece_file,
    shard_prefix,
)
from crmt.bulk.revision import Reviser
from crmt.bulk.rows import PieceReader, Rows
from crmt.bulk.shards import Shard, describe_damage
from crmt.bulk.spans import with_sentences
from crmt.errors import CrmtError
from crmt.executor import peak_memory
from crmt.storage.folder import Folder
from crmt.storage.locks import Lease

logger = logging.getLogger(__name__)

Annotate = Callable[[Sequence[str]], pa.Table]
"""`Annotator.annotate_table`."""


class Piece(NamedTuple):
    shard: int
    number: int


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs, so that a unit of work is just two numbers."""

    folder: Folder
    shards: tuple[Shard, ...]
    model: Model
    lease: Lease
    earlier: Model | None = None
    """The model whose results may be taken over."""


@dataclass(frozen=True)
class Outcome:
    piece: Piece
    result: Tally | str
    """What was committed, or what is wrong with the shard."""
    host: str
    pid: int
    seconds: float
    peak_memory: int
    node: str = ""
    unchanged: int = 0
    """Its documents that no model had to read again."""

    @property
    def documents(self) -> int:
        return 0 if isinstance(self.result, str) else self.result.annotated + self.result.failed


def load_model(model: Model) -> Annotate:
    """The model that the driver saw, ready to run at full speed."""
    annotator = model.load()
    if annotator.fingerprint != model.fingerprint:
        raise CrmtError(
            f"{model.location}: {socket.gethostname()} finds another model there than the driver "
            "did. Give every node the same model, and leave it alone during the run."
        )
    annotator.annotate_table(["Neurons of the mouse brain."])
    return annotator.annotate_table


class Worker:
    def __init__(self, assignment: Assignment, annotate: Annotate, *, revise: bool = True) -> None:
        self._assignment = assignment
        self._annotate = annotate
        self._reader = PieceReader(assignment.folder)
        further = assignment.model.further_fields
        self._found = pa.schema([("document", pa.int32()), *MENTION_FIELDS, *further])
        self._schemas = SCHEMAS | {MENTIONS: pa.schema([*SCHEMAS[MENTIONS], *further])}
        earlier, out = assignment.earlier, assignment.lease.folder
        self._reviser = Reviser(out, earlier, assignment.model) if earlier and revise else None

    def process(self, piece: Piece) -> Outcome:
        """Raises `CrmtError` if the run cannot go on, as when the disk is full."""
        started = time.perf_counter()
        shard = self._assignment.shards[piece.shard]
        result: Tally | str
        unchanged = 0
        try:
            rows = self._reader.read(shard, piece.number)
        except FileNotFoundError:
            result = (
                f"not found on {socket.gethostname()}. Every node must see the shards at the "
                "same path: use a shared file system or s3://."
            )
        except DAMAGE as error:
            result = describe_damage(error)
        else:
            found, unchanged = self._mentions(shard, piece.number, rows)
            result = self._commit(
                shard, piece.number, self._tables(shard, piece.number, rows, found)
            )
        seconds = time.perf_counter() - started
        host, pid = socket.gethostname(), os.getpid()
        return Outcome(piece, result, host, pid, seconds, peak_memory(), unchanged=unchanged)

    def close(self) -> None:
        self._reader.close()

    def _mentions(self, shard: Shard, number: int, rows: Rows) -> tuple[pa.Table, int]:
        """The piece's mentions, and the number of its documents that no model read."""
        records, texts, faults = rows
        live = np.flatnonzero(~records["deleted"].to_numpy()).tolist()
        wanted = [place for place in live if place not in faults]
        if reviser := self._reviser:
            # If the earlier files are lost, or a document fails, the plain way deals with it.
            try:
                taken, tables = reviser.revise(shard, number, texts)
            except Exception as error:
                logger.info("%s is annotated afresh: %s", shard.name, reason(error))
            else:
                tables.append(self._find_mentions(texts, sorted({*wanted} - {*taken}), faults))
                found = pa.concat_tables(
                    t.select(self._found.names).cast(self._found) for t in tables
                )
                return reviser.in_order(found), 0 if reviser.annotates else len(taken)
        return self._find_mentions(texts, wanted, faults), 0

    def _tables(
        self, shard: Shard, number: int, rows: Rows, found: pa.Table
    ) -> dict[str, pa.Table]:
        records, texts, faults = rows
        deleted = records["deleted"].to_numpy()
        owners = found["document"].to_numpy()
        columns = dict(zip(records.column_names, records.columns, strict=True)) | {
            "doc_id": records["id"],
            "shard": pa.repeat(shard.name, len(records)),
            "row": np.arange(*shard.bounds(number)),
            "mentions": np.bincount(owners, minlength=len(records)).astype(np.int32),
            "error": pa.array(map(faults.get, range(len(records))), pa.string()),
        }
        records = pa.table(columns)
        mentions = records.select(["doc_id", "version", "shard", "row"]).take(owners)
        for field in self._found.remove(0):
            mentions = mentions.append_column(field, found[field.name])
        tables = {
            MENTIONS: with_sentences(mentions, texts, owners),
            DELETIONS: records.filter(pa.array(deleted, pa.bool_())),
            DOCUMENTS: records.filter(pa.array(~deleted, pa.bool_())),
        }
        return {
            name: table.select(self._schemas[name].names).cast(self._schemas[name])
            for name, table in tables.items()
        }

    def _find_mentions(
        self, texts: list[str], places: list[int], faults: dict[int, str]
    ) -> pa.Table:
        """Annotate the texts at `places`. On a failure, halve them until its cause is alone."""
        if not places:
            return self._found.empty_table()
        try:
            found = self._annotate([texts[place] for place in places])
        except Exception as error:
            if len(places) == 1:
                # By name, so as not to import torch. Networks read any text in small windows.
                if type(error).__name__ == "OutOfMemoryError":
                    raise CrmtError(
                        "the GPU's memory is full. Give each worker more of it with --gpus, and "
                        "run the command again: it goes on from here."
                    ) from error
                # If even this fails, the fault is the worker's, and no document is to blame.
                self._annotate(["Neurons."])
                faults[places[0]] = f"{type(error).__name__}: {reason(error)}"
                return self._found.empty_table()
            halves = places[: len(places) // 2], places[len(places) // 2 :]
            return pa.concat_tables([self._find_mentions(texts, half, faults) for half in halves])
        found = found.select(self._found.names).cast(self._found)
        return found.set_column(0, "document", pa.array(places, pa.int32()).take(found["document"]))

    def _commit(self, shard: Shard, number: int, tables: dict[str, pa.Table]) -> Tally:
        """The documents file comes last, and its footer says what the piece's other files hold.

        A piece's files always have the same names and rows, so doing it twice does no harm.
        """
        lease = self._assignment.lease
        prefix = shard_prefix(shard, self._assignment.model)
        failed = tables[DOCUMENTS].filter(pc.field("error").is_valid())
        listed = failed.slice(0, LISTED_FAILURES).to_pylist()
        tally = Tally(
            pieces=1,
            annotated=len(tables[DOCUMENTS]) - len(failed),
            failed=len(failed),
            deletions=len(tables[DELETIONS]),
            mentions=len(tables[MENTIONS]),
            failures=tuple(Failure(row["doc_id"], row["row"], row["error"]) for row in listed),
        )
        lease.confirm()
        size = 0
        for name, table in tables.items():
            if name != DELETIONS or len(table):
                footer = asdict(tally) if name == DOCUMENTS else None
                file = piece_file(name, prefix, number)
                size += write_parquet(lease.folder, file, table, footer=footer)
        if earlier := self._assignment.earlier:
            for name in reversed(TABLES):
                lease.folder.delete(piece_file(name, shard_prefix(shard, earlier), number))
        return replace(tally, stored_bytes=size)
