"""A tiny ELMo with random weights, in the standard files."""

import json

import h5py
import numpy as np

SIZE, CELLS, BYTE_SIZE = 4, 6, 3
FILTERS = [[1, 2], [3, 5]]
OPTIONS = {
    "lstm": {
        "dim": CELLS,
        "projection_dim": SIZE,
        "n_layers": 2,
        "use_skip_connections": True,
        "cell_clip": 3,
        "proj_clip": 3,
    },
    "char_cnn": {
        "embedding": {"dim": BYTE_SIZE},
        "filters": FILTERS,
        "n_highway": 1,
        "n_characters": 262,
        "max_characters_per_token": 12,
        "activation": "relu",
    },
}


def write_tiny_elmo(folder, seed=0):
    """Write the two files into `folder`, and return the `elmo` section of a recipe."""
    total = sum(count for _, count in FILTERS)
    shapes = {
        "char_embed": (261, BYTE_SIZE),
        "CNN_high_0/W_carry": (total, total),
        "CNN_high_0/b_carry": (total,),
        "CNN_high_0/W_transform": (total, total),
        "CNN_high_0/b_transform": (total,),
        "CNN_proj/W_proj": (total, SIZE),
        "CNN_proj/b_proj": (SIZE,),
    }
    for number, (width, count) in enumerate(FILTERS):
        shapes[f"CNN/W_cnn_{number}"] = (1, width, BYTE_SIZE, count)
        shapes[f"CNN/b_cnn_{number}"] = (count,)
    for direction, layer in np.ndindex(2, 2):
        cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        shapes[f"{cell}/W_0"] = (2 * SIZE, 4 * CELLS)
        shapes[f"{cell}/B"] = (4 * CELLS,)
        shapes[f"{cell}/W_P_0"] = (CELLS, SIZE)
    options, weights = folder / "elmo_options.json", folder / "elmo_weights.hdf5"
    options.write_text(json.dumps(OPTIONS), encoding="utf-8")
    generator = np.random.default_rng(seed)
    with h5py.File(weights, "w") as file:
        for name, shape in shapes.items():
            file[name] = generator.normal(0, 0.4, shape).astype(np.float32)
    return {"options": str(options), "weights": str(weights)}
