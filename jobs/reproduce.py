#!/usr/bin/env python
"""Train and score recipes on CRAFT, beside the published systems. See --help."""

from crmt.cli.jobs.reproduce import command
from crmt.cli.main import run

if __name__ == "__main__":
    run(command)
