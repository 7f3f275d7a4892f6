#!/usr/bin/env python3
"""`crmt tune bilstm` as a cluster job. It takes the same arguments, and needs none.

ray job submit jobs/tune_bilstm.py
ray job submit jobs/tune_bilstm.py -- CORPUS -o DIR --sets CL

CRMT_TUNE_SPACE names another space to search.
"""

import os
import sys

from crmt.cli.main import main

if __name__ == "__main__":
    main(["tune", os.environ.get("CRMT_TUNE_SPACE") or "bilstm", *sys.argv[1:]])
