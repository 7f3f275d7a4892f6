"""Reading and checking a recipe."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from pydantic import Field, ValidationError, model_validator

from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.baselines.boguslav.concept_mapper import ConceptMapperSettings
from crmt.baselines.boguslav.crf.settings import CrfSettings
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.furrer.bert import CHOOSING_FOLD, BertSettings
from crmt.baselines.furrer.bilstm.settings import JointBiLstmSettings
from crmt.baselines.furrer.dictionary import DictionarySettings
from crmt.components.crf.detector import FastCrfSettings
from crmt.components.lookup import LookupSettings
from crmt.components.ranker.lexical import LexicalSettings
from crmt.components.ranker.settings import RankerSettings
from crmt.components.transformer.detector import TransformerSettings
from crmt.components.transformer.readings import FOLDS
from crmt.components.transformer.settings import EncoderSettings
from crmt.components.transformer.stacked import StackedSettings
from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.recipes.components import COMPONENTS, Component
from crmt.settings import Settings

_FOLDER = Path(__file__).parent
_Section = TypeVar("_Section", bound=Settings)
_PATH_SETTINGS = (
    ("encoder", "name"),
    ("detector", "elmo", "options"),
    ("detector", "elmo", "weights"),
    ("tagger", "word_vectors"),
    ("tagger", "frequent_concepts"),
)


DetectorSettings = (
    FastCrfSettings | LookupSettings | CrfSettings | BiLstmSettings | TransformerSettings
)
LinkerSettings = RankerSettings | LexicalSettings | ConceptMapperSettings | TranslationSettings
TaggerSettings = DictionarySettings | JointBiLstmSettings | BertSettings | StackedSettings


class Recipe(Settings):
    detector: DetectorSettings | None = Field(default=None, discriminator="name")
    linker: LinkerSettings | None = Field(default=None, discriminator="name")
    tagger: TaggerSettings | None = Field(default=None, discriminator="name")
    encoder: EncoderSettings | None = None
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.detector is None) == (self.linker is None) == (self.tagger is not None):
            raise ValueError("a recipe names a detector and a linker, or else a tagger")
        if any(component.reads_encoder for component in self.components) != bool(self.encoder):
            raise ValueError(
                "a recipe has an `encoder` section if, and only if, it uses a transformer; "
                "`encoder: {}` gives the defaults"
            )
        return self

    @property
    def components(self) -> list[Component]:
        sections = (self.detector, self.linker, self.tagger)
        return [COMPONENTS[section.name] for section in sections if section]

    @property
    def is_neural(self) -> bool:
        return bool(self.encoder) or any(component.is_neural for component in self.components)

    @property
    def is_ensemble(self) -> bool:
        return isinstance(self.tagger, JointBiLstmSettings)

    @property
    def learns_ids(self) -> bool:
        """Whether a term that is new to the ontology is out of its reach, or part of it."""
        if isinstance(self.linker, TranslationSettings):
            return self.linker.target == "id"
        if isinstance(self.tagger, BertSettings):
            return self.tagger.merge != "spans"
        return isinstance(self.tagger, JointBiLstmSettings)

    @property
    def blind_folds(self) -> tuple[int, ...]:
        """The folds that each need an encoder that did not see them."""
        if isinstance(self.tagger, BertSettings) and self.tagger.merge == "best":
            return (CHOOSING_FOLD,)
        is_ranked = isinstance(self.linker or self.tagger, RankerSettings | StackedSettings)
        return tuple(range(FOLDS)) if self.encoder and is_ranked else ()

    def file_stamps(self) -> list[tuple[str, int, int]]:
        """The size and time of each file that the settings name, such as word vectors."""
        paths = [path for _, _, path in _named_paths(self.model_dump(exclude={"encoder"}))]
        return [(str(path), path.stat().st_size, int(path.stat().st_mtime)) for path in paths]

    def with_full_paths(self) -> Self:
        """A cluster's workers have another working folder, and perhaps another home."""
        fields = self.model_dump()
        for section, key, path in _named_paths(fields):
            section[key] = str(path.resolve())
        return self.model_validate(fields)

    def with_encoder(self, choice: str) -> Self:
        """`choice` is an encoder's name or folder, or a YAML file of settings to change."""
        if not self.encoder:
            raise CrmtError("this recipe has no transformer. Leave --encoder out.")
        changes = {"name": choice}
        if Path(choice).suffix.lower() in (".yaml", ".yml"):
            changes = _read_yaml(Path(choice), EncoderSettings).model_dump(exclude_unset=True)
        encoder = self.encoder.model_copy(update=changes)
        return self.model_copy(update={"encoder": encoder}).with_full_paths()


def _named_paths(fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, Path]]:
    """Each file or folder here that a dumped recipe names, with its section and key."""
    for *parents, key in _PATH_SETTINGS:
        section = fields
        for parent in parents:
            section = section.get(parent) or {}
        if not isinstance(name := section.get(key), str):
            continue
        try:
            path = Path(name).expanduser()
        except RuntimeError:
            raise CrmtError(f"{name}: there is no such user. Your own home is ~/.") from None
        if path.exists():
            yield section, key, path


def read_recipe(name: str) -> Recipe:
    """A built-in recipe by its name, or a YAML file by its path."""
    built_in = {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise CrmtError(
            f"there is no recipe {name!r}. Give a YAML file, or: {', '.join(built_in)}."
        )
    return _read_yaml(path, Recipe).with_full_paths()


def _read_yaml(path: Path, kind: type[_Section]) -> _Section:
    try:
        return kind.model_validate(yaml.safe_load(read_text(path)))
    except yaml.YAMLError as error:
        raise CrmtError(f"{path}: this is not YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise CrmtError(f"{path}: {describe_faults(error)}.") from error


def describe_faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"
        for fault in error.errors()[:5]
    )
