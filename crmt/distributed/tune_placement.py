"""Where trials go: on a share of a GPU at nodes that have one, and on CPUs at the others."""

import time
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ray.tune import PlacementGroupFactory

from crmt.distributed.resources import GIB, Needs, addable_nodes, has_gpus, live_nodes, require_room
from crmt.distributed.shares import places, places_on
from crmt.study.tuning.space import Resources

# Tune asks ten times a second, and nodes seldom come or go.
_SURVEY_SECONDS = 10


class Place(NamedTuple):
    needs: Needs
    avoided: tuple[str, ...] = ()
    """The ids of nodes whose CPUs are kept for trials on their GPUs."""

    def request(self) -> PlacementGroupFactory:
        bundle = {"CPU": self.needs.cpus, "memory": int(self.needs.memory), "GPU": self.needs.gpus}
        if not self.avoided:
            return PlacementGroupFactory([bundle])
        selector = {"ray.io/node-id": f"!in({','.join(self.avoided)})"}
        return PlacementGroupFactory([bundle], bundle_label_selector=[selector])


class Placement:
    """Tune fixes a trial's needs before it queues, so each is given a kind only as room appears.

    The faster kind of node then takes more of the trials. Use inside `connect`.
    """

    def __init__(self, resources: Resources) -> None:
        gpus = resources.gpus if has_gpus() else 0
        self._needs = Needs(resources.cpus, resources.memory * GIB, gpus)
        require_room(self._needs, "each trial")
        self._taken: Counter[bool] = Counter()
        self._survey()

    def __str__(self) -> str:
        kinds = (f"{room} at once with {place.needs}" for place, room in self._rooms.items())
        return ", and ".join(kinds)

    def take(self) -> Place | None:
        """None while each kind has its fill, and one more waiting so that workers are reused."""
        if time.monotonic() > self._surveyed + _SURVEY_SECONDS:
            self._survey()
        spare = {
            place: room - self._taken[bool(place.needs.gpus)] for place, room in self._rooms.items()
        }
        place = max(spare, key=spare.__getitem__)
        # With one kind, a long queue does no harm, and tells an autoscaler how much is wanted.
        if spare[place] < 0 and (len(spare) > 1 or not self._can_grow):
            return None
        self._taken[bool(place.needs.gpus)] += 1
        return place

    def release(self, place: Place) -> None:
        self._taken[bool(place.needs.gpus)] -= 1

    def _survey(self) -> None:
        self._surveyed, self._can_grow = time.monotonic(), bool(addable_nodes())
        self._rooms = {Place(self._needs): places(self._needs)}
        if self._needs.gpus:
            nodes, needs = live_nodes(), replace(self._needs, gpus=0)
            if room := sum(places_on(node, needs) for node in nodes.values() if not node.gpus):
                self._rooms[Place(needs, tuple(sorted(n for n in nodes if nodes[n].gpus)))] = room
