"""Where downloads are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`CRMT_CACHE` if it is set, else the platform's cache folder. It may not exist yet."""
    return Path(os.environ.get("CRMT_CACHE") or platformdirs.user_cache_dir("crmt"))
