"""The CRAFT corpus, in the layout of its release."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from crmt.corpora.gold import check_annotations, warn_of
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats.knowtator import read_knowtator
from crmt.ontology.selection import Selection
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import CORE, EXTENSIONS, SetRules, rules_of

FETCH_HINT = "`crmt fetch craft` gets a complete copy."


def is_craft(folder: Path) -> bool:
    return (folder / "concept-annotation").is_dir() and (folder / "articles").is_dir()


@dataclass(frozen=True)
class Craft:
    folder: Path
    replacement: tuple[str, Vocabulary] | None = None
    """The only set to use, and an ontology to use it with."""

    @property
    def sets(self) -> tuple[str, ...]:
        if self.replacement:
            return (self.replacement[0],)
        return tuple(name for name in CORE + EXTENSIONS if self._set_folder(name).is_dir())

    @property
    def default_sets(self) -> tuple[str, ...]:
        return tuple(name for name in self.sets if name in CORE) or self.sets

    @property
    def training_ids(self) -> tuple[str, ...]:
        return tuple(sorted(self._split("train") + self._split("dev")))

    @property
    def test_ids(self) -> tuple[str, ...]:
        return tuple(sorted(self._split("test")))

    def documents(self, set_name: str, ids: Iterable[str]) -> list[Document]:
        documents, faults = [], []
        for document_id in ids:
            text_path = self.folder / "articles" / "txt" / f"{document_id}.txt"
            if not text_path.is_file():
                raise CrmtError(
                    f"{self.folder} has no article {document_id!r}. "
                    f"Use the names of the text files in {text_path.parent}, without .txt."
                )
            text = self._read(text_path)
            path = self._set_folder(set_name) / "knowtator" / f"{document_id}.txt.knowtator.xml"
            sources = read_knowtator(self._existing(path)).values()
            # The release has one annotation without a span: nothing that a user could mend.
            annotations = [found for source in sources for found in source if found.spans]
            mentions, new_faults = check_annotations(annotations, text, set_name)
            documents.append(Document(document_id, text, mentions))
            faults += new_faults
        warn_of(faults, f"{set_name} annotations left out as faulty")
        return documents

    def treebank(self, ids: Iterable[str]) -> tuple[Path, ...]:
        folder = self.folder / "structural-annotation" / "dependency" / "conllu"
        paths = {path.name.split(".")[0]: path for path in sorted(folder.glob("*.conllu"))}
        return tuple(paths[each] for each in ids if each in paths)

    def _ontology_file(self, set_name: str) -> Path:
        folder = self._set_folder(set_name)
        for pattern in ("[!.]*.obo.zip", "[!.]*.obo"):
            if paths := sorted(path for path in folder.glob(pattern) if path.is_file()):
                return paths[0]
        raise CrmtError(f"{folder}: there is no ontology file here. {FETCH_HINT}")

    def rules(self, set_name: str) -> SetRules:
        return rules_of(set_name)

    def vocabulary(self, set_name: str) -> Vocabulary:
        rules = rules_of(set_name)
        listed = self._unused_classes(set_name)
        selection = Selection(
            prefixes=rules.prefixes,
            namespace=rules.namespace,
            extensions=bool(rules.extends),
            excluded_subtrees=rules.excluded_subtrees,
            # An extension set's list holds all of its core set's, which can so stand in for it.
            substitutes=listed or self._unused_classes(rules.extends or set_name),
            mirror_all=rules.mirrors_all and not listed,
        )
        if self.replacement:
            return replace(self.replacement[1], selection=selection)
        return Vocabulary((self._ontology_file(set_name),), selection)

    def _set_folder(self, set_name: str) -> Path:
        core = rules_of(set_name).extends
        own = Path(core, f"{core}+extensions") if core else Path(set_name, set_name)
        return self.folder / "concept-annotation" / own

    def _unused_classes(self, set_name: str) -> dict[str, tuple[str, ...]]:
        paths = sorted(self._set_folder(set_name).glob("unused_classes_*.txt"))
        rows = (line.split() for path in paths for line in self._read(path).splitlines())
        return {row[0]: tuple(row[1:]) for row in rows if row}

    def _split(self, name: str) -> list[str]:
        return self._read(self.folder / "articles" / "ids" / f"craft-ids-{name}.txt").split()

    def _read(self, path: Path) -> str:
        try:
            return self._existing(path).read_text(encoding="utf-8")
        except UnicodeDecodeError as error:
            raise CrmtError(f"{path}: this is not the release's UTF-8. {FETCH_HINT}") from error

    def _existing(self, path: Path) -> Path:
        if not path.is_file():
            raise CrmtError(f"{path}: the file is missing. {FETCH_HINT}")
        return path
