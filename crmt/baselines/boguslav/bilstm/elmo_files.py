"""Reading ELMo's standard files: options as JSON, and weights as HDF5."""

from pathlib import Path
from typing import Literal

import h5py
import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError

from crmt.errors import CrmtError
from crmt.formats._io.decoding import read_text
from crmt.jit.types import Floats

# The 256 bytes, then these.
SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, PADDING = range(256, 261)
_MATCH = "Give the options and the weights of one ELMo."


class _Lstm(BaseModel):
    dim: PositiveInt
    projection_dim: PositiveInt
    n_layers: PositiveInt
    use_skip_connections: bool
    cell_clip: PositiveFloat | None = None
    proj_clip: PositiveFloat | None = None


class _Embedding(BaseModel):
    dim: PositiveInt


class _CharCnn(BaseModel):
    embedding: _Embedding
    filters: list[tuple[PositiveInt, PositiveInt]] = Field(min_length=1)
    """The width and the number of each kind."""
    n_highway: int = Field(ge=0)
    max_characters_per_token: int = Field(ge=3)
    activation: Literal["relu", "tanh"]


class Options(BaseModel):
    lstm: _Lstm
    char_cnn: _CharCnn


def read_options(path: Path) -> Options:
    _require(path, "options")
    try:
        return Options.model_validate_json(read_text(path))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the file"
        raise CrmtError(
            f"{path}: these are not ELMo's options ({place}: {fault['msg']}). Give the JSON file "
            "that came with the weights."
        ) from error


def read_weights(path: Path, options: Options) -> dict[str, Floats]:
    """The weights, by their names in the file."""
    _require(path, "weights")
    weights = {}
    try:
        with h5py.File(path, "r") as file:
            for name, shape in _shapes(options).items():
                found = getattr(file.get(name), "shape", None)
                if found != shape:
                    fault = "is missing" if found is None else f"has the shape {found}, not {shape}"
                    raise CrmtError(f"{path}: {name} {fault}. {_MATCH}")
                weights[name] = np.asarray(file[name], np.float32)
            if any(name in file for name in _first_unused(options)):
                raise CrmtError(
                    f"{path}: this has more layers or filters than the options. {_MATCH}"
                )
    except OSError as error:
        raise CrmtError(
            f"{path}: this cannot be read as HDF5: {error}. Give ELMo's weights, or download them "
            "again."
        ) from error
    return weights


def cell_name(direction: int, layer: int) -> str:
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def _require(path: Path, setting: str) -> None:
    if not path.is_file():
        raise CrmtError(
            f"{path}: there is no such file. Set `elmo.{setting}` in the recipe to ELMo's "
            f"{setting} file, at a path that every machine that trains can read."
        )


def _first_unused(options: Options) -> tuple[str, ...]:
    cnn, cell = options.char_cnn, cell_name(0, options.lstm.n_layers)
    return f"CNN/W_cnn_{len(cnn.filters)}", f"CNN_high_{cnn.n_highway}", cell


def _shapes(options: Options) -> dict[str, tuple[int, ...]]:
    cnn, cells, size = options.char_cnn, options.lstm.dim, options.lstm.projection_dim
    filters = sum(count for _, count in cnn.filters)
    shapes: dict[str, tuple[int, ...]] = {"char_embed": (PADDING + 1, cnn.embedding.dim)}
    for number, (width, count) in enumerate(cnn.filters):
        shapes[f"CNN/W_cnn_{number}"] = (1, width, cnn.embedding.dim, count)
        shapes[f"CNN/b_cnn_{number}"] = (count,)
    for layer in range(cnn.n_highway):
        for part in ("carry", "transform"):
            shapes[f"CNN_high_{layer}/W_{part}"] = (filters, filters)
            shapes[f"CNN_high_{layer}/b_{part}"] = (filters,)
    shapes |= {"CNN_proj/W_proj": (filters, size), "CNN_proj/b_proj": (size,)}
    for layer in range(options.lstm.n_layers):
        for cell in (cell_name(0, layer), cell_name(1, layer)):
            shapes[f"{cell}/W_0"] = (2 * size, 4 * cells)
            shapes[f"{cell}/B"] = (4 * cells,)
            shapes[f"{cell}/W_P_0"] = (cells, size)
    return shapes
