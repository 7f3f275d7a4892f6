"""How independent tasks are run: in a plain loop here, or on Ray by `distributed`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import psutil

Item = TypeVar("Item")
Result = TypeVar("Result")

HOLDS_GPU = "CRMT_HOLDS_GPU"
"""An environment variable, set in a worker that has reserved part of a GPU."""
LOGICAL_GPUS = "CRMT_LOGICAL_GPUS"
"""An environment variable, set on a node that offers GPUs which it does not have."""


class Executor(Protocol):
    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield a result for each item, in any order."""


class Loop:
    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return map(function, items)


def peak_memory() -> int:
    """This process's highest resident size in bytes, mapped indexes included."""
    try:
        status = Path("/proc/self/status").read_text(encoding="utf-8")
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        return int(psutil.Process().memory_info().rss)
