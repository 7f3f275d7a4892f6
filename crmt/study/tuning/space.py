"""Reading and checking a search space."""

import math
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, ValidationError, model_validator

from crmt.errors import CrmtError
from crmt.formats._io.yaml_files import read_yaml
from crmt.jit.types import Mask
from crmt.recipes.components import COMPONENTS
from crmt.recipes.recipe import Recipe, find_yaml, read_recipe, value_at
from crmt.settings import Settings, describe_faults
from crmt.study.tuning.distributions import Distribution

Values = dict[str, Any]
"""Settings by their path in a recipe, such as `detector.l1`."""
FileName = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
Metric = Literal["span_f1", "macro_f1", "micro_f1", "concept_f1"]
Variation = Annotated[
    Annotated[list[Any], Field(min_length=1), Tag("list")]
    | Annotated[Distribution, Tag("distribution")],
    Discriminator(lambda given: "distribution" if isinstance(given, dict | Settings) else "list"),
]

# The wheel carries the spaces inside this package. A checkout has them at its top.
_FOLDERS = (Path(__file__).with_name("tune_spaces"), Path(__file__).parents[3] / "tune_spaces")
_DETECTORS = tuple(name for name, each in COMPONENTS.items() if each.tuned)
_MOST_TRIALS = 10_000


class Validation(Settings):
    """Splits by whole documents, so that no article is on both sides."""

    folds: int | None = Field(default=None, ge=2)
    held_out: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if (self.folds is None) == (self.held_out is None):
            raise ValueError("give either folds or held_out")
        return self

    def __str__(self) -> str:
        if self.folds:
            return f"{self.folds}-fold cross-validation"
        return f"{self.held_out:.0%} of the documents held out"

    def splits(self, documents: int) -> list[Mask]:
        """For each round, whether each document is held out."""
        if documents < (self.folds or 2):
            raise CrmtError(f"{documents} documents are too few for {self}. Give more.")
        numbers = np.arange(documents)
        if self.folds:
            return [numbers % self.folds == fold for fold in range(self.folds)]
        count = min(max(round((self.held_out or 0) * documents), 1), documents - 1)
        return [np.isin(numbers, numbers[:count] * documents // count)]


class EarlyStopping(Settings):
    enabled: bool = False
    after: int = Field(default=1, ge=1)
    """The fold or epoch at which trials are first compared."""
    factor: int = Field(default=3, ge=2)


class Resources(Settings):
    cpus: float = Field(default=1, gt=0)
    memory: float = Field(default=1, ge=0)
    """In GiB."""
    gpus: float = Field(default=0, ge=0)
    """On nodes that have any."""


class Variant(Settings):
    """One more recipe to write: the best trial that has `among`, changed by `set`."""

    set: Values = Field(default_factory=dict)
    among: Values = Field(default_factory=dict)


class Space(Settings):
    recipe: Recipe
    vary: dict[str, Variation] = Field(min_length=1)
    samples: int = Field(default=1, ge=1)
    validation: Validation = Validation(folds=3)
    estimate: Validation | None = None
    metric: Metric = "span_f1"
    early_stopping: EarlyStopping = EarlyStopping()
    resources: Resources = Resources()
    variants: dict[FileName, Variant] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.recipe.detector or self.recipe.detector.name not in _DETECTORS:
            raise ValueError(f"only recipes with these detectors can be tuned: {_DETECTORS}")
        if self.links and self.recipe.is_neural:
            raise ValueError("fast-crf is tuned with its linker, which must not be a network")
        if self.metric == "concept_f1" and not self.links:
            raise ValueError("this detector is tried without its linker, so it has no concept_f1")
        sections = ("detector.", "linker.") if self.links else ("detector.",)
        for path in self.vary:
            if not path.startswith(sections) or path.endswith(".name"):
                raise ValueError(f"{path} cannot vary: only settings under {' or '.join(sections)}")
        sizes = [len(each) for each in self.vary.values() if isinstance(each, list)]
        if self.samples > 1 and len(sizes) == len(self.vary):
            raise ValueError("samples needs a distribution to draw from, but vary has only lists")
        if self.samples * math.prod(sizes) > _MOST_TRIALS:
            raise ValueError(f"this makes more than {_MOST_TRIALS:,} trials")
        points = self.points()
        for name, variant in self.variants.items():
            change(self.recipe, variant.set)
            if not any(variant.among.items() <= point.items() for point in points):
                raise ValueError(f"no trial varies as the variant {name} asks: {variant.among}")
        return self

    @property
    def links(self) -> bool:
        """Whether trials train the linker too: `fast-crf` leaves the choice of spans to it."""
        return any(
            COMPONENTS[each.name].tuned == "with its linker" for each in self.recipe.sections
        )

    def points(self) -> list[Values]:
        """Each trial's values: every combination of the lists, `samples` times with new draws."""
        generator = np.random.default_rng(self.recipe.seed)
        axes = [each if isinstance(each, list) else [each] for each in self.vary.values()]
        points = []
        for combination in list(product(*axes)) * self.samples:
            drawn = (v.draw(generator) if isinstance(v, Distribution) else v for v in combination)
            recipe = change(self.recipe, dict(zip(self.vary, drawn, strict=True)))
            # As the recipe understood them: to YAML, 1e-4 is a string.
            fields = recipe.model_dump(mode="json")
            points.append({path: value_at(fields, path.split(".")) for path in self.vary})
        return points


def change(recipe: Recipe, values: Mapping[str, Any]) -> Recipe:
    """The recipe with these values. Raises ValueError if it cannot take them."""
    fields = recipe.model_dump()
    for path, value in values.items():
        *parents, name = path.split(".")
        section = value_at(fields, parents)
        if not isinstance(section, dict) or name not in section:
            choices = f" (it has {', '.join(section)})" if isinstance(section, dict) else ""
            raise ValueError(f"the recipe has no setting {path}{choices}")
        section[name] = value
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise ValueError(f"with {values}, {describe_faults(error)}") from error


def read_space(name: str) -> Space:
    """A built-in space by its name, or a YAML file by its path."""
    folder = next(filter(Path.is_dir, _FOLDERS), _FOLDERS[0])
    path = find_yaml(name, folder, "search space")
    try:
        fields = read_yaml(path)
        if isinstance(fields, dict) and isinstance(base := fields.get("recipe"), str):
            beside = path.parent / base
            fields["recipe"] = read_recipe(str(beside) if beside.is_file() else base)
        space = Space.model_validate(fields)
        return space.model_copy(update={"recipe": space.recipe.with_full_paths()})
    except CrmtError as error:
        raise CrmtError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except ValidationError as error:
        faults = describe_faults(error).replace("Value error, ", "").removeprefix("the file: ")
        raise CrmtError(f"{path}: {faults}. See docs/tuning.md.") from error
