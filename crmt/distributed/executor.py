"""Running independent tasks, such as the training of each set, on Ray."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray
from ray._private.state import state
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError

from crmt.distributed.runtime import is_private
from crmt.errors import CrmtError

Item = TypeVar("Item")
Result = TypeVar("Result")
Message = tuple[str, int, str]
"""A log message: the logger's name, the level and the text."""

SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_RETRIES = 2


class RayExecutor:
    """Gives each task one CPU, `memory_per_task` bytes and a new process. Use inside `connect`."""

    def __init__(self, *, memory_per_task: int) -> None:
        self._memory_per_task = memory_per_task

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield the results as they finish. What a task logs is logged here when it ends."""
        task = ray.remote(
            num_cpus=1,
            memory=reservable_memory(self._memory_per_task),
            max_calls=1,
            max_retries=_RETRIES,
            runtime_env={"env_vars": SINGLE_THREADED},
        )(_run)
        shared_function = ray.put(function)
        level = logging.getLogger("crmt").getEffectiveLevel()
        pending = [task.remote(shared_function, item, level) for item in items]
        try:
            while pending:
                done, pending = ray.wait(pending)
                yield _result(done[0])
        finally:
            if ray.is_initialized():
                for reference in pending:
                    ray.cancel(reference, force=True)


def reservable_memory(wanted: int) -> int:
    """The bytes to reserve beside one CPU. Ray would wait for ever for more than a node has."""
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    offers = [node["Resources"] for node in nodes if node["Alive"]]
    # An autoscaler's node types count too. One that states no memory may have enough.
    autoscaler = state.get_cluster_config()
    groups = autoscaler.node_group_configs if autoscaler else []
    offers += [{"memory": wanted, **group.resources} for group in groups if group.max_count]
    largest = max((offer.get("memory", 0) for offer in offers if offer.get("CPU")), default=None)
    if largest is None:
        raise CrmtError("no node of the Ray cluster has a CPU to offer. Add a worker node.")
    if wanted > largest and not is_private():
        raise CrmtError(
            f"each task needs {wanted / 2**30:.1f} GiB of memory, but the Ray cluster's largest "
            f"node offers {largest / 2**30:.1f} GiB. Add a larger node, or leave --address out to "
            "run on this machine."
        )
    return int(min(wanted, largest))


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[Message] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append((record.name, record.levelno, record.getMessage()))


def _run(function: Callable[[Any], Any], item: Any, level: int) -> tuple[Any, list[Message]]:
    recorder = _Recorder()
    logging.getLogger("crmt").addHandler(recorder)
    logging.getLogger("crmt").setLevel(level)
    try:
        return function(item), recorder.messages
    except (CrmtError, OSError) as error:
        # Raised, it would come back with the worker's traceback in its message.
        return error, recorder.messages


def _result(reference: "ray.ObjectRef[Any]") -> Any:
    try:
        result, messages = ray.get(reference)
    except (NodeDiedError, OutOfMemoryError, WorkerCrashedError) as error:
        raise CrmtError(
            "a Ray worker kept dying on one task, most likely for lack of memory. Free some, or "
            "run fewer tasks at once."
        ) from error
    for name, level, text in messages:
        logging.getLogger(name).log(level, "%s", text)
    if isinstance(result, CrmtError | OSError):
        raise result
    return result
