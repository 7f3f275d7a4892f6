"""Time `crmt ingest` and `crmt batch` on a PubMed file. Run it on an idle machine.

    python benchmarks/bulk.py ingest FILE
    python benchmarks/bulk.py engine FILE --model DIR
    python benchmarks/bulk.py workers FILE --model DIR
    python benchmarks/bulk.py growth FILE --model DIR

`ingest` times one core on the XML. `engine` does that, and sets one worker against `annotate_table`
on the same texts. `workers` sets one worker against two, in turns. `growth` sets the file against
ten copies of it, on two workers. The copies repeat the texts, which warms the annotator's word
caches: take the speed on distinct abstracts from `workers`.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

MIB = 2**20
COPIES = 10


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def crmt(*arguments: object) -> Usage:
    """Run a command. Its own process's CPU time and memory are sampled 20 times a second."""
    command = [sys.executable, "-m", "crmt", *map(str, arguments)]
    started, cpu, peak = time.perf_counter(), 0.0, 0
    with psutil.Popen(command) as process:
        while process.poll() is None:
            cpu, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        sys.exit(process.returncode)
    return Usage(time.perf_counter() - started, cpu, peak / MIB)


def batch(shards: Path, model: str, workers: int) -> dict[str, Any]:
    """Run it into a new folder, and print and return the report's figures."""
    with tempfile.TemporaryDirectory() as out:
        seconds = crmt("batch", shards, "-o", out, "--model", model, "--workers", workers).seconds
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
    runs = []
    for _ in range(repeats):
        shutil.rmtree(shards, ignore_errors=True)
        runs.append(crmt("ingest", file, "-o", shards))
    records = json.loads((shards / "_report.json").read_bytes())["records"]
    seconds, _, peak = statistics.median_low(runs)
    stored = sum(path.stat().st_size for path in shards.glob("*.parquet"))
    print(
        f"{records:,} records in {seconds:.1f} s, start-up included (median of {repeats}): "
        f"{records / seconds:,.0f}/s; peak {peak:.0f} MiB; shard {stored / MIB:.1f} MiB"
    )


def compare_with_engine(shards: Path, model: str) -> None:
    import pyarrow.parquet as pq

    from crmt import load

    crmt("annotate", "--model", model, "--text", "Compile the kernels.")
    worker = batch(shards, model, 1)["steady_documents_per_second"]
    annotator = load(model)
    annotator.annotate("Load the kernels.")
    records = pq.read_table(next(shards.glob("*.parquet"))).to_pydict()
    texts = [
        text for text, gone in zip(records["text"], records["deleted"], strict=True) if not gone
    ]
    started = time.perf_counter()
    annotator.annotate_table(texts)
    engine = len(texts) / (time.perf_counter() - started)
    print(f"annotate_table: {engine:,.0f} documents/s; a worker has {worker / engine:.0%} of that")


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
    parser.add_argument("benchmark", choices=["ingest", "engine", "workers", "growth"])
    parser.add_argument("file", type=Path, help="a PubMed XML file")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        shards = Path(scratch, "shards")
        is_repeated = options.benchmark in ("ingest", "engine")
        time_ingest(options.file, shards, options.repeats if is_repeated else 1)
        if options.benchmark == "engine":
            compare_with_engine(shards, options.model)
        elif options.benchmark == "workers":
            compare_workers(shards, options.model, options.repeats)
        elif options.benchmark == "growth":
            compare_sizes(shards, options.model)


if __name__ == "__main__":
    main()
