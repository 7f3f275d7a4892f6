"""Running calls in actors: in order, and as many at once as their reservations allow."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from crmt.distributed.actor import StoppedError, call_in_actor
from crmt.distributed.resources import (
    Needs,
    addable_nodes,
    live_nodes,
    require_room,
    reservable_memory,
)
from crmt.errors import CrmtError

logger = logging.getLogger(__name__)

_MOST_TASKS = 512
"""Each costs the driver a thread, also while it waits for an autoscaler."""


@dataclass(eq=False)
class Call:
    function: Callable[[], Any]
    name: str
    needs: Needs
    priority: float = 0
    """Of the waiting calls that fit, the highest starts first; then the earliest."""
    shares: frozenset[Hashable] = frozenset()
    """Keys of checkpoints that it writes. Calls with the same key wait for the first to finish."""
    future: Future[Any] = field(default_factory=Future)


class Scheduler:
    """Runs as many calls at once as the nodes hold, or `most`. Use inside `connect`.

    Ray enforces the reservations, but would start waiting actors in no particular order. So a call
    goes to Ray only once a node has room for it, or if an autoscaler might add one.
    """

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._waiting: list[Call] = []
        self._running: dict[Call, tuple[str | None, threading.Thread]] = {}
        self._done_work: set[Hashable] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stop.set()
            while self._waiting:
                self._waiting.pop().future.set_exception(StoppedError())
            threads = [thread for _, thread in self._running.values()]
        for thread in threads:
            thread.join()

    def submit(self, calls: Sequence[Call]) -> None:
        """Queue all of them, or none if one can never run. Any thread may call this."""
        with self._lock:
            if self._stop.is_set():
                raise StoppedError
            for call in calls:
                require_room(call.needs, call.name)
            self._waiting = sorted([*self._waiting, *calls], key=lambda call: -call.priority)
            self._start_what_fits()

    def _start_what_fits(self) -> None:
        nodes, can_grow = live_nodes(), bool(addable_nodes())
        too_large: set[Needs] = set()
        for call in list(self._waiting):
            if len(self._running) == self._most:
                return
            if call.needs in too_large:
                continue
            if any((call.shares & other.shares) - self._done_work for other in self._running):
                continue
            roomy = (n for n, offer in nodes.items() if offer.holds([call.needs, *self._on(n)]))
            node = next(roomy, None)
            if node or can_grow or not self._running:
                thread = threading.Thread(target=self._run, args=(call, node), daemon=True)
                self._waiting.remove(call)
                self._running[call] = node, thread
                thread.start()
            else:
                too_large.add(call.needs)

    def _on(self, node: str) -> list[Needs]:
        return [call.needs for call, (place, _) in self._running.items() if place == node]

    def _run(self, call: Call, node: str | None) -> None:
        try:
            result = call_in_actor(call.function, call.name, call.needs, node, self._stop)
        except Exception as error:
            call.future.set_exception(error)
        else:
            call.future.set_result(result)
        with self._lock:
            del self._running[call]
            if not call.future.exception():
                self._done_work |= call.shares
            if self._waiting:
                self._start_what_fits()


def map_in_actors(
    function: Callable[[Any], Any], items: Mapping[str, Any], *, memory: int
) -> Iterator[Any]:
    """Yield the result for each named item as it comes, and stop at the first failure."""
    needs = Needs(memory=reservable_memory(memory))
    calls = [Call(partial(function, item), name, needs) for name, item in items.items()]
    with Scheduler(_MOST_TASKS) as scheduler:
        scheduler.submit(calls)
        yield from (future.result() for future in as_completed(call.future for call in calls))


def results_of(calls: Sequence[Call]) -> Iterator[Any]:
    """Yield the results as they come. Failures are raised last, so that the others go on."""
    failures: dict[str, BaseException] = {}
    for future in as_completed(call.future for call in calls):
        if not (error := future.exception()):
            yield future.result()
        elif str(error) not in failures:
            failures[str(error)] = error
            if not all(call.future.done() for call in calls):
                logger.warning("%s (The others go on.)", error)
    if failures:
        raise CrmtError(" ".join(failures)) from next(iter(failures.values()))
