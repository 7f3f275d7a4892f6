"""Sparing a command's process the slow parts of its libraries' start."""

import atexit
import gc
import os
import sys
from importlib.abc import MetaPathFinder

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def tune_process() -> None:
    # Imports make many objects and no garbage, so collecting as often as usual is a waste.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # It would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def keep_pandas_from_arrow() -> None:
    """Arrow imports pandas for its first array, to see if that is a Series. It tries only once."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
