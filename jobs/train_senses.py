#!/usr/bin/env python
"""Rebuild the check for everyday senses from labelled mentions."""

from crmt.cli.jobs.train_senses import command
from crmt.cli.main import run

if __name__ == "__main__":
    run(command)
