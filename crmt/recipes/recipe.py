"""Reading and checking a recipe."""

from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crmt.detect.fast_crf import FastCrfSettings
from crmt.detect.lookup import LookupSettings
from crmt.errors import CrmtError
from crmt.formats.decoding import read_text
from crmt.link.ranker import RankerSettings

_FOLDER = Path(__file__).parent


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    detector: FastCrfSettings | LookupSettings = Field(discriminator="name")
    linker: RankerSettings
    seed: int = 0


def read_recipe(name: str) -> Recipe:
    """A built-in recipe by its name, or a YAML file by its path."""
    built_in = {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise CrmtError(
            f"there is no recipe {name!r}. Give a YAML file, or: {', '.join(built_in)}."
        )
    try:
        return Recipe.model_validate(yaml.safe_load(read_text(path)))
    except yaml.YAMLError as error:
        raise CrmtError(f"{path}: this is not YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise CrmtError(f"{path}: {describe_faults(error)}.") from error


def describe_faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"
        for fault in error.errors()[:5]
    )
