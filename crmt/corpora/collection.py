"""Several corpora that teach sets together, as a description lists them."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from crmt.corpora.annotated_files import AnnotatedText, read_annotated_texts
from crmt.corpora.description import (
    GENERAL,
    SPLITS,
    CorpusDescription,
    Description,
    Split,
    read_description,
)
from crmt.corpora.gold import check_annotations, warn_of
from crmt.corpora.gsc import read_gsc
from crmt.corpora.s800 import read_s800
from crmt.document import NO_ID, Document, Mention
from crmt.errors import CrmtError
from crmt.ontology.selection import Selection
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import GROUPS, SetRules

logger = logging.getLogger(__name__)

_SEVERAL_IDS = re.compile(r"[|+;,]")
_SPECIES_TAIL = re.compile(r"\(tax:\d+\)", re.IGNORECASE)
_warn_once = cache(warn_of)
_READERS = {"s800": read_s800, "gsc": read_gsc}


@dataclass(frozen=True)
class Collection:
    description: Description
    folder: Path
    """The description's paths start here."""
    texts: Mapping[str, Mapping[Split, tuple[AnnotatedText, ...]]]
    """By corpus and split."""

    @property
    def sets(self) -> tuple[str, ...]:
        return tuple(self.description.sets)

    @property
    def default_sets(self) -> tuple[str, ...]:
        return self.sets

    @cached_property
    def training_ids(self) -> tuple[str, ...]:
        """The corpora share documents, so one that any of them tests on teaches nothing."""
        return self.ids_of("train", "dev", without=("test",))

    @cached_property
    def test_ids(self) -> tuple[str, ...]:
        return self.ids_of("test")

    def ids_of(self, *splits: Split, without: Iterable[Split] = ()) -> tuple[str, ...]:
        """The documents that some corpus has in these splits, and none in those."""
        ids = {text.id for own in self.texts.values() for split in splits for text in own[split]}
        return tuple(sorted(ids.difference(*map(self.ids_of, without))))

    def check_training(self, ids: Iterable[str] | None) -> None:
        """Refuse a test document among those named, and say how many the default leaves out."""
        if tested := set(self.test_ids).intersection(ids or ()):
            raise CrmtError(
                f"{min(tested)} is in a corpus's test split, which no training may see. Leave it "
                f"out, and the {len(tested) - 1} others like it."
            )
        if shared := set(self.test_ids).intersection(self.ids_of("train", "dev")):
            logger.info("leaving out %d documents that another corpus tests on", len(shared))

    def documents(self, set_name: str, ids: Iterable[str]) -> list[Document]:
        """Of corpora that share a document, the one listed first gives its mentions."""
        ids, found = list(ids), dict[str, Document]()
        if unknown := set(ids).difference(self.ids_of(*SPLITS)):
            raise CrmtError(f"{self.folder}: no corpus has the document {min(unknown)!r}.")
        for corpus in self.corpora_of(set_name):
            wanted = set(ids).difference(found)
            texts = (text for own in self.texts[corpus].values() for text in own)
            unmarked = self.description.corpora[corpus].unmarked
            for each in self._gold(corpus, set_name, (t for t in texts if t.id in wanted)):
                found.setdefault(each.id, _completed(each, set_name, unmarked))
        return [found[each] for each in ids if each in found]

    def corpora_of(self, set_name: str) -> list[str]:
        return [name for name, own in self.description.corpora.items() if set_name in own.annotates]

    def gold(self, corpus: str, set_name: str, split: Split) -> list[Document]:
        """One corpus's split, as its annotators marked it."""
        texts = {text.id: text for text in self.texts[corpus][split]}
        return self._gold(corpus, set_name, texts.values())

    def treebank(self, ids: Iterable[str]) -> tuple[Path, ...]:
        return ()

    def rules(self, set_name: str) -> SetRules:
        return self.description.sets[set_name]

    def vocabulary(self, set_name: str) -> Vocabulary:
        own = self.rules(set_name)
        selection = Selection(
            own.prefixes,
            own.namespace,
            excluded_subtrees=own.excluded_subtrees,
            subtrees=own.subtrees,
            capitalised=own.capitalised,
            variants=own.variants,
        )
        return Vocabulary(vocabulary_files(set_name, own, self.folder), selection)

    def _gold(self, corpus: str, set_name: str, texts: Iterable[AnnotatedText]) -> list[Document]:
        own = self.description.corpora[corpus]
        types = {each.lower() for each in own.annotates[set_name]}
        prefixes = {"": self.description.sets[set_name].bare_prefix, **own.prefixes}
        documents, faults = [], []
        for text in texts:
            annotations = [
                annotation._replace(concept=concept)
                for annotation in text.annotations
                if types & {"*", annotation.kind.lower()}
                for concept in _ids_in(annotation.concept, annotation.kind, prefixes)
            ]
            mentions, new_faults = check_annotations(annotations, text.text, set_name)
            documents.append(Document(text.id, text.text, mentions))
            faults += new_faults
        _warn_once(
            tuple(faults), f"{set_name} annotations of {corpus} left out because of wrong offsets"
        )
        return documents


def find_description(path: Path, sets: str | None, *, is_own: bool) -> Path | None:
    """The YAML file that `path` is, or the packaged one if it is a folder of general corpora."""
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        return path
    named = {word.strip().upper() for word in (sets or "").split(",")}
    is_general = (path / "corpora").is_dir() or named & {"GENERAL", *GROUPS["general"]}
    return GENERAL if is_general and not is_own else None


def read_collection(path: Path, folder: Path, encoding: str | None = None) -> Collection:
    description, folder = read_description(path), folder.resolve()
    hint = "`crmt fetch general` gets them." if path == GENERAL else f"Check {path}."
    corpora = description.corpora
    stated = [name for own in corpora.values() for split in SPLITS for name in getattr(own, split)]
    # A missing test split would let its documents into training.
    if missing := [name for name in stated if not (folder / name).exists()]:
        raise CrmtError(f"{folder}: it lacks {', '.join(missing)}. {hint}")
    texts = {name: _read_splits(own, folder, encoding) for name, own in corpora.items()}
    for name, own in corpora.items():
        kinds = {
            a.kind.lower() for split in texts[name].values() for t in split for a in t.annotations
        }
        for types in own.annotates.values():
            if (kinds | {"*"}).isdisjoint(map(str.lower, types)):
                raise CrmtError(
                    f"{path}: {name} has no annotation of the type {types[0]}. Its types are "
                    f"{', '.join(sorted(kinds)) or 'none'}; '*' stands for all."
                )
    return Collection(description, folder, texts)


def vocabulary_files(set_name: str, rules: SetRules, folder: Path) -> tuple[Path, ...]:
    files = []
    for pattern in rules.vocabulary:
        path = folder / pattern
        if not (found := sorted(path.parent.glob(path.name))):
            raise CrmtError(f"{path}: there is no such file, and {set_name} needs it.")
        files += [file for file in found if not file.name.startswith(".")]
    return tuple(files)


def _read_splits(
    corpus: CorpusDescription, folder: Path, encoding: str | None
) -> dict[Split, tuple[AnnotatedText, ...]]:
    def read(name: str) -> Iterator[AnnotatedText]:
        if corpus.format in _READERS:
            return _READERS[corpus.format](folder / name)
        return read_annotated_texts(folder / name, "", None, encoding)

    texts = {s: tuple(text for name in getattr(corpus, s) for text in read(name)) for s in SPLITS}
    if step := corpus.dev_every:
        texts["dev"] += texts["train"][::step]
        texts["train"] = tuple(text for n, text in enumerate(texts["train"]) if n % step)
    return texts


def _ids_in(stated: str, kind: str, prefixes: Mapping[str, str]) -> list[str]:
    """Readers give an annotation that has no id its type in place of one."""
    ids = []
    for name in map(str.strip, _SEVERAL_IDS.split(_SPECIES_TAIL.sub("", stated))):
        if name not in ("", "-", "-1", kind):
            prefix, _, local = name.rpartition(":")
            prefix = prefixes.get(prefix, prefix)
            ids.append(f"{prefix}:{local}" if prefix else local)
    return ids or [NO_ID]


def _completed(document: Document, name: str, unmarked: Mapping[str, Iterable[str]]) -> Document:
    """With the mentions that its corpus passes over, so that it does not teach against them."""
    mentions = list(document.mentions)
    for concept, words in unmarked.items():
        for word in re.finditer(rf"(?i)\b({'|'.join(map(re.escape, words))})\b", document.text):
            if not any(m.start < word.end() and word.start() < m.end for m in mentions):
                mentions.append(Mention(name, concept, "", (word.span(),), word[0]))
    return replace(document, mentions=tuple(sorted(mentions, key=lambda each: each.spans)))
