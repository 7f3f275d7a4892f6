"""Mapping a model over the pieces of a batch run, with Ray Data.

Only piece numbers and their outcomes pass through Ray. Each actor loads the model once, reads its
own input and commits its own output, so the driver's memory does not grow with the data.
"""

import logging
import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import ray
import ray.data
from ray.exceptions import RayError

from crmt.bulk.files import reason
from crmt.bulk.isolation import IsolatedAnnotator
from crmt.bulk.run import BatchRun
from crmt.bulk.worker import Assignment, Outcome, Piece, Worker, load_model
from crmt.distributed.executor import SINGLE_THREADED, reservable_memory
from crmt.distributed.runtime import connect, is_private
from crmt.errors import CrmtError

logger = logging.getLogger(__name__)

_WORKER_MEMORY = 2**30
_MOST_TASKS = 4096
"""Beyond this a task takes several pieces, since each task costs the driver time and memory."""
_PASSES = (False, False, True)
"""Whether each pass isolates the annotator. A later pass takes the pieces whose worker died."""


def annotate_pending(
    run: BatchRun,
    *,
    address: str | None = None,
    workers: int | None = None,
    on_outcome: Callable[[Outcome], None] = lambda _: None,
) -> None:
    """Do the run's pending pieces, with `workers` actors (default: one for each CPU)."""
    with connect(address, cpus=workers), _quiet_ray_data():
        for isolated in _PASSES:
            for outcome in _map(run.assignment, run.pending, workers, isolated=isolated):
                run.record(outcome)
                on_outcome(outcome)
            if not run.pending:
                return
            logger.warning("a worker died: %d pieces are left to do", len(run.pending))
        run.abandon_pending("workers kept dying on it, most likely for lack of memory.")


class _Actor:
    def __init__(self, assignment: Assignment, isolated: bool) -> None:
        pa.set_cpu_count(1)
        self._assignment = assignment
        self._isolated = isolated
        self._worker: Worker | None = None

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        pieces = map(Piece, batch["shard"].tolist(), batch["number"].tolist())
        return {"answer": np.array([pickle.dumps(self._answer(p)) for p in pieces], dtype=object)}

    def _answer(self, piece: Piece) -> Outcome | CrmtError:
        # An exception would count as this worker's death, and its message would be lost.
        try:
            if self._worker is None:
                load = partial(load_model, self._assignment.model)
                annotate = IsolatedAnnotator(load) if self._isolated else load()
                self._worker = Worker(self._assignment, annotate)
            outcome = self._worker.process(piece)
        except Exception as error:
            node = socket.gethostname()
            kind = "" if isinstance(error, CrmtError) else f"{type(error).__name__}: "
            where = "" if self._worker else f"the worker on {node} cannot load the model: "
            return CrmtError(f"{where}{kind}{error}")
        return replace(outcome, node=ray.get_runtime_context().get_node_id())


def _map(
    assignment: Assignment, pieces: list[Piece], workers: int | None, *, isolated: bool
) -> Iterator[Outcome]:
    """The outcomes of `pieces`, in any order. Those of a worker that dies are left out."""
    memory = reservable_memory(_WORKER_MEMORY)
    size = min(workers or int(ray.cluster_resources().get("CPU", 1)), len(pieces))
    table = pa.table(dict(zip(Piece._fields, zip(*pieces, strict=True), strict=True)))
    step = -(-len(pieces) // max(_MOST_TASKS, 4 * size))
    # These blocks exist already. A read task would need a CPU, and the actors may hold them all.
    blocks = [
        table.take(np.arange(len(table))[at : at + step]) for at in range(0, len(table), step)
    ]
    answers = ray.data.from_arrow(blocks).map_batches(
        _Actor,
        fn_constructor_args=(assignment, isolated),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=size),
        num_cpus=1,
        memory=0 if is_private() else memory,
        max_restarts=0,
        max_task_retries=0,
        runtime_env={"env_vars": SINGLE_THREADED},
    )
    try:
        for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
            for answer in map(pickle.loads, batch["answer"]):
                if isinstance(answer, CrmtError):
                    raise answer
                yield answer
    except RayError as error:
        logger.warning("Ray gave up: %s", reason(error))


@contextmanager
def _quiet_ray_data() -> Iterator[None]:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    context.max_errored_blocks = -1
    ray_logger = logging.getLogger("ray.data")
    level = ray_logger.level
    ray_logger.setLevel(logging.CRITICAL)
    try:
        with ray.data.DataContext.current(context):
            yield
    finally:
        ray_logger.setLevel(level)
