"""What a task needs, and whether the cluster can ever give it. Use inside `connect`."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

import ray

from crmt.distributed.autoscaler import node_types
from crmt.distributed.runtime import is_private
from crmt.errors import CrmtError
from crmt.executor import HOLDS_GPU

GIB = 2**30
GRAINS = 10_000
"""Ray counts resources in ten-thousandths."""

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Needs:
    """What one task or actor reserves on one node, or what a node offers. Memory is in bytes."""

    cpus: float = 1
    memory: float = 0
    gpus: float = 0

    def __str__(self) -> str:
        memory = "unstated" if math.isinf(self.memory) else f"{self.memory / GIB:.1f} GiB"
        return f"(CPUs: {self.cpus:g}, memory: {memory}, GPUs: {self.gpus:g})"

    def options(self) -> dict[str, Any]:
        """The options of a Ray task or actor that reserves this much, and keeps to it."""
        variables = dict.fromkeys(_THREAD_COUNTS, str(max(1, int(self.cpus))))
        if not self.gpus:
            # Ray leaves every GPU visible to a worker that reserves none.
            variables["CUDA_VISIBLE_DEVICES"] = ""
        variables[HOLDS_GPU] = "1" if self.gpus else ""
        amounts = {"num_cpus": self.cpus, "memory": int(self.memory), "num_gpus": self.gpus}
        return amounts | {"runtime_env": {"env_vars": variables}}

    def holds(self, workers: Iterable["Needs"]) -> bool:
        """Whether a node that offers this has room for all of them at once."""
        columns = zip(astuple(self), *map(astuple, workers), strict=True)
        return all(round(sum(taken), 6) <= offered for offered, *taken in columns)


def has_room(needs: Needs) -> bool:
    """Whether a node can hold this once it is idle, or an autoscaler may add one that can."""
    return any(offer.holds([needs]) for offer in offers())


def require_room(needs: Needs, what: str) -> None:
    """Refuse what no node can hold, since Ray would wait for it for ever."""
    if any(0 < n < 1 / GRAINS or (n > 1 and n % 1) for n in (needs.cpus, needs.gpus)):
        raise CrmtError(
            f"{what} needs {needs}, which Ray cannot give. Ask for a part of one CPU or GPU, from "
            f"{1 / GRAINS}, or for a whole number of them."
        )
    if has_room(needs):
        return
    if is_private():
        who, advice = "this machine's Ray", "Ask for less, or give a larger cluster's --address."
    else:
        who, advice = "a node of the Ray cluster", "Add a larger node, or ask for less."
    choices = " or ".join(dict.fromkeys(map(str, offers())))
    raise CrmtError(f"{what} needs {needs}, but {who} offers {choices}. {advice}")


def has_gpus() -> bool:
    """Whether a node has a GPU, or an autoscaler may add one that has."""
    return any(offer.gpus and offer.cpus for offer in offers())


def reservable_memory(wanted: int, what: str = "each task") -> int:
    """The bytes to reserve beside one CPU. The private Ray runs larger tasks one at a time."""
    if is_private():
        wanted = min(wanted, int(max(offer.memory for offer in offers())))
    require_room(Needs(memory=wanted), what)
    return wanted


def live_nodes() -> dict[str, Needs]:
    """What each node offers in all, by its id."""
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return {node["NodeID"]: _offer(node["Resources"]) for node in nodes if node["Alive"]}


def addable_nodes() -> list[Needs]:
    """An autoscaler's node types. One that states no memory may have enough."""
    return [_offer({"memory": math.inf, **resources}) for resources in node_types()]


def offers() -> list[Needs]:
    """Those of the live nodes, and of the types that an autoscaler may add."""
    return [*live_nodes().values(), *addable_nodes()]


def _offer(resources: dict[str, float]) -> Needs:
    return Needs(*(resources.get(name, 0) for name in ("CPU", "memory", "GPU")))
