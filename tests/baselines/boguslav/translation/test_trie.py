import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from crmt.baselines.boguslav.translation.strings import END_BYTE, Alphabet, bytes_of
from crmt.baselines.boguslav.translation.trie import NOWHERE, ROOT, Trie

# Few letters, so that strings share prefixes and repeat.
STRINGS = st.lists(st.text("ab:0β", max_size=5), max_size=30)


def contents(trie):
    found, nodes, spelled = {}, np.array([ROOT]), [b""]
    while len(nodes):
        positions, children = trie.children(nodes)
        letters = trie.letters[children]
        for position, child in zip(
            positions[letters == END_BYTE], children[letters == END_BYTE], strict=True
        ):
            assert spelled[position].decode() not in found
            found[spelled[position].decode()] = int(trie.concepts_at(child))
        going = letters != END_BYTE
        spelled = [
            spelled[p] + bytes([c]) for p, c in zip(positions[going], letters[going], strict=True)
        ]
        nodes = children[going]
    return found


@given(STRINGS, st.integers(0, 3))
def test_a_trie_holds_its_strings_and_no_others(strings, skipped):
    kept = strings[skipped:]
    trie = Trie.build(pa.array(strings, pa.string())[skipped:], np.arange(len(kept)))
    assert contents(trie) == {string: kept.index(string) for string in kept}
    closed = [string.encode() + b"\0" for string in kept]
    prefixes = {each[:size] for each in closed for size in range(1, len(each) + 1)}
    assert len(trie.letters) == 1 + len(prefixes)


def test_a_saved_trie_is_the_same(tmp_path):
    Trie.build(pa.array(["CL:2", "CL:1", "CL:10"]), np.array([7, 8, 9])).save(tmp_path)
    assert contents(Trie.load(tmp_path)) == {"CL:2": 7, "CL:1": 8, "CL:10": 9}


def test_nowhere_has_neither_children_nor_a_concept():
    trie = Trie.build(pa.array(["a"]), np.array([5]))
    positions, _ = trie.children(np.array([NOWHERE, ROOT]))
    assert positions.tolist() == [1]
    assert trie.concepts_at(np.array([NOWHERE])).tolist() == [-1]


@given(STRINGS.filter(bool))
def test_an_alphabet_gives_back_what_it_encoded(strings):
    alphabet = Alphabet.of([bytes_of(pa.array(strings))[0]])
    rows, lengths = alphabet.encode(strings)
    assert [alphabet.decode(row) for row in rows] == strings
    assert lengths.tolist() == [len(string.encode()) + 1 for string in strings]
