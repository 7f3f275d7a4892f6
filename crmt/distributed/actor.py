"""One call in a Ray actor of its own, which is started again if it dies."""

import logging
import queue
import threading
from collections.abc import Callable
from logging.handlers import QueueHandler
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

from crmt.distributed.internals import preferring
from crmt.distributed.resources import Needs, require_room
from crmt.errors import CrmtError

logger = logging.getLogger(__name__)

_ATTEMPTS = 3
_LOG_SECONDS = 1


class StoppedError(CrmtError):
    def __init__(self) -> None:
        super().__init__("the run was stopped.")


def call_in_actor(
    function: Callable[[], Any], name: str, needs: Needs, node: str | None, stop: threading.Event
) -> Any:
    """Wait for the result, and meanwhile log here what the call logs. `node` is a preference."""
    # The second thread hands out the log.
    options = needs.options() | {"max_concurrency": 2}
    options["scheduling_strategy"] = node and preferring(node)
    for attempt in range(_ATTEMPTS):
        if attempt:
            logger.warning("%s: its actor died, so another takes over", name)
        # The only node that was large enough may have gone.
        require_room(needs, name)
        actor = _RemoteActor.options(**options).remote(logger.getEffectiveLevel())
        try:
            return _await(actor, function, name, stop)
        except RayTaskError as error:
            raise _explained(error, name) from error
        except RayActorError as error:
            if error.actor_init_failed:
                raise CrmtError(
                    f"{name}: its actor could not start ({str(error).strip().splitlines()[-1]}). "
                    "Check that every node has the same Python and crmt."
                ) from error
        except OutOfMemoryError:
            continue
        finally:
            ray.kill(actor)
    raise CrmtError(
        f"{name}: its actor kept dying, most likely for lack of memory. Free some, or run fewer "
        "at once."
    )


class _Actor:
    def __init__(self, level: int) -> None:
        self._records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        logging.getLogger("crmt").addHandler(QueueHandler(self._records))
        logging.getLogger("crmt").setLevel(level)

    def call(self, function: Callable[[], Any]) -> Any:
        return function()

    def records(self) -> list[logging.LogRecord]:
        return [self._records.get() for _ in range(self._records.qsize())]


_RemoteActor: Any = ray.remote(_Actor)


def _await(actor: Any, function: Callable[[], Any], name: str, stop: threading.Event) -> Any:
    answer, records = actor.call.remote(function), actor.records.remote()
    while not ray.wait([answer], timeout=_LOG_SECONDS)[0]:
        if stop.is_set():
            raise StoppedError
        # Native code can keep the actor from answering for minutes.
        if ray.wait([records], timeout=0)[0]:
            _log(ray.get(records), name)
            records = actor.records.remote()
    _log(ray.get(records) + ray.get(actor.records.remote()), name)
    return ray.get(answer)


def _log(records: list[logging.LogRecord], name: str) -> None:
    for record in records:
        if not record.msg.startswith(name):
            record.msg = f"{name}: {record.msg}"
        logging.getLogger(record.name).handle(record)


def _explained(error: RayTaskError, name: str) -> CrmtError:
    if isinstance(error.cause, CrmtError):
        return CrmtError(str(error.cause))
    if not isinstance(error.cause, OSError):
        logger.warning("%s: %s", name, error)
    return CrmtError(f"{name}: {type(error.cause).__name__}: {error.cause}.")
