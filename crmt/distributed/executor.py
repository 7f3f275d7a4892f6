"""Running many short tasks, such as the reading of each file, on Ray."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError

from crmt.distributed.resources import Needs, reservable_memory
from crmt.errors import CrmtError

Item = TypeVar("Item")
Result = TypeVar("Result")
Message = tuple[str, int, str]
"""A log message: the logger's name, the level and the text."""

_RETRIES = 2


class RayExecutor:
    """Gives each task one CPU, `memory_per_task` bytes and a new process. Use inside `connect`."""

    def __init__(self, *, memory_per_task: int) -> None:
        self._memory_per_task = memory_per_task

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield the results as they finish. What a task logs is logged here when it ends."""
        needs = Needs(memory=reservable_memory(self._memory_per_task))
        task = ray.remote(max_calls=1, max_retries=_RETRIES, **needs.options())(_run)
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
