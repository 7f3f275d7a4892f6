"""Where networks run, and in what precision."""

import os
import socket

import torch

from crmt.errors import CrmtError
from crmt.executor import HOLDS_GPU, LOGICAL_GPUS


def best_device() -> torch.device:
    """The first GPU that this process may see. A Ray worker sees only those that it reserved."""
    is_reserved = os.environ.get(HOLDS_GPU) and not os.environ.get(LOGICAL_GPUS)
    if not is_reserved and not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        # A GPU that is too old for this build of torch counts as available, until a kernel runs.
        torch.ones(1, device="cuda").add(1).item()
    except torch.OutOfMemoryError:
        raise
    except (AssertionError, RuntimeError) as error:
        raise CrmtError(
            f"torch {torch.__version__} cannot use the GPU of {socket.gethostname()} "
            f"({str(error).strip().splitlines()[0]}). Install a build of torch that fits the GPU "
            "and its driver, or run on CPUs with --gpus 0 or an empty CUDA_VISIBLE_DEVICES."
        ) from error
    return torch.device("cuda")


def mixed_precision(device: torch.device, *, training: bool) -> torch.autocast:
    """Autocast to bfloat16 where supported; on a CPU only to train, so answers stay exact."""
    if device.type == "cuda":
        enabled = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        enabled = training and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
