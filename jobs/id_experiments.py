#!/usr/bin/env python
"""Run the id experiments of Boguslav et al. See --help."""

from crmt.cli.jobs.id_experiments import command
from crmt.cli.main import run

if __name__ == "__main__":
    run(command)
