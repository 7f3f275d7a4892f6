"""report.json: the state of a whole output folder, and how the latest run went."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from crmt import __version__
from crmt.bulk.output import Entry, Manifest
from crmt.bulk.worker import Outcome
from crmt.executor import peak_memory


@dataclass
class _WorkerFigures:
    node: str
    host: str
    pid: int
    documents: int = 0
    busy_seconds: float = 0.0
    peak_memory_bytes: int = 0


class RunFigures:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._workers: dict[tuple[str, int], _WorkerFigures] = {}
        self._first_start = float("inf")
        self._last_end = 0.0
        self._unchanged = 0

    def add(self, outcome: Outcome) -> None:
        new = _WorkerFigures(outcome.node, outcome.host, outcome.pid)
        worker = self._workers.setdefault((outcome.node, outcome.pid), new)
        worker.documents += outcome.documents - outcome.unchanged
        self._unchanged += outcome.unchanged
        worker.busy_seconds += outcome.seconds
        worker.peak_memory_bytes = max(worker.peak_memory_bytes, outcome.peak_memory)
        # By the driver's clock, since those of the nodes may differ.
        self._last_end = time.monotonic()
        self._first_start = min(self._first_start, self._last_end - worker.busy_seconds)

    def to_dict(self) -> dict[str, Any]:
        documents = sum(worker.documents for worker in self._workers.values())
        steady = max(0.0, self._last_end - self._first_start)
        return {
            "documents": documents,
            "documents_taken_over": self._unchanged,
            "seconds": round(time.monotonic() - self._started, 3),
            "steady_seconds": round(steady, 3),
            "steady_documents_per_second": round(documents / steady, 1) if steady else None,
            "driver_peak_memory_bytes": peak_memory(),
            "workers": [
                asdict(worker) | {"busy_seconds": round(worker.busy_seconds, 3)}
                for worker in self._workers.values()
            ],
        }


def build_report(manifest: Manifest, figures: RunFigures) -> dict[str, Any]:
    entries = manifest.entries
    failures = [
        {"shard": entry.shard.name, **asdict(failure)}
        for entry in entries
        for failure in entry.tally.failures
    ]
    if not all(entry.complete for entry in entries):
        status = "incomplete"
    else:
        status = "complete with failures" if failures else "complete"
    return {
        "crmt": __version__,
        "status": status,
        "model": vars(manifest.model) | {"overrides": len(manifest.model.overrides)},
        "input": manifest.shards,
        **_counts(entries),
        "failed_shards": [{"shard": e.shard.name, "reason": e.error} for e in entries if e.error],
        "failed_documents": failures,
        "run": figures.to_dict(),
        "shards": [
            {"shard": entry.shard.name, "complete": entry.complete, **_counts([entry])}
            for entry in entries
        ],
    }


def _counts(entries: list[Entry]) -> dict[str, int]:
    """What went in is counted from the shards, and what came out from the committed files."""
    documents_in = sum(entry.shard.documents for entry in entries)
    annotated = sum(entry.tally.annotated for entry in entries)
    failed = sum(entry.tally.failed for entry in entries)
    return {
        "documents_in": documents_in,
        "documents_annotated": annotated,
        "documents_failed": failed,
        "documents_unfinished": documents_in - annotated - failed,
        "deletions": sum(entry.tally.deletions for entry in entries),
        "repeats": sum(entry.shard.repeats for entry in entries),
        "mentions": sum(entry.tally.mentions for entry in entries),
    }
