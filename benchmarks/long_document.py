"""Time one long document, and one ten times as long, each in a new process.

python benchmarks/long_document.py PUBMED_FILE --model DIR
"""

import argparse
import multiprocessing
import resource
import time
from pathlib import Path

import crmt
from crmt.formats.reading import read_documents

LENGTHS = (2_500_000, 25_000_000)


def measure(pubmed: Path, model: str, length: int) -> str:
    text = "\n\n".join(document.text for document in read_documents(pubmed))[:length]
    annotator = crmt.load(model)
    annotator.annotate("Ready.")
    started = time.process_time()
    mentions = len(annotator.annotate_table([text]))
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{len(text):,} characters: {seconds:.1f} s, peak {peak:.0f} MiB, {mentions:,} mentions"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pubmed", type=Path)
    parser.add_argument("--model", required=True)
    arguments = parser.parse_args()
    for length in LENGTHS:
        with multiprocessing.Pool(1) as pool:
            print(pool.apply(measure, (arguments.pubmed, arguments.model, length)))
