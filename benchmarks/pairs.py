"""Check and time `crmt query --pairs` on a synthetic batch output.

    python benchmarks/pairs.py [--documents 10000000] [--keep FOLDER]

Each document has 8 sentences and 15 mentions: 4 of 12,000 diseases, 2 of 2,500 cell types and 9 of
two other sets. Concepts follow Zipf's law. The output takes about 2 GB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from bulk import crmt

from crmt.bulk import output
from crmt.bulk.files import PARQUET_OPTIONS
from crmt.bulk.shards import Shard
from crmt.storage.folder import open_folder

CONCEPTS = {"DISEASE": 12_000, "CL": 2_500, "CHEMICAL": 50_000, "GENE": 50_000}
SLOTS = np.repeat(np.arange(4), [4, 2, 5, 4])
"""The set of each of a document's mentions."""
SIZES = np.array(list(CONCEPTS.values()))
IDS = pa.array([f"{name}:{n:06}" for name, size in CONCEPTS.items() for n in range(size)])
MODEL = output.Model("synthetic", "synthetic", tuple(CONCEPTS))
SHARD_ROWS = 30_000
EXPECTED = "expected.txt"


def write_piece(out: Path, shard: Shard, piece: int, first_id: int) -> int:
    """Return the number of (document, pair) in which a disease and a cell type share a sentence."""
    random = np.random.default_rng([first_id, piece])
    rows = np.arange(*shard.bounds(piece))
    shape = len(rows), len(SLOTS)
    concepts = (
        (SIZES[SLOTS] ** random.random(shape)).astype(int) - 1 + (SIZES.cumsum() - SIZES)[SLOTS]
    )
    sentences = random.integers(0, 8, shape)
    starts = (200 * sentences + 12 * np.arange(len(SLOTS))).ravel()
    bounds = pa.FixedSizeListArray.from_arrays(np.stack([starts, starts + 9], 1).ravel(), 2)
    common = {"version": 1, "journal": "J", "metadata": None, "error": None, "mentions": len(SLOTS)}
    common |= {"source": shard.name, "shard": shard.name}
    documents = pa.table(
        {name: pa.repeat(value, len(rows)) for name, value in common.items()}
        | {"doc_id": rows + first_id, "row": rows, "year": random.integers(1980, 2026, len(rows))}
    )
    ids = IDS.take(concepts.ravel())
    own = {
        "set": pa.array(CONCEPTS).take(np.tile(SLOTS, len(rows))),
        **dict.fromkeys(("concept", "label", "text"), ids),
        "spans": pa.FixedSizeListArray.from_arrays(bounds, 1),
        "score": random.random(len(ids)).round(2),
        "sentence_start": 200 * sentences.ravel(),
        "sentence_end": 200 * sentences.ravel() + 199,
    }
    documents = documents.select(output.SCHEMAS["documents"].names).cast(
        output.SCHEMAS["documents"]
    )
    owners = documents.select(["doc_id", "version", "shard", "row"]).take(
        np.arange(len(ids)) // shape[1]
    )
    mentions = pa.table(own | dict(zip(owners.column_names, owners.columns, strict=True)))
    for name, table in (("documents", documents), ("mentions", mentions)):
        path = out / output.piece_file(name, output.shard_prefix(shard, MODEL), piece)
        schema = output.SCHEMAS[name]
        pq.write_table(table.select(schema.names).cast(schema), path, **PARQUET_OPTIONS)
    row, a, b = np.nonzero(sentences[:, :4, None] == sentences[:, None, 4:6])
    return len(np.unique((row * len(IDS) + concepts[row, a]) * len(IDS) + concepts[row, 4 + b]))


def write_output(out: Path, total: int) -> None:
    for folder in ("documents", "mentions", "concepts"):
        (out / folder).mkdir(parents=True)
    for name in CONCEPTS:
        ids = IDS.filter(pc.starts_with(IDS, f"{name}:"))
        # Each concept has ten children.
        parents = [[ids[(n - 1) // 10].as_py()] if n else [] for n in range(len(ids))]
        table = pa.table({"id": ids, "label": ids, "parents": parents})
        pq.write_table(table, out / output.concept_file(name))
    entries, expected = [], 0
    for first in range(0, total, SHARD_ROWS):
        shard = Shard(f"{first:09}.parquet", rows=min(SHARD_ROWS, total - first))
        expected += sum(write_piece(out, shard, piece, first) for piece in range(shard.pieces))
        entries.append(output.Entry(shard, output.Tally(shard.pieces, shard.rows)))
    output.Manifest(MODEL, str(out), entries).save(open_folder(out))
    (out / EXPECTED).write_text(str(expected), encoding="ascii")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--documents", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="where to keep the output, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, result = options.keep or Path(scratch, "out"), Path(scratch, "pairs.parquet")
        if not out.exists():
            write_output(out, options.documents)
        for flags in ([], ["--by", "year", "--association"]):
            seconds, cpu, peak = crmt("query", out, "--pairs", "DISEASE,CL", *flags, "-o", result)
            documents = pq.read_table(result, columns=["documents"])["documents"]
            if pc.sum(documents).as_py() != int((out / EXPECTED).read_bytes()):
                sys.exit("WRONG: the counts do not add up to those that were planted")
            print(
                f"{' '.join(flags) or 'plain'}: {len(documents):,} rows in {seconds:.0f} s, "
                f"{cpu:.0f} s of CPU, peak memory {peak:,.0f} MiB",
                flush=True,
            )


if __name__ == "__main__":
    main()
