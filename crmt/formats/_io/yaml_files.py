"""YAML files that users write, checked against their settings."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.settings import Settings, describe_faults

_Section = TypeVar("_Section", bound=Settings)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise CrmtError(f"{path}: this is not YAML: {' '.join(str(error).split())}") from error


def read_settings(path: Path, kind: type[_Section]) -> _Section:
    try:
        return kind.model_validate(read_yaml(path))
    except ValidationError as error:
        raise CrmtError(f"{path}: {describe_faults(error)}.") from error
