"""What training may use besides its data: a seed, other processes, and a place for checkpoints."""

from dataclasses import dataclass, field
from pathlib import Path

from crmt import __version__
from crmt.executor import Executor, Loop
from crmt.storage.cache import cache_folder
from crmt.storage.checksums import fingerprint


@dataclass(frozen=True)
class TrainingContext:
    seed: int = 0
    checkpoints: Path | None = None
    """Default: `checkpoints` in the cache of the machine that trains."""
    executor: Executor = field(default_factory=Loop)
    """For the members of an ensemble."""

    def folder(self, kind: str, *ingredients: object) -> Path:
        """The folder of one training run, the same whenever the ingredients are.

        What is left there lets the run resume, and lets other recipes reuse its result.
        """
        root = self.checkpoints or cache_folder() / "checkpoints"
        folder = root / f"{kind}-{fingerprint(__version__, self.seed, *ingredients)[:16]}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder
