"""The `crmt` command."""

import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

import click

from crmt import __version__
from crmt.cli.start_up import tune_process
from crmt.errors import CrmtError

COMMANDS = (
    "annotate",
    "build",
    "ground",
    "train",
    "tune",
    "evaluate",
    "ingest",
    "batch",
    "export",
    "query",
    "serve",
    "fetch",
    "ontology",
)
USAGE_ERROR = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class _LazyGroup(click.Group):
    """Imports only the command that is run: each is `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"crmt.cli.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="crmt")
def cli() -> None:
    """Find mentions of ontology concepts in biomedical text and link them to their ids."""


class _StandardErrorHandler(logging.Handler):
    # Looks the stream up for each message, because progress bars replace it while they run.
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        click.echo(f"crmt: {prefix}{record.getMessage()}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        tune_process()
    run(cli, arguments, name="crmt")


def run(
    command: click.Command, arguments: Sequence[str] | None = None, *, name: str | None = None
) -> None:
    """Run a command and exit. A user's mistake gives one message and status 2."""
    logger = logging.getLogger("crmt")
    logger.handlers = [_StandardErrorHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for ending in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, ending, None)) and signal.getsignal(number) == signal.SIG_DFL:
            # Unwind, so that partial files go. The status is the one that a shell would report.
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        status = _invoke(command, arguments, name)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        status = USAGE_ERROR
    except click.Abort:
        status = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = PIPE_CLOSED
    except (CrmtError, OSError, EOFError) as error:
        click.echo(f"crmt: error: {_describe(error)}", err=True)
        status = USAGE_ERROR
    sys.exit(status)


def _invoke(command: click.Command, arguments: Sequence[str] | None, name: str | None) -> int:
    """Click takes a closed pipe for status 1, and the early end of any file for Ctrl-C."""
    stdout = sys.stdout
    try:
        return int(command.main(arguments, prog_name=name, standalone_mode=False) or 0)
    except click.Abort as ending:
        raise ending.__cause__ if isinstance(ending.__cause__, EOFError) else ending from None
    except SystemExit as ending:
        # Only then does it wrap the stream.
        if ending.code == 1 and sys.stdout is not stdout:
            raise BrokenPipeError from None
        raise


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return f"a file ended too early ({error})" if isinstance(error, EOFError) else str(error)
