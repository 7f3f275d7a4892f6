"""The F1 that the two papers' systems reached on CRAFT's test articles."""

import csv
from functools import cache
from pathlib import Path

BEST = "best"


def counterpart(recipe: str) -> str:
    """The published system that a recipe stands beside, or else the best for each set."""
    return next((name for name in (recipe, f"{recipe}-nmt") if name in _figures()), BEST)


def published_f1(system: str, set_name: str) -> float | None:
    if system == BEST:
        return max((f1[set_name] for f1 in _figures().values() if set_name in f1), default=None)
    return _figures()[system].get(set_name)


@cache
def _figures() -> dict[str, dict[str, float]]:
    lines = Path(__file__).with_suffix(".csv").read_text(encoding="utf-8").splitlines()
    header, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return {
        system: {name: float(f1) for name, f1 in zip(header[2:], figures, strict=True) if f1}
        for system, _, *figures in rows
    }
