"""The S800 corpus: a table of mentions, a folder of abstracts, and lists of PMIDs as splits."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from crmt.corpora.annotated_files import AnnotatedText
from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.formats._io.standoff import Annotation


def read_s800(split: Path) -> Iterator[AnnotatedText]:
    """The abstracts that a file in the corpus's `split/` folder lists."""
    folder = split.parent.parent
    annotations = defaultdict(list)
    try:
        names = {row[1].removeprefix("PMID:"): row[0] for row in _rows(folder / "pubmedid.tsv")}
        for taxon, document, start, last, quote in _rows(table := folder / "S800.tsv"):
            spans = ((int(start), int(last) + 1),)
            annotation = Annotation(f"{table}, {document}", taxon, "", spans, quote, "Species")
            annotations[document.partition(":")[0]].append(annotation)
        listed = {pmid: names[pmid] for pmid in read_text(split).split()}
    except (LookupError, ValueError) as error:
        raise CrmtError(f"{folder}: S800's files do not fit ({error}). Get them again.") from error
    for pmid, name in listed.items():
        file = folder / "abstracts" / f"{name}.txt"
        yield AnnotatedText(pmid, read_text(file), annotations[name], file)


def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in read_text(path).splitlines() if line.strip()]
