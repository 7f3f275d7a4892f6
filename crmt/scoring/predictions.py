"""Another system's output: `DIR/<SET>/<id>.bionlp`, as in the shared task."""

import logging
from collections.abc import Sequence
from pathlib import Path

from crmt.corpora.gold import as_stated, check_annotations, warn_of
from crmt.document import Document, Mention
from crmt.errors import CrmtError
from crmt.formats._io.file_names import safe_name
from crmt.formats.bionlp import read_mentions
from crmt.scoring.metric import Scorer

logger = logging.getLogger(__name__)


def set_folders(folder: Path, sets: Sequence[str]) -> dict[str, Path]:
    """The folder of each of `sets` that has one, whatever its letter case."""
    folders = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    if found := {name: folders[name.lower()] for name in sets if name.lower() in folders}:
        return found
    raise CrmtError(
        f"{folder}: it has no folder named for a set of the corpus ({', '.join(sets)}). "
        "Lay the predictions out as DIR/<SET>/<id>.bionlp."
    )


def read_predictions(
    folder: Path, gold: Sequence[Document], set_name: str, scorer: Scorer
) -> dict[str, list[Mention]]:
    """The mentions of each document that has a file. Doubtful ones are kept, with a warning."""
    predictions, misplaced, unknown = {}, [], []
    for document in gold:
        path = folder / f"{safe_name(document.id)}.bionlp"
        if not path.is_file():
            continue
        mentions = predictions[document.id] = read_mentions(path, document.text, set_name)
        stated = (as_stated(mention, str(path)) for mention in mentions)
        misplaced += check_annotations(stated, document.text, set_name)[1]
        unknown += [
            f"{path}: {each.concept}" for each in mentions if not scorer.knows(each.concept)
        ]
    if not predictions:
        raise CrmtError(
            f"{folder}: it has no file for any of the {len(gold)} documents, such as "
            f"{safe_name(gold[0].id)}.bionlp. List the documents that it covers with --documents."
        )
    if missing := len(gold) - len(predictions):
        fate = "are skipped" if scorer.official else "count as empty"
        logger.warning(
            "%s: %d of %d documents have no file, and %s", folder, missing, len(gold), fate
        )
    warn_of(misplaced, f"{set_name} predictions whose offsets do not fit the text")
    fate = "dropped" if scorer.official else "kept"
    warn_of(unknown, f"{set_name} predictions whose id is not in the ontology ({fate})")
    return predictions
