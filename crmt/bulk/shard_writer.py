"""Turning one input file, or a bundle of small ones, into one shard."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crmt import __version__
from crmt.bulk.files import (
    FOOTER_KEY,
    PARQUET_OPTIONS,
    encode_json,
    file_stem,
    open_parquet,
    reason,
    short_digest,
)
from crmt.bulk.inputs import Input
from crmt.bulk.latest import ENTRY_SCHEMA, Mask, latest_records
from crmt.bulk.shards import SHARD_SCHEMA, Provenance, ReadOptions, Source
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.source import UnknownFormatError
from crmt.formats.pubmed import Deletion
from crmt.formats.reading import read_records
from crmt.storage.checksums import sha256_of
from crmt.storage.folder import Folder, explain_write_errors, temporary_path
from crmt.storage.locks import Lease

_GROUP_ROWS = 500
_GROUP_CHARACTERS = 8 << 20


@dataclass(frozen=True)
class Base:
    """A shard to replace, because some of its files have changed. The rest are copied over."""

    name: str
    provenance: Provenance
    changed: dict[str, str]
    """For each changed input, the location under which the shard knows it."""


@dataclass(frozen=True)
class Job:
    inputs: tuple[Input, ...]
    options: ReadOptions
    lease: Lease
    retired: frozenset[str]
    """The names of replaced shards. A new shard of such a name would be taken for a leftover."""
    base: Base | None = None


@dataclass
class Result:
    job: Job
    shard: str | None = None
    """None if no input could be read."""
    sources: list[Source] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """A message for each input that could not be read, by its location."""
    unknown: list[str] = field(default_factory=list)
    """Those of the failures that are files of an unknown kind, found in a folder."""
    repeating: list[str] = field(default_factory=list)
    """The inputs, other than PubMed's, that lost records to later ones with the same id."""


def write_shard(job: Job) -> Result:
    """Write the job's shard by way of a temporary file: only an input's end shows its repeats."""
    result = Result(job)
    with temporary_path("records.arrow") as path:
        spool = _Spool(path)
        keep = spool.fill(job, result)
        if result.sources:
            result.shard = _commit(job, result.sources, spool.kept(keep))
    return result


class _Spool:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows = 0
        self._not_pubmed: set[str] = set()

    def fill(self, job: Job, result: Result) -> Mask:
        """Read the inputs, and in each whole one mark the last record of each id and version."""
        read: list[tuple[Source, slice]] = []
        deleted = bytearray()

        def entries(writer: Any) -> Iterator[pa.Table]:
            for table in _tables(self._all_rows(job, read, result)):
                writer.write_table(table)
                addresses = np.arange(len(deleted), len(deleted) + len(table))
                deleted.extend(table["deleted"].to_numpy().tobytes())
                # Every version stays, as a later file may delete the highest.
                version = pc.coalesce(table["version"].cast(pa.int64()), -1 - addresses)
                keys = table["source"], table["id"], version.cast(pa.string())
                ones = np.ones(len(table), np.int32)
                columns = [pc.binary_join_element_wise(*keys, "\0"), ones, table["deleted"]]
                yield pa.table([*columns, ones - 1, addresses], schema=ENTRY_SCHEMA)

        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with (
            explain_write_errors(str(self._path)),
            pa.ipc.new_stream(str(self._path), SHARD_SCHEMA, options=options) as writer,
        ):
            latest = latest_records(entries(writer), [0])
        keep = np.zeros_like(latest)
        for source, rows in read:
            keep[rows] = latest[rows]
            kept = int(keep[rows].sum())
            deletions = int((keep[rows] & np.frombuffer(deleted, np.bool_)[rows]).sum())
            repeats = rows.stop - rows.start - kept
            if repeats and source.location in self._not_pubmed:
                result.repeating.append(source.location)
            result.sources.append(
                replace(source, documents=kept - deletions, deletions=deletions, repeats=repeats)
            )
        return keep

    def kept(self, keep: Mask) -> Iterator[pa.RecordBatch]:
        start = 0
        with pa.OSFile(str(self._path)) as file:
            for batch in pa.ipc.open_stream(file):
                yield batch.filter(keep[start : start + len(batch)])
                start += len(batch)

    def _all_rows(
        self, job: Job, read: list[tuple[Source, slice]], result: Result
    ) -> Iterator[tuple[Any, ...]]:
        options = asdict(job.options)
        keep_repeats = options.pop("keep_repeats")
        for each in job.inputs:
            start, location, path = self._rows, each.location, None
            try:
                with each.folder.local_file(each.file.name) as path:
                    sha256 = sha256_of(path)
                    for record in read_records(path, **options):
                        if not (is_pubmed := _is_pubmed(record)):
                            self._not_pubmed.add(location)
                        yield _row(record, location, versioned=is_pubmed or not keep_repeats)
                        self._rows += 1
                _check_unchanged(each)
            except CrmtError as error:
                result.failures[location] = str(error).replace(str(path or location), location)
                if isinstance(error, UnknownFormatError) and each.in_folder and self._rows == start:
                    result.unknown.append(location)
            except OSError as error:
                result.failures[location] = (
                    f"{location}: {reason(error)}. Check that it can be read."
                )
            else:
                read.append((Source(location, sha256, job.options), slice(start, self._rows)))


def _check_unchanged(each: Input) -> None:
    now = each.folder.find(each.file.name)
    if not now or now.stamp != each.file.stamp:
        raise CrmtError(f"{each.location}: it changed during the run. Run the command again.")


def _is_pubmed(record: Document | Deletion) -> bool:
    return isinstance(record, Deletion) or {"version", "journal"} <= record.metadata.keys()


def _row(record: Document | Deletion, source: str, *, versioned: bool) -> tuple[Any, ...]:
    if isinstance(record, Deletion):
        return record.id, "", True, record.version, None, None, None, source
    version, year, journal = map(record.metadata.get, ("version", "year", "journal"))
    return (
        record.id,
        record.text,
        False,
        (_whole_number(version) or 1) if versioned else None,
        _whole_number(year),
        journal if isinstance(journal, str) else None,
        json.dumps(dict(record.metadata), separators=(",", ":")),
        source,
    )


def _whole_number(value: object) -> int | None:
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _tables(rows: Iterable[tuple[Any, ...]]) -> Iterator[pa.Table]:
    waiting, characters = [], 0
    for row in rows:
        waiting.append(row)
        characters += len(row[1])
        if len(waiting) == _GROUP_ROWS or characters >= _GROUP_CHARACTERS:
            yield pa.table(list(zip(*waiting, strict=True)), schema=SHARD_SCHEMA)
            waiting, characters = [], 0
    if waiting:
        yield pa.table(list(zip(*waiting, strict=True)), schema=SHARD_SCHEMA)


def _commit(job: Job, sources: list[Source], batches: Iterable[pa.RecordBatch]) -> str:
    folder, base = job.lease.folder, job.base
    copied: tuple[Source, ...] = ()
    replaces: tuple[str, ...] = ()
    if base:
        stale = {base.changed[source.location] for source in sources}
        copied = tuple(each for each in base.provenance.sources if each.location not in stale)
        replaces = (*base.provenance.replaces, base.name)
    provenance = Provenance((*copied, *sources), replaces)
    contents = [(each.name, each.sha256, asdict(each.options)) for each in provenance.sources]
    stem = file_stem(provenance.sources[0].location)
    names = (f"{stem}-{short_digest(__version__, contents, replaces, n)}.parquet" for n in count())
    name = next(name for name in names if name not in job.retired)
    with folder.writing(name) as path:
        with pq.ParquetWriter(path, SHARD_SCHEMA, **PARQUET_OPTIONS) as writer:
            for part in (_copy(folder, base.name, copied) if base and copied else (), batches):
                for batch in filter(len, part):
                    writer.write_batch(batch)
            writer.add_key_value_metadata({FOOTER_KEY: encode_json(asdict(provenance))})
        job.lease.confirm()
    return name


def _copy(folder: Folder, name: str, sources: Iterable[Source]) -> Iterator[pa.RecordBatch]:
    locations = pa.array([source.location for source in sources])
    with open_parquet(folder, name) as parquet:
        for batch in parquet.iter_batches(_GROUP_ROWS):
            yield batch.filter(pc.is_in(batch["source"], locations))
