"""A batch worker: it reads a piece of a shard, annotates it and commits the result itself."""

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
    Failure,
    Model,
    Tally,
    piece_file,
    shard_prefix,
)
from crmt.bulk.rows import PieceReader, Rows
from crmt.bulk.shards import Shard, describe_damage
from crmt.errors import CrmtError
from crmt.executor import peak_memory
from crmt.storage.folder import Folder
from crmt.storage.locks import Lease

Annotate = Callable[[Sequence[str]], pa.Table]
"""`Annotator.annotate_table`."""
_FOUND_SCHEMA = pa.schema([("document", pa.int32()), *MENTION_FIELDS])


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

    @property
    def documents(self) -> int:
        return 0 if isinstance(self.result, str) else self.result.annotated + self.result.failed


def load_model(model: Model) -> Annotate:
    """The model that the driver saw, ready to run at full speed."""
    from crmt.pipeline.annotator import load

    annotator = load(model.location, sets=model.sets, min_score=model.min_score)
    if annotator.fingerprint != model.fingerprint:
        raise CrmtError(
            f"{model.location}: {socket.gethostname()} finds another model there than the driver "
            "did. Give every node the same model, and leave it alone during the run."
        )
    annotator.annotate_table(["Neurons of the mouse brain."])
    return annotator.annotate_table


class Worker:
    def __init__(self, assignment: Assignment, annotate: Annotate) -> None:
        self._assignment = assignment
        self._annotate = annotate
        self._reader = PieceReader(assignment.folder)

    def process(self, piece: Piece) -> Outcome:
        """Raises `CrmtError` if the run cannot go on, as when the disk is full."""
        started = time.perf_counter()
        shard = self._assignment.shards[piece.shard]
        result: Tally | str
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
            result = self._commit(shard, piece.number, self._tables(shard, piece.number, rows))
        seconds = time.perf_counter() - started
        return Outcome(piece, result, socket.gethostname(), os.getpid(), seconds, peak_memory())

    def close(self) -> None:
        self._reader.close()

    def _tables(self, shard: Shard, number: int, rows: Rows) -> dict[str, pa.Table]:
        records, texts, faults = rows
        deleted = records["deleted"].to_numpy()
        wanted = [place for place in np.flatnonzero(~deleted).tolist() if place not in faults]
        found = self._find_mentions(texts, wanted, faults)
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
        for field in MENTION_FIELDS:
            mentions = mentions.append_column(field, found[field.name])
        tables = {
            MENTIONS: mentions,
            DELETIONS: records.filter(pa.array(deleted, pa.bool_())),
            DOCUMENTS: records.filter(pa.array(~deleted, pa.bool_())),
        }
        return {
            name: table.select(SCHEMAS[name].names).cast(SCHEMAS[name])
            for name, table in tables.items()
        }

    def _find_mentions(
        self, texts: list[str], places: list[int], faults: dict[int, str]
    ) -> pa.Table:
        """Annotate the texts at `places`. On a failure, halve them until its cause is alone."""
        if not places:
            return _FOUND_SCHEMA.empty_table()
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
                return _FOUND_SCHEMA.empty_table()
            halves = places[: len(places) // 2], places[len(places) // 2 :]
            return pa.concat_tables([self._find_mentions(texts, half, faults) for half in halves])
        found = found.select(_FOUND_SCHEMA.names).cast(_FOUND_SCHEMA)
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
        return replace(tally, stored_bytes=size)
