"""Dividing a cluster's cores and GPUs among workers that run networks. Use inside `connect`."""

import math
from dataclasses import replace

from crmt.distributed.internals import free_cpus
from crmt.distributed.resources import (
    GIB,
    GRAINS,
    Needs,
    addable_nodes,
    has_gpus,
    live_nodes,
    require_room,
    reservable_memory,
)
from crmt.distributed.runtime import is_private
from crmt.errors import CrmtError

NEURAL_MEMORY = 2 * GIB
"""For a worker that annotates with a neural model."""

# Unless the user says otherwise: Ray does not know how much memory a GPU has.
WORKERS_PER_GPU = 8
FINE_TUNINGS_PER_GPU = 4


def gpu_share(workers: int) -> float:
    """The largest part of a GPU that so many workers can each have. 0 if there is no GPU."""
    return GRAINS // math.ceil(max(1, workers) / _gpus()) / GRAINS if has_gpus() else 0


def network_worker(workers: int, gpus: float | None) -> Needs:
    """What each of so many workers needs to annotate with a neural model, all at once."""
    if gpus is None:
        # A larger share makes an autoscaler add nodes, where a smaller would crowd the first.
        most = WORKERS_PER_GPU * _gpus() if addable_nodes() else workers
        gpus = gpu_share(min(workers, most))
    needs = Needs(1, reservable_memory(NEURAL_MEMORY), gpus)
    require_room(needs, "each worker")
    # The private Ray has a CPU for each, and takes the user's word that memory suffices.
    needs = replace(needs, memory=0) if is_private() else needs
    if places(needs) < workers and not addable_nodes():
        raise CrmtError(
            f"{workers} workers need {needs} each, but there is room for {places(needs)}. Ask for "
            "fewer, or for less with --gpus."
        )
    return needs


def spread(
    workers: int, memory: int, gpus: float | None, *, per_gpu: int = WORKERS_PER_GPU
) -> tuple[int, Needs]:
    """How many of the workers can run at once, and what each needs for them to use every core."""
    if gpus is None:
        gpus = gpu_share(min(workers, places(Needs(memory=memory)), per_gpu * _gpus()))
    needs = Needs(1, memory, gpus)
    require_room(needs, "each worker")
    at_once = max(1, min(workers, places(needs)))
    wider = (replace(needs, cpus=cpus) for cpus in range(int(_most_free_cpus()), 1, -1))
    return at_once, next((each for each in wider if places(each) >= at_once), needs)


def places(needs: Needs) -> int:
    """How many such workers the present nodes hold at once; if none, one that can be added."""
    present = sum(places_on(node, needs) for node in live_nodes().values())
    return present or max((places_on(node, needs) for node in addable_nodes()), default=0)


def places_on(node: Needs, needs: Needs) -> int:
    counts = [node.cpus // needs.cpus]
    if needs.memory and math.isfinite(node.memory):
        counts.append(node.memory // needs.memory)
    if needs.gpus:
        # A share lies on one GPU.
        whole = needs.gpus >= 1
        counts.append(node.gpus // needs.gpus if whole else node.gpus * int(1 / needs.gpus))
    return int(min(counts))


def _gpus() -> int:
    return max(1, int(sum(node.gpus for node in live_nodes().values())))


def _most_free_cpus() -> float:
    """The most free CPUs on one node, a GPU node if there is any. Other jobs may keep theirs."""
    nodes = live_nodes()
    wanted = [name for name in nodes if nodes[name].gpus] or list(nodes)
    if is_private():
        return nodes[wanted[0]].cpus
    free = free_cpus()
    return max(free.get(name, 0) for name in wanted)
