"""Adding annotated documents to what a model's sets have learned, without their first corpus.

The detector and the trees stay. The documents' wordings join the set's memory, and their right
and wrong candidates its counts: those are what the trees have learned to go by.
"""

import logging
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from crmt.components.lookup import Lookup
from crmt.components.ranker.counts import merge_counts
from crmt.components.ranker.linker import Ranker
from crmt.components.training_set import TrainingSet, corpus_fingerprint
from crmt.corpora.annotated_files import AnnotatedText, read_annotated_texts
from crmt.corpora.gold import check_annotations, warn_of
from crmt.corpora.own_corpus import concept_names, merged_texts
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.standoff import Annotation
from crmt.ids import prefix
from crmt.model.folder import ModelUpdate, pack, updating
from crmt.model.manifest import SetEntry
from crmt.ontology.index import Index
from crmt.ontology.lexicon import merge_lexicons
from crmt.ontology.memory import save_memory
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.pipeline.loading import load_index, load_set
from crmt.sets import SetChoice, choose_sets
from crmt.storage.arrays import save_array
from crmt.training.train import read_marks

logger = logging.getLogger(__name__)

_WEIGHT = 2
"""A corrected document counts as this many of the first corpus's: it is closer to the user's."""


def add_documents(
    path: Path, model: str | Path, sets: SetChoice = None, encoding: str | None = None
) -> None:
    """By default, for each of the model's sets that the documents annotate."""
    if not path.exists():
        raise CrmtError(f"{path}: there is no such file or folder. Check the path.")
    texts = merged_texts(read_annotated_texts(path, "", None, encoding))
    with updating(model) as update:
        if not (entries := update.current.sets):
            raise CrmtError(f"{model}: there is no model to add to. `crmt build` makes one.")
        names = choose_sets(sets, list(entries), owner=f"the model {model}")
        indexes = {name: load_index(update.folder_of, entries[name].ontology) for name in names}
        gold = _gold(texts, indexes, others=set(entries) - set(names))
        annotated = [name for name in names if any(each.mentions for each in gold[name])]
        if not (annotated or (sets and texts)):
            raise CrmtError(f"{path}: no annotation here has an id of {', '.join(names)}.")
        for name in names if sets else annotated:
            _teach(name, entries[name], gold[name], update)


def _gold(
    texts: Sequence[AnnotatedText], indexes: Mapping[str, Index], others: set[str]
) -> dict[str, list[Document]]:
    """An annotation belongs to the set that its type names, or else to each that has its id."""
    gold: dict[str, list[Document]] = {name: [] for name in indexes}
    types, faults = {name.lower(): name for name in (*indexes, *others)}, []
    for text in texts:
        own: dict[str, list[Annotation]] = {name: [] for name in indexes}
        for annotation in text.annotations:
            stated = types.get(annotation.kind.lower())
            for concept in () if stated in others else concept_names(annotation.concept):
                found = {
                    name: known
                    for name in ([stated] if stated else indexes)
                    if (known := _known_id(indexes[name], concept))
                }
                faults += [] if found else [f"{annotation.place}: no set has the id {concept!r}"]
                for name, known in found.items():
                    own[name].append(annotation._replace(concept=known))
        for name, annotations in own.items():
            mentions, new_faults = check_annotations(annotations, text.text, name)
            gold[name].append(Document(text.id, text.text, mentions))
            faults += new_faults
    warn_of(faults, "annotations left out")
    return gold


def _known_id(index: Index, concept: str) -> str | None:
    """Its prefix may be missing, in another case, or joined by an underscore."""
    own = prefix(index.concepts["id"][0].as_py())
    local = re.sub(rf"(?i)^{re.escape(own)}[:_]", "", concept)
    numbers = (index.number_of(each) for each in (concept, f"{own}:{local}"))
    return next((index.concepts["id"][n].as_py() for n in numbers if n >= 0), None)


def _teach(name: str, entry: SetEntry, documents: Sequence[Document], update: ModelUpdate) -> None:
    from crmt.components.ranker.boosting import count_documents

    learned = entry.learned
    new = {corpus_fingerprint([each])[:16]: each for each in documents}
    new = {stamp: each for stamp, each in new.items() if stamp not in learned.added}
    if not new:
        logger.info("%s has learned from these documents already", name)
        return
    recogniser = None if entry.encoder else load_set(update.folder_of, entry)
    tagger = recogniser and recogniser.tagger
    if not (
        recogniser
        and isinstance(tagger, DetectAndLink)
        and isinstance(tagger.linker, Ranker)
        and not isinstance(tagger.detector, Lookup)
    ):
        raise CrmtError(
            f"{name} was not trained on a corpus with the `fast` recipe, so nothing can be added "
            "to it. Leave it out of --sets, or train it anew with --ontology."
        )
    data = TrainingSet.of(name, list(new.values()), recogniser.index)
    data.batch.mentions.update(read_marks(learned.reads, data.documents, update))
    memory = merge_lexicons([recogniser.lexicons.memory.entries, data.lexicons.memory.entries])
    data = replace(data, lexicons=recogniser.lexicons._replace(memory=memory))
    spans = tagger.detector.predict(data.batch, data.lexicons)
    shares = count_documents(data, spans, tagger.linker.setup)
    counts = merge_counts([tagger.linker.counts, *shares * _WEIGHT])

    def save(folder: Path) -> None:
        # The other files stay as they are, so that the part keeps its version.
        for file in learned.files:
            shutil.copyfile(source / file, folder / file)
        save_memory(folder, memory, data.index)
        save_array(folder, "tallies", counts.entries)

    source = update.folder_of(learned)
    packed = pack(f"{name}-learned", save)
    ids = tuple(dict.fromkeys([*learned.documents, *(each.id for each in data.documents)]))
    changes = {"folder": packed.folder, "files": packed.checksums, "documents": ids}
    part = learned.model_copy(update=changes | {"added": (*learned.added, *new)})
    update.put(name, entry.model_copy(update={"learned": part, "fingerprint": ""}), packed)
    logger.info("%s has learned from %d more documents", name, len(new))
