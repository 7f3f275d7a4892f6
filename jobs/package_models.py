#!/usr/bin/env python
"""Rebuild the starter model or the word frequencies that come with crmt."""

from crmt.cli.jobs.package_models import command
from crmt.cli.main import run

if __name__ == "__main__":
    run(command)
