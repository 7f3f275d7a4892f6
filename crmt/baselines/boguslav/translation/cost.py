"""What training a translation linker costs, known before torch is imported."""

from crmt.baselines.boguslav.translation.settings import TranslationSettings

_MIB = 2**20
_LIBRARIES = 450 * _MIB
_BYTES_A_NAME = 120
_BYTES_A_CHARACTER = 10
# Weights, gradients, the optimiser's two moments, and a checkpoint's copy of three of those.
_BYTES_A_WEIGHT = 4 * 7
_BYTES_AN_ACTIVATION = 4 * 40
_LONGEST_PAIR = 160
# A process grows over thousands of steps of differing shapes, unless it has only a few names.
_GROWTH = 650 * _MIB
_NAMES_FOR_ALL_SHAPES = 4000


def estimate_memory(settings: TranslationSettings, names: int, characters: int) -> int:
    """The bytes that training adds to a process's peak, torch's import included.

    `names` counts the ontology's labels and synonyms, and `characters` is their total length.
    """
    hidden, layers = settings.hidden, settings.layers
    weights = hidden * (8 * settings.embedding + (16 * layers - 1) * hidden)
    activations = settings.batch_size * _LONGEST_PAIR * hidden * layers
    network = weights * _BYTES_A_WEIGHT + activations * _BYTES_AN_ACTIVATION // 2
    growth = _GROWTH * min(names, _NAMES_FOR_ALL_SHAPES) // _NAMES_FOR_ALL_SHAPES
    return _LIBRARIES + growth + network + names * _BYTES_A_NAME + characters * _BYTES_A_CHARACTER
