"""Mapping a model over the pieces of a batch run, with Ray Data.

Only piece numbers and their outcomes pass through Ray. Each actor loads the model once, reads its
own input and commits its own output, so the driver's memory does not grow with the data.
"""

import math
import os
import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray
import ray.data
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError

from crmt.bulk.files import reason
from crmt.bulk.isolation import IsolatedAnnotator
from crmt.bulk.run import BatchRun
from crmt.bulk.worker import Assignment, Outcome, Piece, Worker, load_model
from crmt.distributed.resources import GIB, Needs, reservable_memory
from crmt.distributed.runtime import connect, environment, is_private, silenced
from crmt.distributed.shares import NEURAL_MEMORY, network_worker, spread
from crmt.errors import CrmtError
from crmt.model.folder import locate
from crmt.model.manifest import read_manifest

_CORE_LOG_LEVEL = "RAY_BACKEND_LOG_LEVEL"
_WORKER_MEMORY = GIB
_MOST_TASKS = 512
"""Beyond this a task takes several pieces, since each task costs the driver time and memory."""
_SECONDS_PER_PIECE = 3600
"""After this long with no result from any worker, the run gives up."""


def annotate_pending(
    run: BatchRun,
    *,
    address: str | None = None,
    workers: int | None = None,
    gpus: float | None = None,
    on_outcome: Callable[[Outcome], None] = lambda _: None,
) -> None:
    """Do the run's pending pieces, with `workers` actors (default: as many as fit).

    `gpus` is each one's share of a GPU, if the model is neural. Default: an even share.
    """
    with ExitStack() as stack:
        with _quiet_ray_core():
            stack.enter_context(connect(address, cpus=workers))
        stack.enter_context(_quiet_ray_data())
        size, needs = _pool(run, workers, gpus)
        for outcome in _map(run.assignment, run.pending, size, needs):
            run.record(outcome)
            on_outcome(outcome)


class _Actor:
    def __init__(self, assignment: Assignment) -> None:
        pa.set_cpu_count(1)
        self._assignment = assignment
        # Ray restarts a dead actor and repeats its tasks. If a document killed it, that would go
        # on for ever, so a restarted actor annotates in a child process and finds the document.
        self._isolated = ray.get_runtime_context().was_current_actor_reconstructed
        self._worker: Worker | None = None

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        pieces = map(Piece, batch["shard"].tolist(), batch["number"].tolist())
        return {"answer": np.array([pickle.dumps(self._answer(p)) for p in pieces], dtype=object)}

    def _answer(self, piece: Piece) -> Outcome | CrmtError:
        # An exception would reach the driver with a traceback for its message.
        try:
            if self._worker is None:
                load = partial(load_model, self._assignment.model)
                annotate = IsolatedAnnotator(load) if self._isolated else load()
                self._worker = Worker(self._assignment, annotate, revise=not self._isolated)
            outcome = self._worker.process(piece)
        except Exception as error:
            node = socket.gethostname()
            kind = "" if isinstance(error, CrmtError) else f"{type(error).__name__}: "
            where = "" if self._worker else f"the worker on {node} cannot load the model: "
            return CrmtError(f"{where}{kind}{error}")
        return replace(outcome, node=ray.get_runtime_context().get_node_id())


def _pool(run: BatchRun, workers: int | None, gpus: float | None) -> tuple[int, Needs]:
    """The number of actors, and what each reserves."""
    model = run.assignment.model
    entries = read_manifest(locate(model.location)).sets
    size = min(workers or int(ray.cluster_resources().get("CPU", 1)), len(run.pending))
    if not any(entries[name].learned.recipe.is_neural for name in model.sets):
        needs = Needs(memory=reservable_memory(_WORKER_MEMORY))
    elif workers is None:
        size, needs = spread(size, reservable_memory(NEURAL_MEMORY), gpus)
    else:
        needs = network_worker(size, gpus)
    return size, replace(needs, memory=0) if is_private() else needs


def _map(assignment: Assignment, pieces: list[Piece], size: int, needs: Needs) -> Iterator[Outcome]:
    step = math.ceil(len(pieces) / max(_MOST_TASKS, 16 * size))
    ray.data.DataContext.get_current().execution_no_progress_timeout_s = step * _SECONDS_PER_PIECE
    # These blocks exist already. A read task would need a CPU, and the actors may hold them all.
    blocks = [
        pa.Table.from_pylist([piece._asdict() for piece in pieces[start : start + step]])
        for start in range(0, len(pieces), step)
    ]
    answers = ray.data.from_arrow(blocks).map_batches(
        _Actor,
        fn_constructor_args=(assignment,),
        # One block either way, but Ray wants the number if there is a GPU.
        batch_size=step if needs.gpus else None,
        compute=ray.data.ActorPoolStrategy(size=size),
        **needs.options(),
    )
    try:
        for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
            for answer in map(pickle.loads, batch["answer"]):
                if isinstance(answer, CrmtError):
                    raise answer
                yield answer
    except (RayError, ExecutionTimeoutError) as error:
        raise CrmtError(
            f"Ray could not finish the run ({reason(error)}). Check the cluster, then run the "
            "command again: it goes on from here."
        ) from error


@contextmanager
def _quiet_ray_core() -> Iterator[None]:
    """Connect within this, or Ray prints a false alarm about every Ray Data actor pool.

    Ray would announce the log level on standard error, so that is shut meanwhile.
    """
    if _CORE_LOG_LEVEL in os.environ:
        yield
        return
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        with environment({_CORE_LOG_LEVEL: "fatal"}):
            yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


@contextmanager
def _quiet_ray_data() -> Iterator[None]:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    context.max_consecutive_actor_init_deaths = 10
    with silenced("ray.data"), ray.data.DataContext.current(context):
        yield
