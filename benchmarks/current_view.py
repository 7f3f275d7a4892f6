"""Check and time `crmt export` on a synthetic batch output of PubMed's size.

    python benchmarks/current_view.py [--pmids 40000000]

Baseline files hold each PMID once. Update files revise, delete, restore and add PMIDs at random.
Two records in three have a mention, whose score tells which file it came from. Files are cut
into pieces as `crmt batch` cuts them. It needs about 3 GB in the temporary folder.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from bulk import crmt

from crmt.bulk.files import PARQUET_OPTIONS
from crmt.bulk.output import (
    DELETIONS,
    DOCUMENTS,
    MENTIONS,
    SCHEMAS,
    Entry,
    Manifest,
    Model,
    Tally,
    piece_file,
    shard_prefix,
)
from crmt.bulk.shards import Shard
from crmt.storage.folder import open_folder

FILE_RECORDS = 30_000
REVISED, ADDED, DELETED = 15_000, 4_300, 200
MODEL = Model("synthetic", "synthetic", ("CL",))
NO_MENTION = -1


def write_file(out: Path, number: int, pmids: np.ndarray, deletions: int) -> Entry:
    """The output for one input file, whose last `deletions` PMIDs are deleted."""
    # The shards' own order is not that of their sources.
    shard = Shard(f"{number * 7919 % 10007}.parquet", rows=len(pmids), deletions=deletions)
    rows = np.arange(len(pmids))
    deleted = rows >= shard.documents
    mentioned = has_mention(pmids, number) & ~deleted
    constants = {
        "version": 1,
        "year": 2020,
        "journal": "J",
        "metadata": None,
        "error": None,
        "source": f"/pubmed/pubmed26n{number:04}.xml.gz",
        "shard": shard.name,
        "set": "CL",
        "concept": "CL:0000540",
        "label": "neuron",
        "text": "neuron",
        "spans": [[0, 6]],
        "score": float(number),
        "sentence_start": 0,
        "sentence_end": 7,
    }
    table = pa.table(
        {name: pa.repeat(value, len(pmids)) for name, value in constants.items()}
        | {"doc_id": pmids, "row": rows, "mentions": mentioned}
    )
    for name, wanted in ((MENTIONS, mentioned), (DELETIONS, deleted), (DOCUMENTS, ~deleted)):
        typed = table.select(SCHEMAS[name].names).cast(SCHEMAS[name])
        for piece in range(shard.pieces):
            part = slice(*shard.bounds(piece))
            if name != DELETIONS or wanted[part].any():
                path = out / piece_file(name, shard_prefix(shard, MODEL), piece)
                pq.write_table(typed[part].filter(wanted[part]), path, **PARQUET_OPTIONS)
    return Entry(shard, Tally(shard.pieces, shard.documents, 0, deletions, int(mentioned.sum())))


def has_mention(pmids: np.ndarray, number: int) -> np.ndarray:
    return np.asarray((pmids + number) % 3 > 0)


def write_output(out: Path, total: int) -> tuple[np.ndarray, int]:
    """For each PMID, the file of its current mention; and the number of records."""
    for name in SCHEMAS:
        (out / name).mkdir(parents=True)
    random = np.random.default_rng(0)
    updates = max(2, total // 200_000)
    expected = np.full(total + updates * ADDED, NO_MENTION, np.int16)
    entries: list[Entry] = []

    def add(pmids: np.ndarray, deletions: int) -> None:
        number = len(entries)
        entries.append(write_file(out, number, pmids, deletions))
        expected[pmids] = np.where(has_mention(pmids, number), number, NO_MENTION)
        expected[pmids[len(pmids) - deletions :]] = NO_MENTION

    for start in range(0, total, FILE_RECORDS):
        add(np.arange(start, min(start + FILE_RECORDS, total)), 0)
    for known in range(total, len(expected), ADDED):
        changed = random.choice(known, REVISED + DELETED, replace=False)
        add(np.concatenate([np.arange(known, known + ADDED), changed]), DELETED)
    entries.sort(key=lambda entry: entry.shard.name)
    Manifest(MODEL, str(out), entries).save(open_folder(out))
    return expected, sum(entry.shard.rows for entry in entries)


def check(target: Path, expected: np.ndarray) -> int:
    found = np.full_like(expected, NO_MENTION)
    rows = 0
    for batch in pq.ParquetFile(target).iter_batches(columns=["doc_id", "score"]):
        found[batch["doc_id"].cast(pa.int64()).to_numpy()] = batch["score"].to_numpy()
        rows += len(batch)
    wrong = int((found != expected).sum())
    if wrong or rows != (expected != NO_MENTION).sum():
        sys.exit(f"WRONG: {wrong:,} PMIDs differ, in {rows:,} rows")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pmids", type=int, default=40_000_000, help="in the baseline")
    total = parser.parse_args().pmids
    with tempfile.TemporaryDirectory() as scratch:
        out, target = Path(scratch, "out"), Path(scratch, "mentions.parquet")
        expected, records = write_output(out, total)
        seconds, cpu, peak = crmt("export", out, "--format", "mentions", "-o", target)
        rows = check(target, expected)
    print(f"{len(expected):,} PMIDs in {records:,} records: all {rows:,} current mentions right")
    print(f"export: {seconds:.0f} s, {cpu:.0f} s of CPU, peak memory {peak:,.0f} MiB")


if __name__ == "__main__":
    main()
