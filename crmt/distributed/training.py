"""Training on Ray: an actor for each set, fine-tuning or fold, which reserves what it will need."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from crmt.distributed.resources import (
    GIB,
    Needs,
    has_room,
    offers,
    require_room,
    reservable_memory,
)
from crmt.distributed.runtime import connect
from crmt.distributed.scheduler import Call, Scheduler, results_of
from crmt.distributed.shares import FINE_TUNINGS_PER_GPU, WORKERS_PER_GPU, spread
from crmt.executor import Item, Result
from crmt.recipes.recipe import Recipe
from crmt.training.encoders import Run
from crmt.training.estimates import MemoryEstimates
from crmt.training.set_training import Cost, Trained

Overrides = Mapping[str, Mapping[str, float]]
"""For a field of `Needs`, its value for some sets. The set "" stands for all the others."""

_NETWORK_MEMORY = 4 * GIB


@dataclass(frozen=True)
class Reservations:
    """What the items of one recipe's training reserve."""

    recipe: Recipe
    estimates: MemoryEstimates
    overrides: Overrides = field(default_factory=dict)

    def of(self, items: Sequence[object], at_once: int) -> list[Needs]:
        """Networks share out the cores and GPUs among the `at_once` that may run together."""
        memories = [self._memory(item) for item in items]
        each = Needs()
        if self.recipe.is_neural:
            gpus = self.overrides.get("gpus", {}).get("")
            require_room(
                Needs(memory=max(memories)), _name_of(items, memories.index(max(memories)))
            )
            per_gpu = FINE_TUNINGS_PER_GPU if isinstance(items[0], Run) else WORKERS_PER_GPU
            _, each = spread(at_once, min(memories), gpus, per_gpu=per_gpu)
        sized = (replace(each, memory=memory) for memory in memories)
        # The nodes that have the memory may be those with the fewest cores.
        possible = (needs if has_room(needs) else replace(needs, cpus=1) for needs in sized)
        return [replace(n, **self._given(item)) for item, n in zip(items, possible, strict=True)]

    def _memory(self, item: object) -> int:
        if "memory" in (given := self._given(item)):
            return int(given["memory"])
        if isinstance(item, str):
            return reservable_memory(self.estimates.of(self.recipe, item), item)
        return network_memory()

    def _given(self, item: object) -> dict[str, float]:
        own = item if isinstance(item, str) else ""
        return {
            resource: values[name]
            for resource, values in self.overrides.items()
            for name in ("", own)
            if name in values and (resource != "gpus" or self.recipe.is_neural)
        }


def network_memory() -> int:
    """For a fine-tuning or a fold. It is a guess, and so no reason to refuse a cluster."""
    return int(min(_NETWORK_MEMORY, max(offer.memory for offer in offers())))


def calls_for(
    function: Callable[[Any], Any], items: Sequence[object], needs: Sequence[Needs]
) -> list[Call]:
    return [
        Call(partial(function, item), _name_of(items, number), needs[number])
        for number, item in enumerate(items)
    ]


def _name_of(items: Sequence[object], number: int) -> str:
    item = items[number]
    return item if isinstance(item, str) else f"run {number + 1} of {len(items)}"


class ActorExecutor:
    """Starts Ray only when there is work, so that a mistake is reported before the wait.

    `cpus` are those of a private Ray, and `most` limits the actors that run at once.
    """

    def __init__(
        self,
        reservations: Reservations,
        address: str | None,
        *,
        cpus: int | None = None,
        most: int | None = None,
    ) -> None:
        self._reservations, self._most = reservations, most
        self._connect = partial(connect, address, cpus=cpus)
        self._stack = ExitStack()
        self._scheduler: Scheduler | None = None
        self.reserved: dict[str, Needs] = {}
        self.costs: list[Cost] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if not items:
            return iter(())
        if self._scheduler is None:
            self._stack.enter_context(self._connect())
            self._scheduler = self._stack.enter_context(Scheduler(self._most))
        needs = self._reservations.of(items, min(len(items), self._most or len(items)))
        calls = calls_for(function, items, needs)
        self._scheduler.submit(calls)
        self.reserved |= {call.name: call.needs for call in calls}
        return noting_costs(results_of(calls), self.costs)


def noting_costs(results: Iterator[Result], costs: list[Cost]) -> Iterator[Result]:
    """Pass the results on, and keep each trained set's cost, even if a later one fails."""
    for result in results:
        if isinstance(result, Trained):
            costs.append(result.cost)
        yield result
