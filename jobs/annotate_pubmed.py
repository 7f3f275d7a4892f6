#!/usr/bin/env python3
"""`crmt batch` as a cluster job. It takes the same arguments."""

import sys

from crmt.cli.main import main

if __name__ == "__main__":
    main(["batch", *sys.argv[1:]])
