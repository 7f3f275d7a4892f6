"""`crmt annotate`: documents in, mentions out, on this machine and without Ray."""

import logging
import os
import sys
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

import crmt
from crmt.cli import options
from crmt.cli.start_up import keep_pandas_from_arrow
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.decoding import without_surrogates
from crmt.formats._io.targets import Inputs, as_text, binary_output, identity
from crmt.formats.jsonl import to_json
from crmt.formats.reading import INPUT_FORMATS, STANDARD_INPUT, list_files, read_listed
from crmt.formats.writing import FORMATS, infer_format, write_batches, write_documents

if TYPE_CHECKING:
    from crmt.pipeline.annotator import Annotator

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOG_LINES = 15
# More would mostly wait for the parts that are Python, and each holds a batch in memory.
_MOST_THREADS = 4


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--text", metavar="TEXT", help="Annotate this text.")
@options.model_option
@options.sets_option
@options.min_scores_option
@options.overrides_option
@options.negation_option
@options.map_option
@options.mappings_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice([*FORMATS, "table"], case_sensitive=False),
    metavar="FORMAT",
    help=f"{', '.join(FORMATS)} or table. "
    "Default: by the extension of -o; a table on a terminal; else jsonl.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="PATH",
    help="The file to write, or the folder for bionlp, brat and uima-cas. "
    "Default: standard output.",
)
@click.option(
    "--input-format",
    type=click.Choice(INPUT_FORMATS, case_sensitive=False),
    metavar="FORMAT",
    help=f"{', '.join(INPUT_FORMATS)}. Default: told from each file's content.",
)
@options.encoding_option
@click.option("--id-column", metavar="NAME", help="The column or JSON field that holds the id.")
@click.option(
    "--text-column", metavar="NAME", help="The one that holds the text, or several: title,notes."
)
@click.option(
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help=f"The cores to use for large files. Default: all, up to {_MOST_THREADS}.",
)
@click.option(
    "--explain", is_flag=True, help="Show each mention's candidate concepts, and why one won."
)
def command(
    paths: Sequence[Path],
    text: str | None,
    model: str | None,
    sets: str | None,
    min_score: float | dict[str, float] | None,
    overrides: Path | None,
    negation: bool,
    map_to: str | None,
    mappings: Path | None,
    output_format: str | None,
    output: Path | None,
    threads: int | None,
    explain: bool,
    **reading: Any,
) -> None:
    """Find concept mentions in text, files or folders.

    PATH is a file, a folder or an archive, or - for standard input: plain text, HTML, Word, PDF,
    PubMed XML or .nbib, RIS, EndNote, BibTeX, Web of Science, JATS, BioC, PubTator, UIMA CAS, JSON
    Lines, CSV, TSV, Excel or Parquet, compressed or not.

    \b
    crmt annotate --text "Shh is expressed in the mouse retina."
    crmt annotate abstracts.nbib -o mentions.html
    """
    target = None if output == Path("-") else output
    if output_format is None:
        output_format = "table" if target is None and sys.stdout.isatty() else infer_format(target)
    if explain and output_format not in ("table", "jsonl"):
        raise CrmtError(f"{output_format} cannot hold --explain. Use --format table or jsonl.")
    if not paths and text is None:
        if sys.stdin is None or sys.stdin.isatty():
            raise CrmtError("there is nothing to annotate. Name a file or folder, or give --text.")
        paths = [STANDARD_INPUT]
    files = _input_files(paths, to_stdout=target is None)
    inputs: list[Path | IO[Any]] = [sys.stdin if each == STANDARD_INPUT else each for each in files]
    inputs += filter(None, (overrides, mappings))
    if model is not None and Path(model).is_dir():
        inputs += Path(model).rglob("*")

    # Reading ahead would hold back the answers to a pipe.
    threads = threads or (1 if STANDARD_INPUT in files else min(_cores(), _MOST_THREADS))
    keep_pandas_from_arrow()
    annotator = crmt.load(
        model,
        sets=sets,
        min_score=min_score,
        overrides=overrides,
        negation=negation,
        map_to=map_to,
        mappings=mappings,
    )
    typed = [] if text is None else [Document("text", without_surrogates(text))]
    documents = chain(typed, read_listed(files, set(paths) if files else (), **reading))
    with closing(_with_progress(documents, target)) as counted:
        if explain:
            records = (_explained(document, annotator, bool(overrides)) for document in counted)
            _print(records, output_format, target, Inputs(inputs))
        elif output_format == "table":
            records = (document.to_dict() for document in annotator.annotate_many(counted))
            _print(records, output_format, target, Inputs(inputs))
        else:
            if output_format == "jsonl":
                batches = annotator.annotate_batches(counted, threads=threads)
                count = write_batches(batches, target, inputs=inputs)
            else:
                count = write_documents(
                    annotator.annotate_many(counted, threads=threads),
                    output_format,
                    target,
                    sets=annotator.sets,
                    inputs=inputs,
                    further=["negated"] * negation + ["mapped"] * (map_to is not None),
                )
            if target is not None or count == 0:
                noun = "document" if count == 1 else "documents"
                logger.info("wrote %s %s to %s", f"{count:,}", noun, target or "standard output")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _input_files(paths: Iterable[Path], *, to_stdout: bool) -> list[Path]:
    """Lists everything first, so that a mistyped path is reported before any work is done."""
    redirected = identity(sys.stdout) if to_stdout else None
    files = []
    for path in paths:
        for file in list_files(path):
            if redirected is None or identity(file) != redirected:
                files.append(file)
            elif file == path:
                raise CrmtError(f"{path}: this input is also the output. Write to another file.")
    return files


def _explained(document: Document, annotator: "Annotator", has_overrides: bool) -> dict[str, Any]:
    record = document.to_dict()
    for key in ("mentions", "blocked")[: 1 + has_overrides]:
        record[key] = [
            each.mention.to_dict() | {"candidates": [one._asdict() for one in each.candidates]}
            for each in annotator.explain(document.text, blocked=key == "blocked")
        ]
    return record


def _print(
    records: Iterable[dict[str, Any]], output_format: str, target: Path | None, inputs: Inputs
) -> None:
    with binary_output(target, inputs) as output, as_text(output) as file:
        if output_format == "table":
            from crmt.cli.mention_table import print_tables  # rich is slow to import

            print_tables(records, file)
        else:
            file.writelines(to_json(record) + "\n" for record in records)


def _with_progress(
    documents: Iterable[Document], target: Path | None
) -> Generator[Document, None, None]:
    if target is None and sys.stdout.isatty():
        yield from documents  # the results themselves show the progress
    elif sys.stderr.isatty():
        from rich import console, progress  # rich is slow to import

        count = "Annotating: {task.completed:,.0f} documents"
        columns = (progress.SpinnerColumn(), count, progress.TimeElapsedColumn())
        settings: Any = {"console": console.Console(stderr=True), "redirect_stdout": False}
        with progress.Progress(*columns, transient=True, **settings) as spinner:
            yield from spinner.track(documents)
    else:
        last_line = time.monotonic()
        for done, document in enumerate(documents):
            if time.monotonic() - last_line >= _SECONDS_BETWEEN_LOG_LINES:
                logger.info("documents so far: %s", f"{done:,}")
                last_line = time.monotonic()
            yield document
