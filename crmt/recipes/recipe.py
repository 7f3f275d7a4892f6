"""Reading and checking a recipe."""

from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, ValidationError, model_validator

from crmt.components.transformer.readings import FOLDS
from crmt.components.transformer.settings import EncoderSettings
from crmt.errors import CrmtError
from crmt.formats._io.yaml_files import read_settings
from crmt.recipes.components import COMPONENTS, settings_union
from crmt.settings import ComponentSettings, Settings, describe_faults

_FOLDER = Path(__file__).parent

if TYPE_CHECKING:
    _Detector = ComponentSettings
    _Linker = ComponentSettings
    _Tagger = ComponentSettings
else:
    _Detector, _Linker, _Tagger = map(settings_union, ("detector", "linker", "tagger"))


class Recipe(Settings):
    detector: _Detector | None = Field(default=None, discriminator="name")
    linker: _Linker | None = Field(default=None, discriminator="name")
    tagger: _Tagger | None = Field(default=None, discriminator="name")
    encoder: EncoderSettings | None = None
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.detector is None) == (self.linker is None) == (self.tagger is not None):
            raise ValueError("a recipe names a detector and a linker, or else a tagger")
        if any(COMPONENTS[each.name].reads_encoder for each in self.sections) != bool(self.encoder):
            raise ValueError(
                "a recipe has an `encoder` section if, and only if, it uses a transformer; "
                "`encoder: {}` gives the defaults"
            )
        return self

    @property
    def sections(self) -> list[ComponentSettings]:
        return [each for each in (self.detector, self.linker, self.tagger) if each]

    @property
    def is_neural(self) -> bool:
        return bool(self.encoder) or any(COMPONENTS[each.name].is_neural for each in self.sections)

    @property
    def is_thread_safe(self) -> bool:
        return all(COMPONENTS[each.name].is_thread_safe for each in self.sections)

    @property
    def is_ensemble(self) -> bool:
        return any(COMPONENTS[each.name].is_ensemble for each in self.sections)

    @property
    def learns_ids(self) -> bool:
        return any(each.learns_ids for each in self.sections)

    @property
    def held_out_folds(self) -> tuple[int, ...]:
        """The folds that each need an encoder that did not see them."""
        if self.encoder and any(COMPONENTS[each.name].is_cross_fitted for each in self.sections):
            return tuple(range(FOLDS))
        return tuple(fold for each in self.sections for fold in each.held_out_folds)

    def file_stamps(self) -> list[tuple[str, int, int]]:
        """The size and time of each file that the settings name, such as word vectors."""
        paths = [path for _, _, path in self._paths(self.model_dump(exclude={"encoder"}))]
        return [(str(path), path.stat().st_size, int(path.stat().st_mtime)) for path in paths]

    def with_full_paths(self) -> Self:
        """A copy with absolute paths, since a cluster's workers have another working folder."""
        fields = self.model_dump(exclude_unset=True)
        for section, key, path in self._paths(fields):
            section[key] = str(path.resolve())
        return self.model_validate(fields)

    def with_defaults(self, sections: Mapping[str, Mapping[str, Any]]) -> Self:
        """With a set's own settings, by component, wherever this recipe states none."""
        fields = self.model_dump(exclude_unset=True)
        for key in ("detector", "linker", "tagger"):
            if section := getattr(self, key):
                fields[key] = {
                    **sections.get(section.name, {}),
                    **fields[key],
                    "name": section.name,
                }
        try:
            return self.model_validate(fields)
        except ValidationError as error:
            raise CrmtError(f"a set's own settings: {describe_faults(error)}.") from error

    def with_encoder(self, choice: str) -> Self:
        """A copy with another encoder: a name, a folder, or a YAML file of settings to change."""
        if not self.encoder:
            raise CrmtError("this recipe has no transformer. Leave --encoder out.")
        changes = {"name": choice}
        if Path(choice).suffix.lower() in (".yaml", ".yml"):
            changes = read_settings(Path(choice), EncoderSettings).model_dump(exclude_unset=True)
        encoder = self.encoder.model_copy(update=changes)
        return self.model_copy(update={"encoder": encoder}).with_full_paths()

    def _paths(self, fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, Path]]:
        """Each existing file or folder that the dumped `fields` name, with its section and key."""
        components = [COMPONENTS[each.name] for each in self.sections]
        for setting in ("encoder.name", *(f"{c.role}.{f}" for c in components for f in c.files)):
            *parents, key = setting.split(".")
            if not isinstance(name := value_at(fields, [*parents, key]), str):
                continue
            try:
                path = Path(name).expanduser()
            except RuntimeError:
                raise CrmtError(f"{name}: there is no such user. Your own home is ~/.") from None
            if path.exists():
                yield value_at(fields, parents), key, path


def value_at(fields: Any, keys: list[str]) -> Any:
    """The value in nested dictionaries, or None."""
    return reduce(lambda at, key: at.get(key) if isinstance(at, dict) else None, keys, fields)


def read_recipe(name: str) -> Recipe:
    """A built-in recipe by its name, or a YAML file by its path."""
    return read_settings(find_yaml(name, _FOLDER, "recipe"), Recipe).with_full_paths()


def find_yaml(name: str, folder: Path, kind: str) -> Path:
    """The built-in file of that name in `folder`, or else `name` as a path."""
    built_in = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if not (path := built_in.get(name, Path(name))).is_file():
        raise CrmtError(
            f"there is no {kind} {name!r}. Give a YAML file, or: {', '.join(built_in)}."
        )
    return path
