"""GSC+ as PhenoTagger gives it: a PMID, its text, a line for each mention, and an empty line."""

import re
from collections.abc import Iterator
from pathlib import Path

from crmt.corpora.annotated_files import AnnotatedText
from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.formats._io.standoff import Annotation


def read_gsc(path: Path) -> Iterator[AnnotatedText]:
    for block in re.split(r"(?:\r?\n){2,}", read_text(path).strip()):
        try:
            pmid, text, *lines = re.split(r"\r?\n", block)
            annotations = [
                Annotation(f"{path}, {pmid}", concept, "", ((int(start), int(end)),), quote)
                for start, end, quote, concept in (line.split("\t") for line in lines)
            ]
        except ValueError as error:
            raise CrmtError(f"{path}: {block[:30]!r} does not start a record of GSC+.") from error
        yield AnnotatedText(pmid.strip(), text, annotations, path)
