"""What shards and batch output have in common: versioned JSON, checked Parquet, checksums."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crmt.errors import CrmtError
from crmt.executor import Item, Result
from crmt.storage.folder import File, Folder, StorageError

FORMAT = 1
"""The version of shards, batch output and their reports."""
FOOTER_KEY = b"crmt"
PARQUET_OPTIONS = {"compression": "zstd", "write_page_checksum": True}
DAMAGE = (OSError, ValueError, pa.ArrowException)
"""What reading a missing or damaged Parquet file raises."""

_THREADS = 16
_SCRATCH = re.compile(r"(^|/)\.[^/]*\.[0-9a-f]{12}\.partial$")


def encode_json(content: dict[str, Any], *, indent: int | None = None) -> bytes:
    return json.dumps({"format": FORMAT, **content}, indent=indent).encode() + b"\n"


def decode_json(encoded: bytes, location: str) -> dict[str, Any]:
    """Raises `ValueError` if it is damaged, and `CrmtError` if it is from a newer format."""
    content = json.loads(encoded)
    if not isinstance(content, dict) or not isinstance(version := content.pop("format", None), int):
        raise ValueError("it states no format version")
    if version > FORMAT:
        raise CrmtError(
            f"{location}: it has format {version}, and this crmt reads up to {FORMAT}. "
            "Upgrade crmt."
        )
    return content


@contextmanager
def open_parquet(folder: Folder, name: str, **options: Any) -> Iterator[pq.ParquetFile]:
    with folder.open(name) as file:
        yield pq.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True, **options
        )


def read_footer(parquet: pq.ParquetFile, location: str) -> dict[str, Any] | None:
    encoded = (parquet.metadata.metadata or {}).get(FOOTER_KEY)
    return decode_json(encoded, location) if encoded else None


def read_whole(folder: Folder, name: str) -> tuple[int, dict[str, Any] | None]:
    """A file's number of rows and its footer, once every page's checksum has been checked."""
    with open_parquet(folder, name) as parquet:
        rows = sum(map(len, parquet.iter_batches(use_threads=False)))
        return rows, read_footer(parquet, folder.locate(name))


def write_parquet(
    folder: Folder, name: str, table: pa.Table, *, footer: dict[str, Any] | None = None
) -> int:
    """Write a small table atomically, and return the file's size."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, **PARQUET_OPTIONS) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({FOOTER_KEY: encode_json(footer or {})})
    content = sink.getvalue()
    folder.write(name, content)
    return len(content)


def coalesced(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Small tables joined into fewer, since a Parquet writer keeps notes on each in memory."""
    waiting: list[pa.Table] = []
    size = 0
    for table in filter(len, tables):
        waiting.append(table)
        size += len(table)
        if size >= rows or len(waiting) == 200:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def checksum(folder: Folder, name: str) -> str:
    with folder.open(name) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def file_stem(location: str) -> str:
    """A file's name without extensions, odd characters or a start that would hide it."""
    name = location.rpartition("/")[2].lstrip("._").partition(".")[0]
    return re.sub(r"[^\w-]+", "-", name, flags=re.ASCII)[:60].strip("-_") or "shard"


def is_hidden(name: str) -> bool:
    """Whether Parquet readers skip it."""
    return any(part.startswith((".", "_")) for part in name.split("/"))


def is_scratch(file: File) -> bool:
    """Whether a killed writer left it."""
    return bool(_SCRATCH.search(file.name))


def source_order(location: str) -> tuple[list[str | int], list[str | int], str]:
    """Sorts input files from oldest to latest: by base name, then folder, numbers by value."""
    folder, _, name = location.rpartition("/")
    return _natural(name), _natural(folder), location


def _natural(text: str) -> list[str | int]:
    parts = re.split("([0-9]+)", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, a few items at a time, to hide the latency of S3 and network disks."""
    remaining = iter(items)
    with ThreadPoolExecutor(_THREADS) as pool:
        while some := list(islice(remaining, 4 * _THREADS)):
            yield from pool.map(function, some)


@contextmanager
def saved_at_end(save: Callable[[], None]) -> Iterator[None]:
    """Save however the block ends, without hiding the error that ended it."""
    try:
        yield
    except BaseException:
        with suppress(StorageError):
            save()
        raise
    save()


def reason(error: BaseException) -> str:
    """An exception in one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return " ".join(str(error).split()).rstrip(".")[:500] or type(error).__name__
