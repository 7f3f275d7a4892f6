#!/usr/bin/env python
"""Train an OpenNMT linker for each ontology. See --help."""

from crmt.cli.jobs.train_normalizers import command
from crmt.cli.main import run

if __name__ == "__main__":
    run(command)
