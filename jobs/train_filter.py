#!/usr/bin/env python
"""Rebuild the packaged filter for ontologies that have no corpus, and measure it."""

from crmt.cli.jobs.train_filter import command
from crmt.cli.main import run

if __name__ == "__main__":
    run(command)
