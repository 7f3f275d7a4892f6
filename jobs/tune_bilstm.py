#!/usr/bin/env python3
"""`crmt tune bilstm` as a cluster job. CRMT_TUNE_SPACE names another space to search."""

import os
import sys

from crmt.cli.main import main

if __name__ == "__main__":
    main(["tune", os.environ.get("CRMT_TUNE_SPACE") or "bilstm", *sys.argv[1:]])
