"""Connecting to Ray: a cluster that the user names, or a private one on this machine."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import psutil
import ray
from ray.exceptions import AuthenticationError

from crmt.distributed.internals import automatic_address, reread_environment, silent_worker_deaths
from crmt.distributed.local import NodeSpec, local_cluster
from crmt.errors import CrmtError

_PRIVATE_NAMESPACE = "crmt-private"
_SUBMITTED_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
_SET_BY_RAY = ("PYTHONBREAKPOINT",)
_LARGEST_OBJECT_STORE = 2**30
_PROBE_SECONDS = 5
_ADDRESS_ADVICE = (
    "Give the HOST:PORT that `ray start --head` printed, or leave --address out to run on this "
    "machine."
)


@contextmanager
def connect(address: str | None, *, cpus: int | None = None) -> Iterator[None]:
    """Be connected to Ray for the length of the block.

    `address` is HOST:PORT or "auto". Without one, a script under `ray job submit` joins the
    cluster that runs it, and any other starts a private Ray with `cpus` CPUs (default: all).
    A process that is already connected stays as it is.
    """
    if ray.is_initialized():
        yield
        return
    if address is None and _SUBMITTED_JOB in os.environ:
        address = "auto"
    with ExitStack() as stack:
        # Last of all, since Ray's threads use the token for a moment after it shuts down.
        stack.callback(reread_environment)
        if address is None or address == "local":
            store = min(_LARGEST_OBJECT_STORE, psutil.virtual_memory().total // 16)
            node = NodeSpec(cpus=cpus, object_store_memory=store)
            cluster = stack.enter_context(local_cluster([node]))
            address, namespace, variables = cluster.address, _PRIVATE_NAMESPACE, cluster.environment
        else:
            # The address has just answered, so one attempt is enough. Ray's twenty take minutes.
            wait = "RAY_gcs_server_port_wait_time_s"
            address, namespace = _reachable(address), None
            variables = {wait: os.environ.get(wait, "1")}
        stack.enter_context(environment(variables))
        reread_environment()
        stack.enter_context(_driver(address, namespace=namespace))
        yield


def is_private() -> bool:
    """Whether the Ray that this process is connected to is one that `connect` started."""
    return bool(ray.get_runtime_context().namespace == _PRIVATE_NAMESPACE)


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the length of the block."""
    before = {name: os.environ.get(name) for name in (*variables, *_SET_BY_RAY)}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def silenced(*loggers: str) -> Iterator[None]:
    with ExitStack() as stack:
        for logger in map(logging.getLogger, loggers):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


def _reachable(address: str) -> str:
    """The HOST:PORT that `address` stands for, once something has answered there."""
    if address == "auto":
        try:
            address = automatic_address()
        except ConnectionError:
            raise CrmtError(f"no Ray cluster runs on this machine. {_ADDRESS_ADVICE}") from None
    if "://" in address:
        raise CrmtError(
            f"{address} is a URL, not the address of a Ray head. {_ADDRESS_ADVICE} From outside "
            "the cluster, use `ray job submit`."
        )
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError(address)
        with socket.create_connection((parts.hostname, parts.port), _PROBE_SECONDS) as connection:
            if not os.environ.get("RAY_USE_TLS") and not _speaks_grpc(connection):
                raise OSError("something else answers there, perhaps the dashboard")
    except ValueError:
        raise CrmtError(f"{address!r} is not a Ray address. {_ADDRESS_ADVICE}") from None
    except OSError as error:
        reason = error.strerror or error
        raise CrmtError(f"no Ray cluster at {address} ({reason}). {_ADDRESS_ADVICE}") from None
    return address


def _speaks_grpc(connection: socket.socket) -> bool:
    # Greeted in HTTP/2, a gRPC server answers with a frame of type 4 (settings).
    connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
    return connection.recv(9)[3:4] == b"\x04"


@contextmanager
def _driver(address: str, *, namespace: str | None) -> Iterator[None]:
    with ExitStack() as stack:
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread:
            handler = signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
            stack.callback(signal.signal, signal.SIGTERM, handler)
        stack.enter_context(silent_worker_deaths())
        stack.callback(ray.shutdown)
        try:
            ray.init(address, namespace=namespace, logging_level=logging.ERROR, log_to_driver=False)
        except AuthenticationError:
            raise CrmtError(
                f"the Ray cluster at {address} did not accept this process's token. Put the "
                "cluster's token in RAY_AUTH_TOKEN, or set RAY_AUTH_MODE=disabled if it has none."
            ) from None
        except (ConnectionError, RuntimeError) as error:
            reason = str(error.__cause__ or error).strip().splitlines()[-1]
            raise CrmtError(
                f"cannot join a Ray cluster at {address} ({reason}). Run this on one of its nodes, "
                f"with the same Python and Ray. {_ADDRESS_ADVICE}"
            ) from None
        if in_main_thread:
            stack.enter_context(_unwinding_on_sigterm())
        yield


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """So that callers clean up, and the process exits with the customary status."""
    status = None

    def unwind(number: int, _: object) -> None:
        nonlocal status
        status = 128 + number
        sys.exit(status)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except SystemExit as ending:
        # Ray changes the status to 1 if the signal finds it waiting.
        ending.code = status or ending.code
        raise
