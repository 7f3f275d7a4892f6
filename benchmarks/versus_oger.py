"""Time a model beside OGER 1.5 and ahocorasick-rs, on the same abstracts and the same names.

    python benchmarks/versus_oger.py PUBMED_FILE --model MODEL

Each system runs in a new process, and sees each abstract once. Speed is abstracts per second of the
process's CPU time. For the engine and the peers, loading is timed apart; for `crmt annotate` it is
included. The peers get the names of `--sets`. Unless they are installed, or --oger-python names an
environment that has them, they are put into one of their own in the cache.
"""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

Run = Callable[[list[str], Path], int]
TEXTS_AT_ONCE = 2000
PEERS = ("oger==1.5", "ahocorasick-rs")
FIRST_TEXT = "Shh and BRCA1 are expressed in the mouse retina."
FIRST_TEXT_RUNS = 5


class Usage(NamedTuple):
    output: bytes
    seconds: float
    cpu_seconds: float
    peak_mib: float


def load_crmt(model: str, sets: str) -> Run:
    import pyarrow.parquet as pq

    import crmt

    annotator = crmt.load(model, sets=sets)
    schema = annotator.annotate_table([FIRST_TEXT]).schema

    def run(texts: list[str], output: Path) -> int:
        count = 0
        with pq.ParquetWriter(output, schema, compression="zstd") as writer:
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                table = annotator.annotate_table(texts[start : start + TEXTS_AT_ONCE])
                writer.write_table(table)
                count += len(table)
        return count

    return run


def load_oger(terms: str) -> Run:
    """OGER's bare recogniser: its document objects and sentence splitter would only slow it."""
    from oger.ctrl.parameters import ERParams
    from oger.er.entity_recognition import AbbrevDetector

    settings = ERParams(
        path=terms, normalize="lowercase greektranslit stem-porter", abbrev_detection=True
    )
    recogniser = AbbrevDetector(config=settings)

    def run(texts: list[str], output: Path) -> int:
        count = 0
        with output.open("w", encoding="utf-8") as file:
            for number, text in enumerate(texts):
                recogniser.reset()
                for (start, end), entry in recogniser.recognize_entities(text):
                    kind, label, _, concept, _ = entry
                    words = text[start:end]
                    file.write(f"{number}\t{kind}\t{concept}\t{label}\t{start}\t{end}\t{words}\n")
                    count += 1
        return count

    return run


def load_ahocorasick(terms: str) -> Run:
    """Bare matching in lower case: it minds no word's bounds, and writes nothing."""
    from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

    with Path(terms).open(encoding="utf-8", newline="\n") as file:
        names = {row[3].lower() for line in file if len(row := line.split("\t")) > 3}
    matcher = AhoCorasick(
        filter(None, names), MatchKind.LeftmostLongest, False, Implementation.ContiguousNFA
    )
    return lambda texts, _: sum(len(matcher.find_matches_as_indexes(t.lower())) for t in texts)


def measure(system: str, documents: str, *data: str) -> None:
    """Time one system, in a child process, and print its figures as JSON."""
    texts = [json.loads(line)["text"] for line in Path(documents).read_bytes().splitlines()]
    loaders: dict[str, Callable[..., Run]]
    loaders = {"crmt": load_crmt, "oger": load_oger, "ahocorasick": load_ahocorasick}
    started = time.perf_counter()
    run = loaders[system](*data)
    ready, cpu = time.perf_counter() - started, time.process_time()
    mentions = run(texts, Path(documents).with_name(system))
    speed = len(texts) / (time.process_time() - cpu)
    print(json.dumps({"speed": speed, "ready": ready, "mentions": mentions}), flush=True)
    os._exit(0)  # Freeing millions of names takes long.


def write_terms(model: str, sets: str, path: Path) -> None:
    """Every name and synonym that these sets have, as OGER's term list."""
    from crmt.model.folder import checked_part, locate
    from crmt.model.manifest import read_manifest
    from crmt.ontology.index import Index
    from crmt.sets import choose_sets

    folder, count = locate(model), 0
    entries = read_manifest(folder).sets
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None, escapechar="\\"
        )
        for name in choose_sets(sets, list(entries), owner="the model"):
            concepts = Index.load(checked_part(folder, entries[name].ontology)).concepts
            for start in range(0, len(concepts), 10_000):
                for row in concepts.slice(start, 10_000).to_pylist():
                    for term in dict.fromkeys(filter(None, [row["label"], *row["synonyms"]])):
                        writer.writerow(["-", name, row["id"], term, row["label"], name])
                        count += 1
    print(f"{count:,} names and synonyms")


def write_abstracts(source: Path, most: int, scratch: Path) -> None:
    """The distinct ones: as JSON Lines, and as a folder of files."""
    from crmt.formats.reading import read_documents

    ids: dict[str, str] = {}
    for document in read_documents(source):
        if "\n" in document.text.strip() and len(ids) < most:
            ids[document.text] = document.id
    (scratch / "in").mkdir()
    with (scratch / "in.jsonl").open("w", encoding="utf-8") as file:
        for number, (text, own) in enumerate(ids.items()):
            print(json.dumps({"id": own, "text": text}), file=file)
            (scratch / "in" / f"{number}.txt").write_bytes(text.encode())
    print(f"{len(ids):,} distinct abstracts")


def prepare(source: str, most: str, model: str, sets: str, scratch: str) -> None:
    """In a child, since a process starts with its parent's peak of memory."""
    write_abstracts(Path(source), int(most), Path(scratch))
    write_terms(model, sets, Path(scratch, "terms.tsv"))


def peers_python() -> str:
    if find_spec("oger") and find_spec("ahocorasick_rs"):
        return sys.executable
    from crmt.storage.cache import cache_folder

    python = cache_folder() / "oger-1.5" / "bin" / "python"
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return str(python)


def usage_of(*command: object, **variables: str) -> Usage:
    started, environment = time.perf_counter(), os.environ | variables
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, env=environment
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    seconds, cpu = time.perf_counter() - started, used.ru_utime + used.ru_stime
    return Usage(
        output, seconds, cpu, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def time_first_text(annotate: list[object], scratch: Path) -> None:
    """With a copy of the package and an empty cache, as after an install; then as usual."""
    package = find_spec("crmt")
    assert package
    assert package.origin
    source, copy = Path(package.origin).parent, scratch / "install" / "crmt"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("kernels"))
    empty = {name: str(scratch / "cache") for name in ("CRMT_CACHE", "NUMBA_CACHE_DIR")}
    command = [*annotate, "--text", FIRST_TEXT]
    first = usage_of(*command, PYTHONPATH=str(copy.parent), PYTHONSAFEPATH="1", **empty)
    runs = [usage_of(*command).seconds for _ in range(FIRST_TEXT_RUNS)]
    print(
        f"A first text: {statistics.median(runs):.2f} s (median of {len(runs)}); "
        f"after an install, {first.seconds:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pubmed", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--sets", default="core", help="those to compare (default: core)")
    parser.add_argument("--abstracts", type=int, default=10**9, help="the most to use")
    parser.add_argument("--oger-python", help="the Python of an environment that has the peers")
    options = parser.parse_args()
    peers, model, sets = options.oger_python or peers_python(), options.model, options.sets
    annotate = [sys.executable, "-m", "crmt", "annotate", "--model", model]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        documents, terms = scratch / "in.jsonl", scratch / "terms.tsv"
        inputs = options.pubmed, options.abstracts, model, sets, scratch
        print(usage_of(sys.executable, __file__, "--prepare", *inputs).output.decode())
        # This compiles the kernels, if need be, which is no part of being ready.
        usage_of(*annotate, "--text", FIRST_TEXT)
        print("| | Abstracts per core-second | Times OGER | Peak MiB | |\n|---|---|---|---|---|")
        speeds = []

        def report(name: str, speed: float, used: Usage, note: str) -> None:
            speeds.append(speed)
            figures = f"{speed:,.0f} | {speed / speeds[0]:.1f} | {used.peak_mib:,.0f}"
            print(f"| {name} | {figures} | {note} |", flush=True)

        for name, python, system, *data in (
            ("OGER", peers, "oger", terms),
            ("ahocorasick-rs", peers, "ahocorasick", terms),
            (f"`annotate_table`, {sets} sets", sys.executable, "crmt", model, sets),
            ("`annotate_table`, all sets", sys.executable, "crmt", model, "all"),
        ):
            used = usage_of(python, __file__, "--measure", system, documents, *data)
            own = json.loads(used.output)
            note = f"Ready in {own['ready']:.1f} s; {own['mentions']:,} mentions"
            report(str(name), own["speed"], used, note)
        count = len(list((scratch / "in").iterdir()))
        annotate += ["--sets", sets]
        for name, source in (("JSON Lines", documents), ("a folder", scratch / "in")):
            used = usage_of(*annotate, source, "-o", scratch / "out.jsonl")
            note = f"{used.seconds:.1f} s by the clock"
            report(f"`crmt annotate`, from {name}", count / used.cpu_seconds, used, note)
        print()
        time_first_text(annotate, scratch)


if __name__ == "__main__":
    children: dict[str, Callable[..., None]] = {"--measure": measure, "--prepare": prepare}
    children[sys.argv[1]](*sys.argv[2:]) if children.keys() & sys.argv[1:2] else main()
