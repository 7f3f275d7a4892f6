"""Batches on several cores. Kernels release the GIL, and threads share one copy of the model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on threads. It reads only one item more than they hold, so that memory stays flat."""
    # The first may have to compile the kernels, which Ctrl-C could not stop on another thread.
    items = iter(items)
    yield from map(function, islice(items, 1 if threads > 1 else None))
    pool, waiting = ThreadPoolExecutor(max(threads, 1)), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
