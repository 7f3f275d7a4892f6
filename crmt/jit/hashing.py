"""The 64-bit keys of words, names and features.

Saved models hold these keys, so no hash here may change.
"""

import hashlib

import numpy as np

from crmt.jit.compiler import kernel, tiny_step
from crmt.jit.types import Ints, Key, Keys

NO_KEY = np.uint64(0)
BASE = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_SPREAD = np.uint64(0xD6E8FEB86659FD93)


def key_of(text: str) -> Key:
    """A key for one string, such as an id. The same on every run and machine."""
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@tiny_step
def combine(first: Key, second: Key) -> Key:
    """A well-spread key for an ordered pair of values."""
    key = np.uint64(first) * BASE + np.uint64(second)
    key = (key ^ (key >> _HALF)) * _SPREAD
    key = (key ^ (key >> _HALF)) * _SPREAD
    return key ^ (key >> _HALF)


@kernel
def number_keys(keys: Keys) -> tuple[Ints, Ints]:
    """Number the distinct keys in order of appearance.

    Returns each key's number, and for each number the position of its first key.
    """
    size = 2 * len(keys) + 1
    slots = np.zeros(size, np.int32)
    numbers = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int32)
    count = 0
    for i in range(len(keys)):
        slot = np.int64(((keys[i] >> _HALF) * np.uint64(size)) >> _HALF)
        while slots[slot] and keys[firsts[slots[slot] - 1]] != keys[i]:
            slot = slot + 1 if slot + 1 < size else np.int64(0)
        if not slots[slot]:
            firsts[count] = i
            count += 1
            slots[slot] = count
        numbers[i] = slots[slot] - 1
    return numbers, firsts[:count]
