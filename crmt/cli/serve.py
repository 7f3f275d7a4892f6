"""`crmt serve`."""

import logging
import os
import signal
from contextlib import suppress
from pathlib import Path

import click

from crmt.cli import options
from crmt.errors import CrmtError

logger = logging.getLogger(__name__)


@click.command(context_settings={"show_default": True})
@options.model_option
@options.sets_option
@options.min_scores_option
@options.overrides_option
@options.negation_option
@click.option("--host", default="127.0.0.1", help="Where to listen. 0.0.0.0 is every interface.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", default=8000, help="0 is any free port."
)
@click.option(
    "--replicas",
    type=click.IntRange(1),
    metavar="N",
    default=1,
    help="Copies of the model, with one CPU each.",
)
@options.gpus_option
@click.option(
    "--token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Require the bearer token in this file. Default: that in CRMT_TOKEN, if it is set.",
)
@click.option(
    "--max-bytes",
    type=click.IntRange(1),
    metavar="N",
    default=2_000_000,
    help="Answer a larger request with 413.",
)
@click.option(
    "--max-queued",
    type=click.IntRange(1),
    metavar="N",
    default=256,
    help="Answer with 503 while this many requests wait for a replica.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    default=120,
    help="Answer a request that takes longer with 408.",
)
@options.address_option
def command(
    model: str | None,
    sets: str | None,
    min_score: float | dict[str, float] | None,
    overrides: Path | None,
    negation: bool,
    host: str,
    port: int,
    replicas: int,
    gpus: float | None,
    token_file: Path | None,
    max_bytes: int,
    max_queued: int,
    timeout: float,
    address: str | None,
) -> None:
    """Annotate over HTTP, with a page to paste text into."""
    token = _token(token_file)
    from crmt.distributed.server.deployment import running_server, watch_replicas
    from crmt.distributed.server.service import ModelChoice
    from crmt.stages.override_file import read_rules

    if model and Path(model).is_dir() and model != "starter":
        model = str(Path(model).resolve())  # A cluster's workers start in other folders.
    with running_server(
        ModelChoice(model, sets, min_score, read_rules(overrides) if overrides else (), negation),
        host=host,
        port=port,
        replicas=replicas,
        gpus=gpus,
        token=token,
        max_bytes=max_bytes,
        max_queued=max_queued,
        timeout=timeout,
        address=address,
    ) as url:
        # Being told to stop is how a server ends well.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            logger.info("serving on %s (API: %s/docs). Ctrl-C stops it.", url, url)
            watch_replicas(replicas)


def _token(file: Path | None) -> str | None:
    token = file.read_text("utf-8-sig", "replace") if file else os.environ.get("CRMT_TOKEN")
    if token is None:
        return None
    token = token.strip()
    # An empty one must not mean an open server.
    if not token or not all("!" <= character <= "~" for character in token):
        raise CrmtError(
            f"{file or 'CRMT_TOKEN'}: a token must be one word of printable ASCII. "
            "`openssl rand -hex 32` makes a good one."
        )
    return token
