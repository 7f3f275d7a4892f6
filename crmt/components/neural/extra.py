"""Saying early that the `neural` extra is missing."""

from importlib.util import find_spec

from crmt.errors import CrmtError

_MODULES = ("torch", "safetensors", "transformers", "h5py")


def require_neural(purpose: str) -> None:
    if missing := [module for module in _MODULES if find_spec(module) is None]:
        raise CrmtError(
            f"{purpose} needs the neural extra, as {missing[0]} is not installed. In crmt's "
            'checkout, run: pip install ".[neural]"'
        )


def require_opennmt() -> None:
    if find_spec("onmt") is None:
        raise CrmtError(
            "the translation linker needs OpenNMT-py, which installs only with Python 3.11, or "
            '3.12 outside macOS. With one, run in crmt\'s checkout: pip install ".[opennmt]"'
        )
