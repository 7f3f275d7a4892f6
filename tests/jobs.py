"""Running a script of `jobs` in this process, which may be connected to Ray already."""

import logging
import runpy
from contextlib import contextmanager
from unittest import mock

from tests.ray_cluster import REPOSITORY


def run_job(name, *arguments):
    """Return its exit status. A user's mistake is raised."""
    command = runpy.run_path(REPOSITORY / "jobs" / f"{name}.py")["command"]
    return command.main(list(map(str, arguments)), standalone_mode=False) or 0


@contextmanager
def logging_to(caplog):
    """A command that ran earlier in this process may have cut crmt's log off from pytest's."""
    logger = logging.getLogger("crmt")
    with (
        mock.patch.object(logger, "handlers", [caplog.handler]),
        mock.patch.object(logger, "propagate", False),
        caplog.at_level(logging.INFO, "crmt"),
    ):
        yield caplog
