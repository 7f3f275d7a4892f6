"""The names of the most frequent concepts, which the network learns before any sentence."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crmt.baselines.furrer.dictionary import Dictionary
from crmt.components.training_set import TrainingSet
from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.ids import to_curie
from crmt.ontology.index import Index
from crmt.storage.folder import is_remote, open_folder

logger = logging.getLogger(__name__)

_CONCEPTS = 1000
# CHEBI's synonyms include formulas, and some concepts have a hundred.
_MOST_NAMES = 6
_LONGEST_NAME = 60
_FIRST_CELL = re.compile(r"""^[ \t"']*([^\s"',;#]+)""", re.MULTILINE)


def frequent_concepts(
    source: str | tuple[str, ...] | None, data: TrainingSet, dictionary: Dictionary
) -> list[int]:
    """The numbers in the index of the most frequent concepts, in order."""
    if source is not None:
        ids = _ranked_ids(source) if isinstance(source, str) else source
        if numbers := _first_known(ids, data.index):
            return numbers
    logger.log(
        logging.INFO if source is None else logging.WARNING,
        "%s: frequent_concepts names none of its concepts, so pretraining takes those that the "
        "dictionary finds most often in the training documents",
        data.name,
    )
    counts = Counter(dictionary.matches(data.batch, data.index).concepts.tolist())
    return [number for number, _ in counts.most_common(_CONCEPTS)]


def names_of(concepts: list[int], index: Index) -> list[tuple[str, int]]:
    """Each name with its concept. A name that several share goes to the one whose label it is,
    or else to the most frequent."""
    rows = index.concepts.take(np.array(concepts, np.int64)).to_pylist()
    owners: dict[str, int] = {}
    for concept, row in zip(concepts, rows, strict=True):
        owners.setdefault(row["label"], concept)
    for concept, row in zip(concepts, rows, strict=True):
        for name in sorted(row["synonyms"], key=len)[: _MOST_NAMES - 1]:
            owners.setdefault(name, concept)
    return [(name, concept) for name, concept in owners.items() if len(name) <= _LONGEST_NAME]


def _first_known(ids: Iterable[str], index: Index) -> list[int]:
    numbers = (index.number_of(to_curie(concept)) for concept in dict.fromkeys(ids))
    return list(dict.fromkeys(islice((each for each in numbers if each >= 0), _CONCEPTS)))


def _ranked_ids(location: str) -> list[str]:
    """Ids by frequency, from a file that lists them or from the output of `crmt batch`."""
    if not is_remote(location):
        path = Path(location).expanduser()
        if path.is_file():
            return _FIRST_CELL.findall("\n".join(read_text(path).splitlines()))
        location = str(path)
    folder, counts = open_folder(location), Counter[str]()
    names = [file.name for file in folder.files("mentions") if file.name.endswith(".parquet")]
    if not names:
        raise CrmtError(
            f"{location}: this is neither a file of ids nor the output of `crmt batch`. "
            "Check frequent_concepts in the recipe."
        )
    for name in names:
        try:
            with folder.open(name) as file:
                found = pq.ParquetFile(file).read(["concept"])["concept"].value_counts()
        except (OSError, KeyError, pa.ArrowException) as error:
            raise CrmtError(
                f"{folder.locate(name)}: its concepts cannot be read. Run `crmt batch` again."
            ) from error
        counts.update(dict(zip(*(each.to_pylist() for each in found.flatten()), strict=True)))
    return [concept for concept, _ in counts.most_common()]
