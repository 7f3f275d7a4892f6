"""Where networks run, and in what precision."""

import torch


def best_device() -> torch.device:
    """The first GPU that this process may see. A Ray worker sees only those that it reserved."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device, *, training: bool) -> torch.autocast:
    """Autocast to bfloat16 where supported; on a CPU only to train, so answers stay exact."""
    if device.type == "cuda":
        enabled = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        enabled = training and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
