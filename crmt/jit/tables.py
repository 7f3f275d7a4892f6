"""Read-only hash tables over arrays of records, which can be memory-mapped."""

from typing import NamedTuple

import numpy as np

from crmt.jit.compiler import kernel, tiny_step
from crmt.jit.types import Array, Ints, Key, Keys, Records

_HALF = np.uint64(32)

_ONE = np.uint64(1)
_SIX_BITS = np.uint64(63)
_SIEVE_BITS_PER_KEY = 12
_AT_ONCE = 1 << 20


class Table(NamedTuple):
    """Records sorted by their `key` field, and where each slice of the key space begins."""

    entries: Records
    buckets: Ints
    sieve: Keys
    """A Bloom filter of the keys. Most look-ups miss, and end here, in cache. Models store it."""


def make_table(entries: Records) -> Table:
    """Index records by key. Records with the same key keep their order."""
    return sorted_table(entries.take(np.argsort(entries["key"], kind="stable")))


def sorted_table(entries: Records) -> Table:
    """The same for records that are in order already."""
    size = 2 * len(entries) + 1
    buckets = np.zeros(size + 1, np.int32)
    for start in range(0, len(entries), _AT_ONCE):
        slots = ((entries["key"][start : start + _AT_ONCE] >> _HALF) * np.uint64(size)) >> _HALF
        counts = np.bincount((slots - slots[0]).astype(np.int64))
        buckets[int(slots[0]) + 1 :][: len(counts)] += counts
    np.cumsum(buckets, out=buckets)
    return open_table(read_only(entries), read_only(buckets))


def open_table(entries: Records, buckets: Ints) -> Table:
    sieve = np.zeros(len(entries) * _SIEVE_BITS_PER_KEY // 64 + 1, np.uint64)
    _fill_sieve(entries["key"].copy(), sieve)
    return Table(entries, buckets, read_only(sieve))


@tiny_step
def _sieve_bits(sieve: Keys, key: Key) -> tuple[Key, Key]:
    word = ((key >> _HALF) * np.uint64(len(sieve))) >> _HALF
    return word, (_ONE << (key & _SIX_BITS)) | (_ONE << (key >> np.uint64(6) & _SIX_BITS))


@kernel
def _fill_sieve(keys: Keys, sieve: Keys) -> None:
    for key in keys:
        word, bits = _sieve_bits(sieve, key)
        sieve[word] |= bits


def read_only(array: Array) -> Array:
    """Give an array the type of a memory-mapped one, so that kernels are compiled only once."""
    array.flags.writeable = False
    return array


def entries_under(table: Table, key: Key) -> Records:
    """The entries that have this key, for code that is not compiled."""
    slot = ((int(key) >> 32) * (len(table.buckets) - 1)) >> 32
    bucket = table.entries[table.buckets[slot] : table.buckets[slot + 1]]
    entries: Records = bucket[bucket["key"] == key]
    return entries


@tiny_step
def may_have(table: Table, key: Key) -> bool:
    """Almost always false for a key that it lacks. It does not branch, so a loop of these waits
    for the memory of many at once."""
    word, bits = _sieve_bits(table.sieve, key)
    return bool(table.sieve[word] & bits == bits)


@tiny_step
def _bucket(table: Table, key: Key) -> tuple[Key, Key]:
    slot = ((key >> _HALF) * np.uint64(len(table.buckets) - 1)) >> _HALF
    return np.uint64(table.buckets[slot]), np.uint64(table.buckets[slot + _ONE])


@kernel
def find_each(table: Table, keys: Keys) -> tuple[Ints, Ints]:
    """Which of the keys it has, and the first entry of each. Each step is a loop of its own, so
    that the cache misses of many keys overlap."""
    places, entries = np.empty((2, len(keys) + 1), np.uint32)
    count = found = 0
    for k in range(len(keys)):
        places[count] = k
        count += may_have(table, keys[k])
    last = np.uint64(max(len(table.entries) - 1, 0))
    for k in range(count):
        entries[k] = min(_bucket(table, keys[places[k]])[0], last)
    for k in range(count):
        entries[k] += (entries[k] < last) & (table.entries[entries[k]]["key"] < keys[places[k]])
    for k in range(count):
        key, entry = keys[places[k]], np.uint64(entries[k])
        while entry < last and table.entries[entry]["key"] < key:
            entry += _ONE
        places[found], entries[found] = places[k], entry
        found += table.entries[entry]["key"] == key
    return places[:found], entries[:found]


@tiny_step
def find(table: Table, key: Key) -> tuple[int, int]:
    """The range of entries that have this key. It is empty if there is none."""
    if not may_have(table, key):
        return 0, 0
    bucket = _bucket(table, key)
    first, limit = np.int64(bucket[0]), np.int64(bucket[1])
    while first < limit and table.entries[first]["key"] < key:
        first += 1
    last = first
    while last < limit and table.entries[last]["key"] == key:
        last += 1
    return int(first), int(last)
