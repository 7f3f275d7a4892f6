"""A temporary DuckDB database, which spills to disk so that memory stays bounded."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crmt.storage.folder import StorageError

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "1GB",
    "preserve_insertion_order": False,
    "threads": 2,
}


@contextmanager
def scratch_database() -> Iterator[Any]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="crmt-") as scratch:
        try:
            with duckdb.connect(config=_SETTINGS | {"temp_directory": scratch}) as database:
                database.execute("SET enable_progress_bar = false")
                yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException, OSError) as error:
            raise StorageError(
                f"{scratch}: no room to sort the records ({str(error).splitlines()[0]}). "
                "Set TMPDIR to a disk with more free space."
            ) from error
        except RuntimeError as error:
            # DuckDB puts this in the place of Ctrl-C and SIGTERM.
            if isinstance(error.__cause__, KeyboardInterrupt | SystemExit):
                raise error.__cause__ from None
            raise
