"""Time `crmt ingest` and `crmt batch` on a PubMed file. Run it on an idle machine.

    python benchmarks/bulk.py ingest FILE
    python benchmarks/bulk.py workers FILE --model DIR
    python benchmarks/bulk.py growth FILE --model DIR

`ingest` times one core on the XML. `workers` sets one worker against two, in turns. `growth` sets
the file against ten copies of it, on two workers. The copies repeat the texts, which warms the
annotator's word caches: take the speed on distinct abstracts from `workers`.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MIB = 2**20
COPIES = 10


def crmt(*arguments: object) -> None:
    command = [sys.executable, "-m", "crmt", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    if result.returncode:
        sys.exit(result.stderr)


def batch(shards: Path, model: str, workers: int) -> dict[str, Any]:
    """Run it into a new folder, and print and return the report's figures."""
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        crmt("batch", shards, "-o", out, "--model", model, "--workers", workers)
        seconds = time.perf_counter() - started
        run: dict[str, Any] = json.loads(Path(out, "report.json").read_bytes())["run"]
        stored = sum(path.stat().st_size for path in Path(out).glob("[dm]*/*.parquet"))
    peak = max(worker["peak_memory_bytes"] for worker in run["workers"])
    print(
        f"{run['documents']:,} documents, workers: {len(run['workers'])}; {seconds:.1f} s in all, "
        f"{run['steady_seconds']:.1f} s steady at {run['steady_documents_per_second']:,.0f}/s; "
        f"peak MiB: driver {run['driver_peak_memory_bytes'] / MIB:.0f}, worker {peak / MIB:.0f}; "
        f"output {stored / MIB:.1f} MiB",
        flush=True,
    )
    return run


def time_ingest(file: Path, shards: Path, repeats: int) -> None:
    times = []
    for _ in range(repeats):
        shutil.rmtree(shards, ignore_errors=True)
        started = time.perf_counter()
        crmt("ingest", file, "-o", shards)
        times.append(time.perf_counter() - started)
    records = json.loads((shards / "_report.json").read_bytes())["records"]
    seconds = statistics.median(times)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    stored = sum(path.stat().st_size for path in shards.glob("*.parquet"))
    print(
        f"{records:,} records in {seconds:.1f} s, start-up included (median of {repeats}): "
        f"{records / seconds:,.0f}/s; peak {peak / MIB:.0f} MiB; shard {stored / MIB:.1f} MiB"
    )


def compare_workers(shards: Path, model: str, repeats: int) -> None:
    ratios = []
    for _ in range(repeats):
        one, two = (batch(shards, model, n)["steady_documents_per_second"] for n in (1, 2))
        ratios.append(two / one)
    listed = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"two workers: {statistics.median(ratios):.2f} times one (median of {listed})")


def compare_sizes(shards: Path, model: str) -> None:
    small = batch(shards, model, 2)
    for shard in list(shards.glob("*.parquet")):
        for number in range(1, COPIES):
            shutil.copyfile(shard, shard.with_name(f"copy{number}-{shard.name}"))
    large = batch(shards, model, 2)
    growth = large["steady_seconds"] / small["steady_seconds"]
    print(f"{COPIES} times the input: {growth:.1f} times the steady time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=["ingest", "workers", "growth"])
    parser.add_argument("file", type=Path, help="a PubMed XML file")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        shards = Path(scratch, "shards")
        time_ingest(options.file, shards, options.repeats if options.benchmark == "ingest" else 1)
        if options.benchmark == "workers":
            compare_workers(shards, options.model, options.repeats)
        elif options.benchmark == "growth":
            compare_sizes(shards, options.model)


if __name__ == "__main__":
    main()
