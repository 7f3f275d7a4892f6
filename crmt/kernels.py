"""Numba compilation, and the hashing and key tables that the compiled code shares.

Words, names and features are all 64-bit keys. Saved models hold these keys, so a change to any
hash here needs a new model format version.
"""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

logger = logging.getLogger(__name__)

Array = NDArray[Any]
Record = Any
"""One element of a structured array. Its fields are read by name."""
Key = np.uint64
Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILED_PACKAGES = ("text", "ontology", "detect", "link")

NO_KEY = np.uint64(0)
BASE = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)
_SIX_BITS = np.uint64(63)
_SIEVE_BITS_PER_KEY = 12
_SPREAD = np.uint64(0xD6E8FEB86659FD93)


@cache
def _source_digest() -> str:
    paths = sorted(Path(__file__).parent.glob("*/*.py"))
    sources = [path.read_bytes() for path in paths if path.parent.name in _COMPILED_PACKAGES]
    compiled = [source for source in sources if b"@kernel" in source or b"step\ndef " in source]
    return hashlib.sha256(b"".join([Path(__file__).read_bytes(), *compiled])).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk for later runs."""
    # Numba files its cache under this name, and would not notice a change in another module.
    function.__qualname__ += f"_{_source_digest()}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def step(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing.

    Such code needs no reference counts, which would cost more than a table look-up does.
    """
    # Unlike `njit`, this compiles one version for all constant arguments of a type.
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


def tiny_step(function: Function) -> Function:
    """A step of an inner loop, where a call would cost more than the work."""
    compile_inline = register_jitable(error_model="numpy", _nrt=False, forceinline=True)
    return cast(Function, compile_inline(function))


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Tells someone who waits at a terminal why the first run is slow."""

    is_due = True

    def on_start(self, _: object) -> None:
        if self.is_due and sys.stderr and sys.stderr.isatty():
            logger.info("compiling for this machine, once; it takes about half a minute")
        self.is_due = False

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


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


class Table(NamedTuple):
    """Records sorted by their `key` field, and where each slice of the key space begins."""

    entries: Array
    buckets: Array
    sieve: Array
    """A Bloom filter of the keys. Most look-ups miss, and end here, in cache."""


def make_table(entries: Array) -> Table:
    """Index records by key. Records with the same key keep their order."""
    entries = entries[np.argsort(entries["key"], kind="stable")]
    size = 2 * len(entries) + 1
    slots = ((entries["key"] >> _HALF) * np.uint64(size)) >> _HALF
    buckets = np.zeros(size + 1, np.int32)
    np.cumsum(np.bincount(slots.astype(np.int64), minlength=size), out=buckets[1:])
    return open_table(read_only(entries), read_only(buckets))


def open_table(entries: Array, buckets: Array) -> Table:
    sieve = np.zeros(len(entries) * _SIEVE_BITS_PER_KEY // 64 + 1, np.uint64)
    _fill_sieve(entries["key"].copy(), sieve)
    return Table(entries, buckets, read_only(sieve))


@tiny_step
def _sieve_bits(sieve: Array, key: Key) -> tuple[Key, Key]:
    word = ((key >> _HALF) * np.uint64(len(sieve))) >> _HALF
    return word, (_ONE << (key & _SIX_BITS)) | (_ONE << (key >> np.uint64(6) & _SIX_BITS))


@kernel
def _fill_sieve(keys: Array, sieve: Array) -> None:
    for key in keys:
        word, bits = _sieve_bits(sieve, key)
        sieve[word] |= bits


def read_only(array: Array) -> Array:
    """Give an array the type of a memory-mapped one, so that kernels are compiled only once."""
    array.flags.writeable = False
    return array


def entries_under(table: Table, key: Key) -> Array:
    """The entries that have this key, for code that is not compiled."""
    slot = ((int(key) >> 32) * (len(table.buckets) - 1)) >> 32
    bucket = table.entries[table.buckets[slot] : table.buckets[slot + 1]]
    entries: Array = bucket[bucket["key"] == key]
    return entries


@tiny_step
def find(table: Table, key: Key) -> tuple[int, int]:
    """The range of entries that have this key. It is empty if there is none."""
    word, bits = _sieve_bits(table.sieve, key)
    if table.sieve[word] & bits != bits:
        return 0, 0
    slot = np.int64(((key >> _HALF) * np.uint64(len(table.buckets) - 1)) >> _HALF)
    first, limit = np.int64(table.buckets[slot]), np.int64(table.buckets[slot + 1])
    while first < limit and table.entries[first]["key"] < key:
        first += 1
    last = first
    while last < limit and table.entries[last]["key"] == key:
        last += 1
    return int(first), int(last)


@kernel
def number_keys(keys: Array) -> tuple[Array, Array]:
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
