import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crmt.jit.compiler import source_digest
from crmt.jit.hashing import key_of, number_keys
from crmt.jit.tables import entries_under, find_each, make_table
from crmt.storage.arrays import load_table, save_table

KEYS = st.lists(st.integers(0, 2**64 - 1) | st.sampled_from([0, 1, 2**63, 2**64 - 1]))


@given(KEYS, st.integers(0, 2**64 - 1))
def test_a_table_gives_the_entries_of_a_key_in_their_order(keys, other):
    table = make_table(
        np.array([(k, i) for i, k in enumerate(keys)], [("key", "u8"), ("at", "i4")])
    )
    for key in [*keys, other]:
        found = entries_under(table, np.uint64(key))["at"].tolist()
        assert found == [i for i, each in enumerate(keys) if each == key]


@given(st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 9)), st.lists(st.integers(0, 12)))
def test_many_keys_are_found_at_their_first_entries(keys, others):
    table = make_table(np.array([(key,) for key in keys], [("key", "u8")]))
    wanted, stored = [*others, *keys], sorted(keys)
    places, entries = find_each(table, np.array(wanted, np.uint64))
    expected = {place: stored.index(key) for place, key in enumerate(wanted) if key in stored}
    assert dict(zip(places.tolist(), entries.tolist(), strict=True)) == expected


def test_a_table_that_was_stored_without_its_sieve_gets_the_same_one(tmp_path):
    table = make_table(np.array([(key_of(str(n)),) for n in range(100)], [("key", "u8")]))
    save_table(tmp_path, "names", table)
    stored = load_table(tmp_path, "names")
    (tmp_path / "names.sieve.npy").unlink()
    assert stored.sieve.any()
    assert stored.sieve.tolist() == load_table(tmp_path, "names").sieve.tolist()


@given(KEYS)
def test_keys_are_numbered_in_order_of_appearance(keys):
    distinct = list(dict.fromkeys(keys))
    numbers, firsts = number_keys(np.array(keys, np.uint64))
    assert numbers.tolist() == [distinct.index(key) for key in keys]
    assert firsts.tolist() == [keys.index(key) for key in distinct]


def test_different_ids_get_different_keys():
    assert len({key_of(f"CL:{number:07}") for number in range(10_000)}) == 10_000


def test_a_constant_in_an_indirectly_imported_module_changes_the_cache_key(tmp_path):
    (package := tmp_path / "crmt").mkdir()
    (package / "kernel.py").write_text("from crmt.steps import (\n    step,\n)\n")
    (package / "steps.py").write_text("from crmt import limits\n")

    def key(limit, unrelated):
        (package / "limits.py").write_text(f"MOST = {limit}\n")
        (package / "other.py").write_text(f"MOST = {unrelated}\n")
        source_digest.cache_clear()
        return source_digest(package / "kernel.py", tmp_path)

    assert key(1, 1) == key(1, 2) != key(2, 2)
