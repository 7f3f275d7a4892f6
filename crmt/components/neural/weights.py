"""Weights and training checkpoints, as safetensors: nothing is pickled."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from crmt.storage.atomic import atomic_file

_SECONDS_BETWEEN_CHECKPOINTS = 60


def save_weights(path: Path, module: torch.nn.Module) -> None:
    _write(path, module.state_dict())


def load_weights(path: Path, module: torch.nn.Module) -> None:
    module.load_state_dict(load_file(path))


class Checkpoint:
    """A run's weights, optimiser and step. The loop must derive all else from the step."""

    def __init__(
        self, folder: Path, module: torch.nn.Module, optimiser: torch.optim.Optimizer
    ) -> None:
        self._path = folder / "checkpoint.safetensors"
        self._module, self._optimiser = module, optimiser
        self._saved_at = time.monotonic()

    def resume(self) -> int:
        """Restore the last checkpoint, and return its step; 0 if there is none."""
        if not self._path.is_file():
            return 0
        weights: dict[str, torch.Tensor] = {}
        moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        tensors = load_file(self._path)
        step = int(tensors.pop("step"))
        for key, tensor in tensors.items():
            owner, name = key.split("/", 1)
            (weights if owner == "weights" else moments[int(owner)])[name] = tensor
        self._module.load_state_dict(weights)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": dict(moments)})
        return step

    def save(self, step: int) -> None:
        tensors = {f"weights/{name}": each for name, each in self._module.state_dict().items()}
        for number, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": each for name, each in moments.items()}
        _write(self._path, tensors | {"step": torch.tensor(step)})
        self._saved_at = time.monotonic()

    def save_if_due(self, step: int) -> None:
        if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_CHECKPOINTS:
            self.save(step)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def _write(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    # Copied, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    copies = {k: each.detach().to("cpu", copy=True).contiguous() for k, each in tensors.items()}
    with atomic_file(path) as scratch:
        save_file(copies, scratch)
