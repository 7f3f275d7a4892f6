"""Time a model beside OGER 1.5, on the same abstracts and the same ontologies.

    python benchmarks/versus_oger.py PUBMED_FILE --model MODEL

Each system runs in a new process, from plain texts to a file of mentions, and sees each abstract
once. Speed is abstracts per second of the process's CPU time; loading is timed apart. OGER is
installed into an environment of its own in the cache, unless --oger-python names one.
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any

Run = Callable[[list[str], Path], int]
TEXTS_AT_ONCE = 2000


def load_crmt(model: str) -> Run:
    import pyarrow.parquet as pq

    import crmt

    annotator = crmt.load(model)
    schema = annotator.annotate_table(["Ready."]).schema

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


def measure(system: str, data: str, texts_file: str) -> None:
    """Time one system, in a child process, and print its figures as JSON."""
    texts = json.loads(Path(texts_file).read_bytes())
    started = time.perf_counter()
    run = {"crmt": load_crmt, "oger": load_oger}[system](data)
    ready, cpu = time.perf_counter() - started, time.process_time()
    mentions = run(texts, Path(texts_file).with_name(system))
    speed = len(texts) / (time.process_time() - cpu)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"speed": speed, "ready": ready, "peak": peak, "mentions": mentions}))


def in_child(python: str, system: str, data: str, texts: Path) -> dict[str, Any]:
    command = [python, __file__, "--measure", system, data, str(texts)]
    figures: dict[str, Any] = json.loads(subprocess.check_output(command))
    print(
        f"{system}: {figures['speed']:,.0f} abstracts per core-second; "
        f"ready in {figures['ready']:.1f} s; peak {figures['peak']:,.0f} MiB; "
        f"{figures['mentions']:,} mentions",
        flush=True,
    )
    return figures


def write_terms(model: str, path: Path) -> None:
    """Every name and synonym that the model has, as OGER's term list."""
    from crmt.model.folder import checked_part, locate
    from crmt.model.manifest import read_manifest
    from crmt.ontology.index import Index

    folder, count = locate(model), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None, escapechar="\\"
        )
        for name, entry in read_manifest(folder).sets.items():
            concepts = Index.load(checked_part(folder, entry.ontology)).concepts
            for start in range(0, len(concepts), 10_000):
                for row in concepts.slice(start, 10_000).to_pylist():
                    for term in dict.fromkeys(filter(None, [row["label"], *row["synonyms"]])):
                        writer.writerow(["-", name, row["id"], term, row["label"], name])
                        count += 1
    print(f"{count:,} names and synonyms", flush=True)


def write_abstracts(source: Path, path: Path) -> None:
    from crmt.formats.reading import read_documents

    started = time.process_time()
    records = 0
    abstracts: dict[str, None] = {}
    for document in read_documents(source):
        records += 1
        if "\n" in document.text.strip():
            abstracts[document.text] = None
    speed = records / (time.process_time() - started)
    print(
        f"{len(abstracts):,} distinct abstracts; XML read at {speed:,.0f} records per core-second"
    )
    path.write_text(json.dumps(list(abstracts)), encoding="utf-8")


def oger_environment() -> str:
    from crmt.storage.cache import cache_folder

    python = cache_folder() / "oger-1.5" / "bin" / "python"
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "oger==1.5"], check=True)
    return str(python)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pubmed", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--oger-python", help="the Python of an environment that has OGER 1.5")
    arguments = parser.parse_args()
    oger = arguments.oger_python or oger_environment()
    # The first use after an install compiles the kernels, which is no part of being ready.
    load_crmt(arguments.model)
    with tempfile.TemporaryDirectory() as scratch:
        texts, terms = Path(scratch, "texts.json"), Path(scratch, "terms.tsv")
        write_abstracts(arguments.pubmed, texts)
        write_terms(arguments.model, terms)
        ours = in_child(sys.executable, "crmt", arguments.model, texts)
        theirs = in_child(oger, "oger", str(terms), texts)
    print(f"crmt is {ours['speed'] / theirs['speed']:.1f} times as fast as OGER")


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1:2] == ["--measure"] else main()
