"""Starting and stopping the server on Ray Serve."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import ray
from fastapi import FastAPI
from ray import serve

from crmt.distributed.resources import Needs
from crmt.distributed.runtime import connect, is_private
from crmt.distributed.server.app import create_app
from crmt.distributed.server.guard import token_digest
from crmt.distributed.server.service import REQUESTS_PER_REPLICA, ModelChoice, Service
from crmt.distributed.shares import network_worker
from crmt.errors import CrmtError

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 0.5


class Replica:
    def __init__(self, model: ModelChoice, digest: bytes | None, max_bytes: int) -> None:
        self._app = create_app(Service(model), token_digest=digest, max_bytes=max_bytes)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app


@contextmanager
def running_server(
    model: ModelChoice,
    *,
    host: str,
    port: int,
    replicas: int,
    gpus: float | None,
    token: str | None,
    max_bytes: int,
    max_queued: int,
    timeout: float,
    address: str | None,
) -> Iterator[str]:
    """Serve for the length of the block, and yield the URL. Port 0 means any free one."""
    host, port = _free_endpoint(host, port)
    if token is None and not ip_address(host).is_loopback:
        logger.warning("anyone who can reach %s can use the server. Set CRMT_TOKEN.", host)
    # A bad model is then one message, at once, and replicas find the kernels compiled.
    is_neural = _try_out(model)
    deployment = serve.deployment(
        serve.ingress()(Replica),
        name="annotator",
        num_replicas=replicas,
        max_ongoing_requests=REQUESTS_PER_REPLICA,
        max_queued_requests=max_queued,
        health_check_period_s=1,
        graceful_shutdown_wait_loop_s=0.2,
        max_constructor_retry_count=3,
    )
    with connect(address, cpus=replicas), _ray_serve(host, port, timeout):
        needs = network_worker(replicas, gpus) if is_neural else Needs()
        application = deployment.options(ray_actor_options=needs.options()).bind(
            model, token_digest(token) if token else None, max_bytes
        )
        free = ray.available_resources().get("CPU", 0)
        if free < replicas and not is_private():
            logger.warning("waiting for %d CPUs: the cluster has %d free", replicas, free)
        try:
            serve.run(application, name="crmt")
        except RuntimeError as error:
            states = serve.status().applications["crmt"].deployments.values()
            reason = ("".join(s.message for s in states) or str(error)).strip().splitlines()[-1]
            reason = reason.removeprefix("crmt.errors.CrmtError: ")
            raise CrmtError(
                f"the replicas did not start ({reason}). Every node needs crmt, and the model at "
                "the same path or on S3."
            ) from error
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def watch_replicas(replicas: int) -> None:
    """Log each death of a replica, and its replacement, until interrupted."""
    before = replicas
    while True:
        time.sleep(_SECONDS_BETWEEN_CHECKS)
        application = serve.status().applications.get("crmt")
        deployments = application.deployments.values() if application else ()
        states = [count for each in deployments for count in each.replica_states.items()]
        running = sum(count for state, count in states if state == "RUNNING")
        if running < before:
            logger.warning("a replica died, so %d of %d are running", running, replicas)
        elif before < running:
            logger.info("a replica was replaced: %d of %d are running", running, replicas)
        before = running


def _try_out(model: ModelChoice) -> bool:
    """Annotate a little, and say whether the model is neural."""
    annotator = model.load()
    annotator.annotate("Compile the kernels.")
    return annotator.is_neural


def _free_endpoint(host: str, port: int) -> tuple[str, int]:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[0], probe.getsockname()[1]
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise CrmtError(
            f"cannot listen on {host}, port {port}: {reason}. Choose another --host or --port."
        ) from None


@contextmanager
def _ray_serve(host: str, port: int, timeout: float) -> Iterator[None]:
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    # A cluster has one Serve, with one host and port. Sharing it could expose us to anyone.
    if running := serve.status().applications:
        raise CrmtError(
            f"Ray Serve already runs {', '.join(running)} on this cluster. Stop that first "
            "(`serve shutdown`), or leave --address out to serve from this machine."
        )
    # An idle Serve would keep its own host and port.
    serve.shutdown()  # type: ignore[no-untyped-call]
    try:
        serve.start(
            proxy_location="HeadOnly",
            http_options={"host": host, "port": port, "request_timeout_s": timeout},
            logging_config={"log_level": "WARNING", "enable_access_log": False},
        )
        yield
    finally:
        serve.shutdown()  # type: ignore[no-untyped-call]
